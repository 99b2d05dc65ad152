# MOVED
# ruff: noqa
from crawler.terminal import progress_bar as progress_bar

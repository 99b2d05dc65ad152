# MOVED
# ruff: noqa
from crawler.terminal import with_progress as with_progress

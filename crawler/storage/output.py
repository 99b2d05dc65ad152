# MOVED
# ruff: noqa
from crawler.storage.files import Target as Target

# MOVED
# ruff: noqa
from crawler.engine.downloader import Interruption as Interruption
from crawler.engine.downloader import is_interruptible as is_interruptible

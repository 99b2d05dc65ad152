"""Lines for the operator, which show whatever LOG_LEVEL is."""

import logging
import sys
from pathlib import Path

from scrapy.settings import BaseSettings
from scrapy.utils.log import get_scrapy_root_handler

from crawler.text import clean


def say(settings: BaseSettings, line: str) -> None:
    """A crawl's line, which `--nolog` silences."""
    if settings.getbool("LOG_ENABLED"):
        notify(line)
    log_to_file(settings, logging.INFO, line)


def log_to_file(settings: BaseSettings, level: int, line: str) -> None:
    """Under scrapyd, LOG_FILE is all that there is to see of a job."""
    if settings["LOG_FILE"] and (handler := get_scrapy_root_handler()):
        handler.handle(logging.LogRecord("crawler", level, "", 0, clean(line), None, None))


def notify(note: str) -> None:
    print(clean(note), file=sys.stderr, flush=True)


def program() -> str:
    """The name that the user runs us by, for hints."""
    return "awesome-crawler" if Path(sys.argv[0]).name == "awesome-crawler" else "scrapy"

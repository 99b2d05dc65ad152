"""Lines for the operator, which show whatever LOG_LEVEL is."""

import logging
import sys

from scrapy.settings import BaseSettings
from scrapy.utils.log import get_scrapy_root_handler

from crawler.text import clean


def say(settings: BaseSettings, line: str) -> None:
    if settings.getbool("LOG_ENABLED"):
        print(clean(line), file=sys.stderr, flush=True)
    log_to_file(settings, logging.INFO, line)


def log_to_file(settings: BaseSettings, level: int, line: str) -> None:
    """Under scrapyd, LOG_FILE is all that there is to see of a job."""
    if settings["LOG_FILE"] and (handler := get_scrapy_root_handler()):
        handler.handle(logging.LogRecord("crawler", level, "", 0, clean(line), None, None))


class Printable(logging.Formatter):
    """Keeps control characters from pages out of the log."""

    def __init__(self, inner: logging.Formatter) -> None:
        super().__init__()
        self._inner = inner

    def format(self, record: logging.LogRecord) -> str:
        record = logging.makeLogRecord(record.__dict__)
        record.msg, record.args = _printable(record.getMessage()), None
        if record.exc_info:
            record.exc_text = _printable(self.formatException(record.exc_info))
            record.exc_info = None
        return self._inner.format(record)


def _printable(text: str) -> str:
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)

"""Checks that the log and the feeds can be written, without making or emptying them."""

import os
import re
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from urllib.parse import urlparse

from scrapy.settings import BaseSettings
from w3lib.url import file_uri_to_path

from crawler.errors import BadUsage


def check_paths(settings: BaseSettings) -> None:
    if log_file := settings["LOG_FILE"]:
        _check_file(f"LOG_FILE={log_file}", Path(log_file), makes_folders=False)
    for uri, feed in settings.getdict("FEEDS").items():
        _check_feed(settings, str(uri), feed)
    if uri := settings["FEED_URI"]:
        _check_feed(settings, str(uri), {"format": settings["FEED_FORMAT"]})


def _check_feed(settings: BaseSettings, uri: str, feed: dict[str, Any]) -> None:
    # The URI of a remote feed can hold a password.
    label = "The feed " + re.sub(r"//.*@", "//", uri)
    formats, schemes = _enabled(settings, "FEED_EXPORTERS"), _enabled(settings, "FEED_STORAGES")
    if (name := feed.get("format", Path(uri).suffix.removeprefix("."))) not in formats:
        raise BadUsage(f"{label} has the unknown format {name!r}. Use {', '.join(formats)}.")
    if (scheme := urlparse(uri).scheme) not in schemes:
        raise BadUsage(f"{label} has the unknown scheme {scheme}:. Use {', '.join(schemes[1:])}.")
    in_batches = feed.get("batch_item_count", settings.getint("FEED_EXPORT_BATCH_ITEM_COUNT"))
    if in_batches and not re.search(r"%\(batch_(time|id)\)", uri):
        raise BadUsage(f"{label} is written in batches, so its name needs %(batch_id)d.")
    if scheme in ("", "file"):
        _check_file(label, Path(file_uri_to_path(uri) if scheme else uri), makes_folders=True)


def _enabled(settings: BaseSettings, name: str) -> list[str]:
    return sorted(key for key, value in settings.getwithbase(name).items() if value)


def _check_file(label: str, path: Path, *, makes_folders: bool) -> None:
    try:
        if path.is_dir():
            raise BadUsage(f"{label} can't be written: it is a folder.")
        if not path.exists():
            folders = path.absolute().parents
            folder = next(filter(Path.exists, folders)) if makes_folders else folders[0]
            TemporaryFile(dir=folder).close()
        elif not os.access(path, os.W_OK):
            raise BadUsage(f"{label} can't be written: it is read-only.")
    except OSError as error:
        raise BadUsage(f"{label} can't be written: {error.strerror}.") from error

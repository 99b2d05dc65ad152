"""The raw pages, named by the hash of their HTML, in a folder or on S3. Imports no Scrapy."""

from pathlib import Path

from crawler.errors import BadUsage, needs_extra
from crawler.storage import Settings, Storage
from crawler.storage.raw.base import RawPage, RawStore
from crawler.storage.raw.folder import FolderStore

__all__ = ["RawPage", "RawStore", "open_raw_store"]


def open_raw_store(settings: Settings) -> RawStore:
    location = str(
        settings.get("RAW_HTML_STORE") or Storage.from_settings(settings).data_dir / "pages"
    )
    gzipped = settings.getbool("RAW_HTML_GZIP", True)
    if location.startswith("s3://"):
        with needs_extra("s3", "RAW_HTML_STORE=s3://"):
            from crawler.storage.raw.s3 import S3Store
        return S3Store(location, gzipped, settings)
    if "://" in location:
        raise BadUsage(f"RAW_HTML_STORE must be a folder or s3://BUCKET/PREFIX, not {location}")
    return FolderStore(Path(location).expanduser(), gzipped)

"""The raw pages, named by the hash of their HTML, in a folder or on S3. Imports no Scrapy."""

from pathlib import Path

from crawler.errors import BadUsage
from crawler.extras import needs_extra
from crawler.raw.base import RawPage, RawStore
from crawler.raw.folder import FolderStore
from crawler.storage import Settings, Storage

__all__ = ["RawPage", "RawStore", "open_raw_store"]


def open_raw_store(settings: Settings) -> RawStore:
    location = str(
        settings.get("RAW_HTML_STORE") or Storage.from_settings(settings).data_dir / "pages"
    )
    gzipped = settings.getbool("RAW_HTML_GZIP", True)
    if location.startswith("s3://"):
        with needs_extra("s3", "RAW_HTML_STORE=s3://"):
            from crawler.raw.s3 import S3Store
        return S3Store(location, gzipped, settings)
    if "://" in location:
        raise BadUsage(f"RAW_HTML_STORE must be a folder or s3://BUCKET/PREFIX, not {location}")
    return FolderStore(Path(location).expanduser(), gzipped)

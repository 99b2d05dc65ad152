"""Write the catalog out, in flat memory and in an order that no crawl's timing affects."""

from collections.abc import Callable

from crawler.errors import BadUsage
from crawler.export.formats import RECORD_FORMATS
from crawler.export.graph import write_graphml
from crawler.export.records import FIELDS, read_records
from crawler.storage import Settings, Storage
from crawler.storage.files import Target
from crawler.storage.raw import open_raw_store

# The first suffix is the format of standard output.
SUFFIXES = {
    **{what: tuple(RECORD_FORMATS) for what in FIELDS},
    "documents": tuple(RECORD_FORMATS),
    "graph": (".graphml", ".xml"),
    "sitemap": (".xml", ".txt"),
    "warc": (".warc", ".warc.gz"),
}


def export(what: str, file: str | None, settings: Settings, notify: Callable[[str], None]) -> None:
    """Write one of `SUFFIXES` to `file`, or to standard output."""
    if what not in SUFFIXES:
        raise BadUsage(f"Can't export {what}. Choose one of: {', '.join(SUFFIXES)}.")
    target = Target(file)
    suffix = target.suffix_among(SUFFIXES[what])
    storage = Storage.from_settings(settings)
    with storage.existing_catalog() as db:
        if what in FIELDS:
            with target.open() as out:
                RECORD_FORMATS[suffix](FIELDS[what], read_records(what, storage, db, notify), out)
        elif what == "graph":
            with target.open() as out:
                write_graphml(db, out)
        else:
            from crawler.export.from_raw_pages import export_from_raw_pages

            export_from_raw_pages(what, db, open_raw_store(settings), target, suffix, notify)

"""The exports that read every raw page."""

from collections.abc import Callable

from crawler.errors import CrawlerError
from crawler.export.documents import DocumentRecord, convert, count_sources, read_sources, usable
from crawler.export.formats import RECORD_FORMATS
from crawler.export.sitemap import indexable_urls, write_sitemaps
from crawler.export.warc import write_warc
from crawler.storage.database import Database
from crawler.storage.files import Target
from crawler.storage.raw import RawStore
from crawler.terminal import with_progress
from crawler.workers import map_on_all_cores


def export_from_raw_pages(
    what: str,
    db: Database,
    raw: RawStore,
    target: Target,
    suffix: str,
    notify: Callable[[str], None],
) -> None:
    if what == "sitemap":
        write_sitemaps(indexable_urls(db, raw, notify), target, suffix, notify)
        return
    problems = 0

    def on_problem(problem: str) -> None:
        nonlocal problems
        problems += 1
        notify(problem)

    with target.open() as out:
        if what == "warc":
            write_warc(db, raw, out, suffix, on_problem)
        else:
            converted = map_on_all_cores(convert, read_sources(db, raw))
            shown = with_progress(converted, count_sources(db), beside_output=target.is_stream)
            records = (document._asdict() for document in usable(shown, on_problem))
            RECORD_FORMATS[suffix](DocumentRecord._fields, records, out)
    if problems:
        raise CrawlerError(f"Raw pages that could not be read: {problems}. The rest is written.")

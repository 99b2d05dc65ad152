"""Whole passes, written as a crawl writes them."""

from pathlib import Path
from tempfile import TemporaryDirectory

from crawler.catalog.batch import Batch
from crawler.catalog.documents import note_documents
from crawler.catalog.passes import mark_finished
from crawler.catalog.writer import CatalogWriter, write_results
from crawler.changes import changes_of_pass
from crawler.extract.model import DocumentRules
from crawler.storage.raw import FolderStore


def compare_pages(db, pass_id):
    """End a pass as a crawl that keeps no raw pages does."""
    with TemporaryDirectory() as folder:
        raw = FolderStore(Path(folder), gzipped=True)
        note_documents(CatalogWriter(db, raw, "test", pass_id), db, raw, DocumentRules())


def run_pass(db, *batches, at=None, job="job", finish=True):
    """Each batch is a result or a list of them. Returns the pass's news."""
    now = at or db.now()
    pass_id = db.value("INSERT INTO passes (job, started_at) VALUES (?, ?) RETURNING id", job, now)
    with db.transaction():
        for results in batches:
            batch = Batch(db, pass_id, now)
            write_results(batch, results if isinstance(results, list) else [results])
            batch.finish()
        if finish:
            mark_finished(Batch(db, pass_id, now))
    if finish:
        compare_pages(db, pass_id)
    return sorted(
        (record.change, record.repo or record.url) for record in changes_of_pass(db, pass_id)
    )

"""Whole passes, written as a crawl writes them."""

from crawler.catalog.batch import Batch
from crawler.catalog.passes import mark_finished
from crawler.catalog.writer import write_results
from crawler.changes import changes_of_pass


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
    return sorted(
        (record.change, record.repo or record.url) for record in changes_of_pass(db, pass_id)
    )

"""What the catalog does when a pass ends."""

from crawler.catalog.batch import Batch
from crawler.catalog.entry_events import tell_removals
from crawler.github.keys import sub_page_key
from crawler.storage.outcomes import Outcome

LISTS_WITH_DROPPED_ENTRIES = """
    SELECT d.list_id, r.key, max(d.has_waited) FROM dropped_entries d
    JOIN repos r ON r.id = d.list_id WHERE d.pass_id = ? GROUP BY d.list_id, r.key
"""


def finish_pass(batch: Batch, depth_limit: int = 0) -> None:
    """Tell the removals that waited for the pass to end, and finish the batch and the pass."""
    db, complete, incomplete = batch.db, [], []
    for list_id, key, has_waited in db.rows(LISTS_WITH_DROPPED_ENTRIES, batch.pass_id):
        # The entry may be on the page that failed. One that fails for good must not hide it.
        if not has_waited and _has_failed_sub_page(batch, key):
            incomplete.append(list_id)
        else:
            complete.append(list_id)
    db.execute_in("UPDATE dropped_entries SET has_waited = 1 WHERE list_id IN ({})", incomplete)
    tell_removals(batch, complete)
    batch.finish()
    db.execute(
        "UPDATE site_passes SET depth_limit = ? WHERE pass_id = ?", depth_limit, batch.pass_id
    )
    db.execute("UPDATE passes SET finished_at = ? WHERE id = ?", batch.now, batch.pass_id)


def _has_failed_sub_page(batch: Batch, key: str) -> bool:
    return bool(
        batch.db.value(
            "SELECT 1 FROM visits WHERE key > ? AND key < ? AND outcome = ? AND pass_id = ?",
            sub_page_key(key, ""),
            sub_page_key(key, "\U0010ffff"),
            Outcome.FAILED,
            batch.pass_id,
        )
    )

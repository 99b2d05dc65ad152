"""At the end of a pass: which of the losses that waited are ordinary, and which wholesale."""

from collections import defaultdict
from dataclasses import replace

from crawler.catalog.batch import Batch
from crawler.catalog.losses.held import read_held
from crawler.catalog.losses.screening import unconfirmed
from crawler.catalog.results import HoldState, Loss, LossKind
from crawler.catalog.writer import write_results
from crawler.storage.database import Database, chunked
from crawler.urls.origins import origin_of

# This many different pages do not become one page, or move to one URL, by coincidence.
ALIKE = 3
# Pages do go in numbers. Wholesale is at least this many, and this share of those asked for.
WHOLESALE_GONE = ((10, 0.1), (5, 0.5))

WAITING = """
    SELECT key, kind, detail, likeness, former, target FROM held_answers
    WHERE pass_id = ? AND state = ? ORDER BY key
"""
FIRST_ANSWERS = """
    SELECT key FROM visits WHERE pass_id = ? AND outcome = 'gone'
    UNION SELECT key FROM events WHERE pass_id = ? AND change = 'added' AND list_id IS NULL
"""
ASKED = """
    SELECT key FROM visits WHERE pass_id = ? UNION SELECT key FROM held_answers WHERE pass_id = ?
"""


def settle(batch: Batch) -> None:
    """Write the ordinary losses, and leave the wholesale ones unconfirmed."""
    db = batch.db
    rows = db.rows(WAITING, batch.pass_id, HoldState.WAITING)
    losses = {key: Loss(LossKind(kind), *rest) for key, kind, *rest in rows}
    wholesale = _wholesale(db, losses, batch.pass_id)
    for keys in chunked(losses, 200):
        results = []
        for key, held in read_held(db, keys).items():
            if key in wholesale or held.kind == LossKind.DIVERTED:
                results.append(unconfirmed(held.answer(), losses[key]))
            else:
                # Alone, a holding page can pass for an edit, and a 404 may be a slip.
                results.append(replace(held.answer(), is_doubted=True))
        write_results(batch, results)
        batch.finish()
    _doubt_first_answers(batch)


def _doubt_first_answers(batch: Batch) -> None:
    """On a site that gave bad answers, a URL with no record to compare may have had one too."""
    query = "SELECT key FROM held_answers WHERE pass_id = ? AND state = ?"
    keys = batch.db.rows(query, batch.pass_id, HoldState.UNCONFIRMED)
    if sites := {origin_of(key) for (key,) in keys} - {""}:
        first = batch.db.rows(FIRST_ANSWERS, batch.pass_id, batch.pass_id)
        doubted = [key for (key,) in first if origin_of(key) in sites]
        query = "UPDATE visits SET doubted_at = ? WHERE key IN ({})"
        batch.db.execute_in(query, doubted, batch.now)


def _wholesale(db: Database, losses: dict[str, Loss], pass_id: int | None) -> set[str]:
    """GitHub's keys have no origin, so they count as one site."""
    groups = defaultdict(list)
    for key, loss in losses.items():
        groups[origin_of(key), loss.kind, loss.likeness].append(key)
    asked: dict[str, int] = defaultdict(int)
    if any(loss.kind == LossKind.GONE for loss in losses.values()):
        for (key,) in db.stream(ASKED, pass_id, pass_id):
            asked[origin_of(key)] += 1
    found = set()
    for (origin, kind, _), keys in groups.items():
        # The URLs of one page count once.
        count = len({losses[key].former for key in keys})
        limits = WHOLESALE_GONE if kind == LossKind.GONE else ((ALIKE, 0.0),)
        if any(count >= least and len(keys) >= share * asked[origin] for least, share in limits):
            found.update(keys)
    return found

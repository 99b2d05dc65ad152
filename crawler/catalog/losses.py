"""Keeps an outage from wiping the catalog.

A *loss* is a response that takes away most of what a record had, or one of many that are alike.
It is *unconfirmed* at first: the record stands, the URL has failed, and every pass asks again.
It is *accepted* when a later pass meets the same loss, CONFIRM_LOSS_AFTER after the first did.

Only a whole pass shows whether many responses are alike, so those that may be *wait* for its end.
A response that is taken but may have been a bad one is *doubted*: later passes don't reuse it.
`loss_rules` says which responses are losses.
"""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import orjson

from crawler.catalog.batch import Batch
from crawler.catalog.loss_rules import displaced_opening, find_loss, is_doubtful, read_stored
from crawler.catalog.results import (
    VIA,
    Content,
    FetchResult,
    Hold,
    HoldState,
    Kind,
    Loss,
    LossKind,
    to_outlinks,
)
from crawler.storage.database import Database, chunked
from crawler.storage.outcomes import Outcome
from crawler.urls import origin_of

# Any other outcome says nothing of whether a loss was real.
CONCLUSIVE = (Outcome.OK, Outcome.MOVED, Outcome.GONE, Outcome.SKIPPED)
ONLY_IF_MANY = (LossKind.GONE, LossKind.ALIKE)
# This many different pages do not become one page, or move to one URL, by coincidence.
MANY_ALIKE = 3
# Pages do go in numbers. Many is at least this count, and this share of those asked for.
MANY_GONE = ((10, 0.1), (5, 0.5), (1, 1.0))

HELD = """
    SELECT key, pass_id, state, since, answer, kind, detail, likeness, former, target
    FROM held_answers WHERE key IN ({})
"""
WAITING = """
    SELECT key, kind, detail, likeness, former, target FROM held_answers
    WHERE pass_id = ? AND state = 'waiting' ORDER BY key
"""
ASKED = """
    SELECT key FROM visits WHERE pass_id = ? AND kind <> 'sitemap'
    UNION SELECT key FROM held_answers WHERE pass_id = ?
"""
FIRST_RESPONSES = """
    SELECT key FROM visits WHERE pass_id = ? AND outcome = 'gone'
    UNION SELECT key FROM events WHERE pass_id = ? AND change = 'added' AND list_id IS NULL
"""


class Held(NamedTuple):
    """A row of `held_answers`."""

    pass_id: int
    state: HoldState
    since: float
    packed_result: bytes | None
    loss: Loss

    def is_continued_by(self, loss: Loss) -> bool:
        if self.state == HoldState.UNREAD:
            return False
        # What replaced a record is the record now, and losing that is a new loss.
        if self.state == HoldState.ACCEPTED and loss.kind != LossKind.NO_PAGE:
            return False
        return self.loss.kind == loss.kind and self.loss.likeness == loss.likeness

    def is_confirmed(self, pass_id: int, *, has_lasted: bool) -> bool:
        """Return whether to accept this loss when the pass `pass_id` meets it again."""
        if self.state == HoldState.UNCONFIRMED:
            return has_lasted and pass_id != self.pass_id
        return self.state == HoldState.ACCEPTED

    def result(self) -> FetchResult:
        """Unpack the result of a row that is waiting or unread."""
        assert self.packed_result
        result = FetchResult(**orjson.loads(zlib.decompress(self.packed_result)))
        result.kind = Kind(result.kind)
        result.outcome = Outcome(str(result.outcome))
        if isinstance(result.content, dict):
            content = Content(**result.content)
            content.outlinks = content.outlinks and to_outlinks(content.outlinks)
            if isinstance(content.processors, list):
                # Format 2 kept no versions.
                content.processors = dict.fromkeys(content.processors, "")
            result.content = content
        return result


def screen(
    db: Database, results: Sequence[FetchResult], pass_id: int, confirm_after: float
) -> list[FetchResult]:
    """Return what to write in place of each result: itself, unless it is a loss."""
    stored = read_stored(db, [result for result in results if result.outcome])
    held = read_held(db, stored)
    now = db.now() if stored else 0
    screened = []
    for result in results:
        old = stored.get(result.key)
        loss = find_loss(result, old) if old else None
        result = replace(result, displaced=displaced_opening(result, old, loss))
        if not loss:
            screened.append(replace(result, is_doubted=is_doubtful(result, old)))
            continue
        earlier = held.get(result.key)
        if earlier and not earlier.is_continued_by(loss):
            earlier = None
        # A wrong clock may have dated it in the future.
        since = min(earlier.since, now) if earlier else now
        is_known = earlier and earlier.state != HoldState.WAITING
        if result.outcome == Outcome.FAILED:
            hold = Hold(HoldState.UNREAD, loss, now, result)
            screened.append(replace(_without_content(result), hold=hold))
        elif earlier and earlier.is_confirmed(pass_id, has_lasted=now - since >= confirm_after):
            screened.append(_accepted(result, loss, since))
        # A temporary redirect may yet lead back to its page, with a cookie.
        elif result.is_temporary_redirect or (loss.kind in ONLY_IF_MANY and not is_known):
            screened.append(_waiting(result, loss, since))
        else:
            screened.append(_unconfirmed(result, loss, since))
    return screened


def _accepted(result: FetchResult, loss: Loss, since: float) -> FetchResult:
    if loss.kind == LossKind.NO_PAGE:
        result = _without_content(result)
    return replace(result, is_doubted=True, hold=Hold(HoldState.ACCEPTED, loss, since))


def _waiting(result: FetchResult, loss: Loss, since: float) -> FetchResult:
    hold = Hold(HoldState.WAITING, loss, since, result)
    return replace(_without_content(result), outcome=None, hold=hold)


def _unconfirmed(result: FetchResult, loss: Loss, since: float) -> FetchResult:
    return FetchResult(
        key=result.key,
        kind=result.kind,
        depth=result.depth,
        found_on=result.found_on,
        outcome=Outcome.FAILED,
        reason=f"unconfirmed loss: {loss.detail}",
        hold=Hold(HoldState.UNCONFIRMED, loss, since),
    )


def _without_content(result: FetchResult) -> FetchResult:
    return replace(result, content=None, new_name=None, lastmod=None, displaced=None)


def is_unconfirmed(result: FetchResult) -> bool:
    return bool(result.hold and result.hold.state == HoldState.UNCONFIRMED)


def is_unconfirmed_target(db: Database, result: FetchResult) -> bool:
    """Return whether this is a new page, such as a login form, that a known one redirects to."""
    via = (result.data or {}).get(VIA)
    if not (via and result.content and result.content.record) or read_stored(db, [result]):
        return False
    return any(
        held.loss.kind == LossKind.NO_PAGE and held.state != HoldState.ACCEPTED
        for held in read_held(db, via).values()
    )


def end_waiting(db: Database, pass_id: int | None) -> Iterator[list[FetchResult]]:
    """Yield what to write for the results that waited for the end of a pass, a few at a time."""
    losses = {key: Loss(*rest) for key, *rest in db.rows(WAITING, pass_id)}
    many = _among_many(db, losses, pass_id)
    for keys in chunked(losses, 200):
        results = []
        for key, held in read_held(db, keys).items():
            if key in many or held.loss.kind == LossKind.NO_PAGE:
                results.append(_unconfirmed(held.result(), held.loss, held.since))
            else:
                # Alone, a maintenance page can pass for an edit, and a 404 may be a slip.
                results.append(replace(held.result(), is_doubted=True))
        yield results


def _among_many(db: Database, losses: dict[str, Loss], pass_id: int | None) -> set[str]:
    """Return the keys whose loss many on their site share. GitHub's keys count as one site."""
    groups = defaultdict(list)
    for key, loss in losses.items():
        groups[origin_of(key), loss.kind, loss.likeness].append(key)
    asked: Counter[str] = Counter()
    if any(loss.kind == LossKind.GONE for loss in losses.values()):
        asked.update(origin_of(key) for (key,) in db.stream(ASKED, pass_id, pass_id))
    found = set()
    for (origin, kind, _), keys in groups.items():
        pages = len({losses[key].former for key in keys})
        if kind == LossKind.GONE:
            share = len(keys) / asked[origin]
            is_many = any(pages >= least and share >= part for least, part in MANY_GONE)
        else:
            is_many = pages >= MANY_ALIKE
        if is_many:
            found.update(keys)
    return found


def doubt_first_responses(batch: Batch) -> None:
    """On a site with unconfirmed losses, ask again for the URLs that had no record to compare."""
    query = "SELECT key FROM held_answers WHERE pass_id = ? AND state = ?"
    keys = batch.db.rows(query, batch.pass_id, HoldState.UNCONFIRMED)
    sites = {origin_of(key) for (key,) in keys} - {""}
    if sites:
        first = batch.db.rows(FIRST_RESPONSES, batch.pass_id, batch.pass_id)
        doubted = [key for (key,) in first if origin_of(key) in sites]
        query = "UPDATE visits SET doubted_at = ? WHERE key IN ({})"
        batch.db.execute_in(query, doubted, batch.now)


def read_held(db: Database, keys: Iterable[str]) -> dict[str, Held]:
    return {
        key: Held(pass_id, state, since, packed_result, Loss(*loss))
        for key, pass_id, state, since, packed_result, *loss in db.rows_in(HELD, keys)
    }


def write_held(batch: Batch, results: Sequence[FetchResult]) -> None:
    """Store the results' holds. A key's new response takes the place of one that was held."""
    forget_held(batch, [each.key for each in results if each.hold or each.outcome in CONCLUSIVE])
    rows = []
    for key, hold in {result.key: result.hold for result in results if result.hold}.items():
        row = hold.loss._asdict()
        row.update(key=key, pass_id=batch.pass_id, state=hold.state, since=hold.since)
        result = hold.result
        row["html_sha256"] = result and result.content and result.content.html_sha256
        row["answer"] = result and zlib.compress(orjson.dumps(result, default=_to_json))
        rows.append(row)
    batch.db.upsert("held_answers", "key", rows)


def forget_held(batch: Batch, keys: Iterable[str]) -> None:
    query = "DELETE FROM held_answers WHERE key IN ({}) RETURNING html_sha256"
    for (sha256,) in batch.db.rows_in(query, keys):
        batch.replace_raw_page(sha256, None)


def _to_json(value: object) -> object:
    return list(value) if isinstance(value, tuple) else str(value)

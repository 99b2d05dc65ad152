"""Holds back the answers that would take something away, before they are written."""

from collections.abc import Sequence
from dataclasses import replace

from crawler.catalog.losses.held import HeldAnswer, read_held
from crawler.catalog.losses.judging import is_doubtful, loss_in
from crawler.catalog.losses.standing import read_standing
from crawler.catalog.results import VIA, FetchResult, Hold, HoldState, Loss, LossKind
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome

# One of the first three is everyday news, and only many alike are suspect. A temporary redirect
# may yet lead back to its page, with a cookie.
WAIT = (LossKind.GONE, LossKind.MOVED, LossKind.REWRITTEN, LossKind.DIVERTED)


def screen(db: Database, results: Sequence[FetchResult], pass_id: int) -> list[FetchResult]:
    """What to write in place of each result."""
    standing = read_standing(db, [result for result in results if result.outcome])
    losses = [
        loss_in(result, standing[result.key]) if result.key in standing else None
        for result in results
    ]
    pairs = list(zip(results, losses, strict=True))
    held = read_held(db, [result.key for result, loss in pairs if loss])
    return [
        _screened(result, loss, held.get(result.key), pass_id)
        if loss
        else replace(result, is_doubted=is_doubtful(result, standing.get(result.key)))
        for result, loss in pairs
    ]


def _screened(
    result: FetchResult, loss: Loss, earlier: HeldAnswer | None, pass_id: int
) -> FetchResult:
    bare = replace(result, content=None, new_name=None, lastmod=None)
    result = replace(result, displaced=loss.displaced)
    if loss.kind == LossKind.UNREADABLE:
        return replace(bare, hold=Hold(HoldState.UNREAD, loss, result))
    is_confirmed = (
        earlier
        and earlier.is_like(loss)
        and (earlier.pass_id != pass_id or earlier.state == HoldState.CONFIRMED)
    )
    if not is_confirmed:
        if loss.kind in WAIT:
            return replace(bare, outcome=None, hold=Hold(HoldState.WAITING, loss, result))
        return unconfirmed(result, loss)
    if loss.kind in (LossKind.DIVERTED, LossKind.NO_PAGE):
        # Neither says that the page is no more, so its record stays however long this lasts.
        return replace(bare, is_doubted=True, hold=Hold(HoldState.CONFIRMED, loss))
    return replace(result, is_doubted=True)


def is_a_stand_in(db: Database, result: FetchResult) -> bool:
    """Whether this is a new page, such as a login form, to which a known one has just diverted."""
    via = (result.data or {}).get(VIA)
    if not (via and result.content and result.content.record) or read_standing(db, [result]):
        return False
    return any(
        held.kind == LossKind.DIVERTED and held.state != HoldState.CONFIRMED
        for held in read_held(db, via).values()
    )


def unconfirmed(result: FetchResult, loss: Loss) -> FetchResult:
    return FetchResult(
        result.key,
        result.kind,
        result.depth,
        result.found_on,
        outcome=Outcome.FAILED,
        reason=f"unconfirmed loss: {loss.detail}",
        hold=Hold(HoldState.UNCONFIRMED, loss),
    )

"""The table of answers that were held back."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import orjson

from crawler.catalog.batch import Batch
from crawler.catalog.results import (
    Content,
    FetchResult,
    Hold,
    HoldState,
    Kind,
    Loss,
    LossKind,
    to_outlinks,
)
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome

# Any other outcome says nothing of whether a loss was real.
ANSWERS = (Outcome.OK, Outcome.MOVED, Outcome.GONE, Outcome.SKIPPED)


class HeldAnswer(NamedTuple):
    """A row of `held_answers`, without the parts that only `settling` reads."""

    pass_id: int
    state: str
    kind: str
    likeness: str
    packed: bytes | None

    def is_like(self, loss: Loss) -> bool:
        # Another holding page is no proof of the first.
        is_same_page = loss.kind != LossKind.REWRITTEN or self.likeness == loss.likeness
        return self.kind == loss.kind and is_same_page

    def answer(self) -> FetchResult:
        assert self.packed
        result = FetchResult(**orjson.loads(zlib.decompress(self.packed)))
        result.kind, result.outcome = Kind(result.kind), Outcome(str(result.outcome))
        if isinstance(result.content, dict):
            content = result.content = Content(**result.content)
            content.outlinks = content.outlinks and to_outlinks(content.outlinks)
        return result


def read_held(db: Database, keys: Iterable[str]) -> dict[str, HeldAnswer]:
    query = "SELECT key, pass_id, state, kind, likeness, answer FROM held_answers WHERE key IN ({})"
    return {key: HeldAnswer(*columns) for key, *columns in db.rows_in(query, keys)}


def write_held(batch: Batch, results: Sequence[FetchResult]) -> None:
    """A key's new answer takes the place of one that was held."""
    keys = [result.key for result in results if result.hold or result.outcome in ANSWERS]
    query = "DELETE FROM held_answers WHERE key IN ({}) RETURNING html_sha256"
    for (sha256,) in batch.db.rows_in(query, keys):
        batch.replace_raw_page(sha256, None)
    holds = {result.key: result.hold for result in results if result.hold}
    batch.db.execute_values(
        "INSERT INTO held_answers VALUES {}",
        ((key, batch.pass_id, *_columns(hold), batch.now) for key, hold in holds.items()),
    )


def count_held(db: Database, pass_id: int) -> Counter[str]:
    """A pass's held answers, by state."""
    query = "SELECT state, count(*) FROM held_answers WHERE pass_id = ? GROUP BY state"
    return Counter(dict(db.rows(query, pass_id)))


def is_unconfirmed(result: FetchResult) -> bool:
    return bool(result.hold and result.hold.state == HoldState.UNCONFIRMED)


def _columns(hold: Hold) -> tuple[object, ...]:
    loss, answer = hold.loss, hold.answer
    return (
        hold.state,
        loss.kind,
        loss.detail,
        loss.likeness,
        loss.former,
        loss.target,
        answer and answer.content and answer.content.html_sha256,
        answer and zlib.compress(orjson.dumps(answer, default=_plain)),
    )


def _plain(value: object) -> object:
    return list(value) if isinstance(value, tuple) else str(value)

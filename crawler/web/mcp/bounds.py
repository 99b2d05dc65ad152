"""Keeps an answer small enough for an assistant's context."""

from collections.abc import Sequence
from dataclasses import asdict, is_dataclass
from typing import Any

import orjson

Answer = dict[str, Any]
MOST_CHARACTERS = 20_000
LONGEST_TEXT = 300
LONGEST_URL = 2000
MOST_INNER_ITEMS = 20


def as_json(value: object) -> str:
    return orjson.dumps(value).decode()


def clipped(text: str, length: int = LONGEST_TEXT) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def brief(value: Any, name: str = "") -> Any:
    """A record as plain data, with long texts and lists cut, and without its empty fields."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: brief(x, key) for key, x in value.items() if x is not None and x != []}
    if isinstance(value, list):
        return [brief(each) for each in value[:MOST_INNER_ITEMS]]
    if isinstance(value, str):
        return clipped(value, LONGEST_URL if name in ("url", "homepage") else LONGEST_TEXT)
    return value


def fitting(records: Sequence[Any], characters: int = MOST_CHARACTERS) -> list[Answer]:
    """The first records that fit, and at least one."""
    taken: list[Answer] = []
    for record in map(brief, records):
        characters -= len(as_json(record)) + 1
        if taken and characters < 0:
            break
        taken.append(record)
    return taken


def stretch(rest: Sequence[Any], offset: int, limit: int) -> Answer:
    """Up to `limit` of the records from `offset` on, with `next_offset` if any are left."""
    results = fitting(rest[:limit])
    more = {"next_offset": offset + len(results)} if len(results) < len(rest) else {}
    return {"results": results, **more}

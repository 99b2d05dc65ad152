"""Seeds, from the command line and from a file as people save it."""

import re
from collections.abc import Iterator

from crawler.errors import BadUsage
from crawler.seeds.lines import Parse, seeds_in
from crawler.seeds.tables import candidates
from crawler.seeds.text import read_text

_INVISIBLE = re.compile(r"[\ufeff\u200b\u200e\u200f\u2060\x00\x1a]")
_HTML_COMMENT = re.compile(r"<!--.*?-->", re.S)


def read_seeds(seeds: str | None, seeds_file: str | None, parse: Parse, expected: str) -> list[str]:
    """Return the seeds, each once and in order.

    `parse` turns a candidate into a seed, or None if it is not one. `expected` says what a seed
    looks like, for error messages.
    """
    found: list[str] = []
    if seeds is not None:
        found += _from_argument(seeds, parse, expected)
    if seeds_file is not None:
        found += _from_file(seeds_file, parse, expected)
    return list(dict.fromkeys(found))


def _from_argument(seeds: str, parse: Parse, expected: str) -> Iterator[str]:
    values = [value.strip() for value in seeds.split(",") if value.strip()]
    if not values:
        raise BadUsage(f"seeds is empty: expected {expected}")
    for value in values:
        if not (seed := parse(value)):
            raise BadUsage(f"seeds: can't read {value!r:.200}: expected {expected}")
        yield seed


def _from_file(name: str, parse: Parse, expected: str) -> list[str]:
    text = _HTML_COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), read_text(name))
    lines = re.split(r"\r*\n|\r", _INVISIBLE.sub("", text))
    seeds: list[str] = []
    for line, candidate in candidates(lines, parse):
        found = seeds_in(candidate, parse)
        if found is None:
            value = (candidate or lines[line - 1]).strip()
            raise BadUsage(f"{name}, line {line}: can't read {value!r:.200}: expected {expected}")
        seeds += found
    if not seeds:
        raise BadUsage(f"seeds_file {name} has no seeds: expected {expected}, one a line")
    return seeds

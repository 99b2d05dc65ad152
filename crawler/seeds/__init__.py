"""Seeds, from the command line, from a script and from a file as people save it."""

import os
import re
from collections.abc import Iterable, Iterator

from crawler.errors import BadUsage
from crawler.seeds.lines import Parse, seeds_in
from crawler.seeds.tables import candidates
from crawler.seeds.text import read_text

_INVISIBLE = re.compile(r"[\ufeff\u200b\u200e\u200f\u2060\x00\x1a]")
_HTML_COMMENT = re.compile(r"<!--.*?-->", re.S)


def read_seeds(
    seeds: str | Iterable[str] | None,
    seeds_file: str | os.PathLike[str] | None,
    parse: Parse,
    expected: str,
) -> list[str]:
    """Return the seeds, each once and in order.

    `seeds` is one string with commas between the seeds, or a list with one seed an item.
    `parse` turns a candidate into a seed, or None if it is not one. `expected` says what a seed
    looks like, for error messages.
    """
    found: list[str] = []
    if seeds is not None:
        found += _from_argument(seeds, parse, expected)
    if seeds_file is not None:
        if not isinstance(seeds_file, str | os.PathLike):
            raise BadUsage(f"seeds_file is {seeds_file!r:.200}: expected the name of a file")
        found += _from_file(os.fspath(seeds_file), parse, expected)
    return list(dict.fromkeys(found))


def _from_argument(seeds: str | Iterable[str], parse: Parse, expected: str) -> Iterator[str]:
    given = seeds.split(",") if isinstance(seeds, str) else seeds
    items = list(given) if isinstance(given, Iterable) else [given]
    if not all(isinstance(item, str) for item in items):
        raise BadUsage(f"seeds is {seeds!r:.200}: expected a string or a list of strings")
    values = [item.strip() for item in items if item.strip()]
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

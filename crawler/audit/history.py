"""Since when each URL has given no answer, from one run to the next."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import orjson

from crawler.audit.answers import Answer
from crawler.storage.outcomes import Outcome
from crawler.storage.output import Target

FILE_NAME = "audit-history.json"


def update_history(data_dir: Path, answers: Mapping[str, Answer], now: str) -> dict[str, str]:
    """Note these answers. Returns the first failure's time for URLs that failed before too."""
    path = data_dir / FILE_NAME
    before: dict[str, str] = {}
    # It is often kept in a CI cache, and must not fail the run if that is lost or damaged.
    with suppress(OSError, ValueError, TypeError):
        before = {url: str(time) for url, time in dict(orjson.loads(path.read_bytes())).items()}
    failed = {url for url, answer in answers.items() if answer.outcome == Outcome.FAILED}
    after = {url: time for url, time in before.items() if url not in answers}
    after |= {url: before.get(url, now) for url in failed}
    if after != before:
        with Target(str(path)).open() as file:
            file.write(orjson.dumps(after, option=orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS))
    return {url: before[url] for url in failed & before.keys()}

"""Ask GitHub's API about many repositories and files in one query."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import orjson

from crawler.audit.answers import Answer
from crawler.github.keys import GITHUB
from crawler.github.parts import dig
from crawler.storage.outcomes import Outcome
from crawler.urls.github import repo_name

BATCH_SIZE = 100
_ASKABLE = re.compile(
    rf"{re.escape(GITHUB)}/([^/?]+)/([^/?]+)(?:/+(?:blob|tree)/([^/?]+)/*([^?]*?)/*(?:\?.*)?)?"
)


def api_can_answer(url: str) -> bool:
    """True for a repository's home page, files and folders."""
    return bool(_ASKABLE.fullmatch(url) and repo_name(url))


def query_body(urls: Sequence[str]) -> bytes:
    parts = []
    for index, url in enumerate(urls):
        found = _ASKABLE.fullmatch(url)
        assert found
        owner, name, ref, path = found.groups()
        wanted = "nameWithOwner isArchived pushedAt"
        if ref:
            wanted = " ".join(
                f"{alias}: object(expression: {_string(f'{ref}:{each}')}) {{ __typename }}"
                for alias, each in (("file", path), ("root", ""), ("modules", ".gitmodules"))
            )
        arguments = f"owner: {_string(owner)}, name: {_string(name)}"
        parts.append(f"r{index}: repository({arguments}) {{ isPrivate {wanted} }}")
    return orjson.dumps({"query": "query {\n" + "\n".join(parts) + "\n}"})


def read_answers(urls: Sequence[str], body: bytes) -> dict[str, Answer] | None:
    """Those that the API settles. For the rest, the page that a reader sees must be asked for.

    None if the whole query failed, as it does with HTTP 200 once the quota is spent.
    """
    reply: Any = None
    with suppress(ValueError):
        reply = orjson.loads(body)
    if not dig(reply, "data"):
        return None
    spoiled = {(dig(error, "path") or [None])[0] for error in dig(reply, "errors") or ()}
    answers = {}
    for index, url in enumerate(urls):
        node = dig(reply, "data", f"r{index}")
        if not node or node["isPrivate"] or f"r{index}" in spoiled:
            continue
        if name := node.get("nameWithOwner"):
            answers[url] = Answer(
                url, Outcome.OK, repo=name, archived=node["isArchived"], pushed_at=node["pushedAt"]
            )
        elif node["file"]:
            answers[url] = Answer(url, Outcome.OK)
        # A renamed branch and a submodule have pages, and no object.
        elif node["root"] and not node["modules"]:
            answers[url] = Answer(url, Outcome.GONE, "no such file or folder in the repository")
    return answers


def _string(text: str) -> str:
    return json.dumps(unquote(text), ensure_ascii=False)

"""What the arguments of `audit` name."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from os.path import isdir, isfile
from pathlib import Path

from crawler.audit.anchors import names_an_anchor
from crawler.audit.checkout import is_markdown
from crawler.audit.repo_links import split_repo_link
from crawler.errors import BadUsage
from crawler.github.keys import GITHUB
from crawler.urls import normalize_url
from crawler.urls.origins import host_of

_PATH = re.compile(r"\.{0,2}/|~/|\.+\Z|[^/]*\.(?:rst|adoc|txt|html)\Z|readme\b[^/]*\Z", re.I)


@dataclass(frozen=True)
class Files:
    """Markdown files on disk."""

    paths: list[Path]


@dataclass(frozen=True)
class PublishedList:
    """A repository on GitHub."""

    name: str


@dataclass(frozen=True)
class Site:
    """The crawled pages at and below a URL."""

    url: str


def subject_of(words: Sequence[str], hosts: Collection[str]) -> Files | PublishedList | Site:
    if not words:
        raise BadUsage("Name a Markdown file, a list as OWNER/REPO, or a crawled site's URL.")
    word = words[0].strip()
    if len(words) > 1 or isfile(word) or _PATH.match(word):  # noqa: PTH113 (Path's raises)
        return Files([_markdown_file(each) for each in dict.fromkeys(words)])
    is_url = "://" in word
    parts = split_repo_link(word, hosts)
    if not parts and not is_url:
        # A repository may be named like a file, and then its URL says so.
        if is_markdown(word):
            return Files([_markdown_file(word)])
        parts = split_repo_link(f"{GITHUB}/{word}", hosts)
    if parts and (parts.inner or names_an_anchor(parts.after.partition("#")[2], on_github=True)):
        raise BadUsage(
            f"{word} names a part or a version of {parts.name}. To audit a pull request, a branch "
            f"or one file, check it out and name the file. For the published list: {parts.name}"
        )
    if parts:
        return PublishedList(parts.name)
    url = normalize_url(word if is_url else f"https://{word}")
    if url and host_of(url) not in ("github.com", *hosts) and (is_url or "." in host_of(url)):
        return Site(url.partition("#")[0])
    raise BadUsage(f"'{word}' is not a Markdown file, OWNER/REPO, or the URL of a list or a site.")


def _markdown_file(word: str) -> Path:
    if isdir(word):  # noqa: PTH112
        raise BadUsage(f"{word} is a folder. Name its Markdown files, such as README.md.")
    if not isfile(word):  # noqa: PTH113
        raise BadUsage(f"There is no file {word}.")
    if not is_markdown(word) and Path(word).suffix.lower() not in ("", ".txt", ".mdx"):
        raise BadUsage(f"{word} is not Markdown. Once published, `audit LIST --check` reads it.")
    return Path(word)

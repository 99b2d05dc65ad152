"""Find the Markdown files that a list is split over."""

import re
from collections import defaultdict
from collections.abc import Collection

from crawler.extract.lists.anchors import Anchors
from crawler.text import clean
from crawler.urls.github import blob_file

_HOUSEKEEPING = re.compile(
    r"(?:^|/)(?:\.github/|(?:issue_|pull_request_)?templates?/|i18n/|translations?/"
    r"|(?:(?:how[-_]to[-_])?contribut[^/]*|(?:un)?licen[sc]e(?:[-_.][^/]*)?|copying"
    r"|code[-_ ]?of[-_ ]?conduct[^/]*|change[-_]?log[^/]*|changes|authors|maintainers|backers"
    r"|sponsors(?:hip)?|faq|(?:[^/]*[-_])?template|(?-i:SECURITY|SUPPORT|HISTORY))\.\w+$)",
    re.IGNORECASE,
)
_LANGUAGE = (
    "(?:ar|bn|cn|de|el|en|es|fa|fr|he|hi|id|it|ja|jp|ko|kr|nl|pl|pt|ptbr|ru|sv|th|tr|tw|ua|uk|vi"
    "|zh|zhcn|chs|cht|chinese|english|french|german|japanese|korean|russian|spanish)"
    "(?:[-_][a-z]{2,4})?"
)
# The README in one of the places where GitHub looks for it, or a translation of it.
_README = re.compile(
    rf"(?:^(?:docs/)?readme|(?:^|/)(?:readme[-_.]{_LANGUAGE}|{_LANGUAGE}[/._-]readme))\.\w+$",
    re.IGNORECASE,
)
_FILES_FOR_OLD_NAME = 3


def find_sub_pages(
    anchors: Anchors, repo: str, hosts: Collection[str]
) -> tuple[list[str], set[str]]:
    """The files, as "REF/PATH", and the lower-case old names under which some were linked."""
    files = [file for url in anchors.own_urls if (file := _page(url, hosts))]
    old_names = set()
    for name, pages in _pages_of_relatives(anchors, repo, hosts).items():
        if _is_old_name(name, repo.lower(), len(set(pages))):
            old_names.add(name)
            files += pages
    by_path: dict[str, str] = {}
    for file in files:
        by_path.setdefault(file.partition("/")[2], file)
    return list(by_path.values()), old_names


def _page(url: str, hosts: Collection[str]) -> str | None:
    blob = blob_file(url, hosts)
    if blob is None:
        return None
    file = clean(blob[1])
    path = file.partition("/")[2]
    if len(path) > 500 or not path.lower().endswith((".md", ".markdown")):
        return None
    return None if _HOUSEKEEPING.search(path) or _README.search(path) else file


def _pages_of_relatives(
    anchors: Anchors, repo: str, hosts: Collection[str]
) -> dict[str, list[str]]:
    """Repositories that share our owner or name, and are linked only by their Markdown files."""
    owner, _, name = repo.lower().partition("/")
    pages: dict[str, list[str]] = defaultdict(list)
    linked_whole = set()
    for url, target in anchors.outward.values():
        other = (target or "").lower()
        if other.startswith(f"{owner}/") or other.endswith(f"/{name}"):
            if page := _page(url, hosts):
                pages[other].append(page)
            elif blob_file(url, hosts) is None:
                linked_whole.add(other)
    return {other: files for other, files in pages.items() if other not in linked_whole}


def _is_old_name(other: str, repo: str, files: int) -> bool:
    """A rename keeps the owner and often part of the name; a transfer keeps the name."""
    old, new = other.partition("/")[2], repo.partition("/")[2]
    return files >= _FILES_FOR_OLD_NAME or (old != new and (old in new or new in old))

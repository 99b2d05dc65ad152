"""A change, and the words in which the table, the digest, the feed and the report tell it."""

import builtins
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from crawler.catalog.events import Change


class ChangeRecord(NamedTuple):
    """One change, with the names and words of that time."""

    at: str
    change: Change
    # The list that added or removed the entry.
    list: str | None
    # Null for a site's page, and for an entry outside GitHub.
    repo: str | None
    url: str
    # An entry's or a page's title. For what was renamed, its old name or URL.
    title: str | None
    description: str | None
    section: builtins.list[str] | None


def subject_of(record: ChangeRecord) -> str:
    """What changed, by its best name."""
    title = None if record.change == Change.RENAMED else record.title
    return record.repo or title or record.url


def detail_of(record: ChangeRecord) -> str:
    """What follows the change's name: "to a/list", "from a/old-name", or nothing."""
    if record.list:
        return f"{'to' if record.change == Change.ADDED else 'from'} {record.list}"
    return f"from {record.title}" if record.change == Change.RENAMED else ""


def predicate_of(record: ChangeRecord) -> str:
    return f"{record.change} {detail_of(record)}".strip()


def section_of(record: ChangeRecord) -> str:
    return " > ".join(record.section or ())


def by_day_and_list(records: Iterable[ChangeRecord]) -> dict[str, dict[str, list[ChangeRecord]]]:
    """The newest day first. In a day, lists by name, and then "Pages" and "Repositories"."""
    days: dict[str, dict[str, list[ChangeRecord]]] = defaultdict(lambda: defaultdict(list))
    for record in sorted(records, key=lambda r: (not r.list, _group_of(r).lower(), r.change)):
        days[record.at[:10]][_group_of(record)].append(record)
    return dict(sorted(days.items(), reverse=True))


def _group_of(record: ChangeRecord) -> str:
    return record.list or ("Repositories" if record.repo else "Pages")


def title_for(words: str = "", on_list: str | None = None) -> str:
    """A title for the changes that these narrow to."""
    return "Changes" + f" in {on_list}" * bool(on_list) + f' matching "{words}"' * bool(words)

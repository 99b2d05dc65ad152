"""Compares two versions of a list's entries, for a crawl and for `history` alike.

An entry is a line of a list, not a repository. Several entries may point into one repository, and
an entry stays the same entry when its link is mended.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from crawler.catalog.events import Change, Event
from crawler.catalog.renames import current_keys
from crawler.extract.model import Link
from crawler.storage.database import Database
from crawler.urls import LINK_PREFIX, LONGEST_KEY, link_key
from crawler.urls.github import repo_name

# What follows OWNER/NAME in a URL. The branch, a README's name and the query make no other place.
PLACE = re.compile(
    r"(?:\.git)?(?:/+(?:tree|blob)/[^/?#]+)?(?P<path>/[^?#]*?)??(?:/readme\.md)?/*"
    r"(?:\?[^#]*)?(?:#(?:readme)?|(?P<fragment>#.+))?"
)
WORD = re.compile(r"\w+[+#]*")
# Two entries may share a shorter description, such as "Official client", by chance.
FEWEST_DESCRIPTION_WORDS = 4

# Entries by address.
Entries = Mapping[str, Link]


class Difference(NamedTuple):
    """How one version of a list differs from the last, as addresses."""

    added: list[str]
    removed: list[str]
    # The old address of each new one.
    relinked: dict[str, str]
    # The same, for links that only follow a repository to its new name. These are no news.
    respelled: dict[str, str]


@lru_cache(maxsize=20_000)
def address_of(url: str, target: str | None = None) -> str:
    """Return the one spelling of a link: `owner/name/path#fragment`, or else its `link_key`."""
    repo = (target or repo_name(url) or "").lower()
    if not repo:
        return link_key(url) or url[:LONGEST_KEY]
    place = PLACE.fullmatch(url[:LONGEST_KEY].lower().partition(f"/{repo}")[2])
    if not place:
        return repo
    return repo + (place["path"] or "").rstrip("/") + (place["fragment"] or "")


def stored_entry(row: Sequence[Any]) -> Link:
    """Make an entry of the target, url, title, description and section of a row of `links`."""
    target, url, title, description, section = row
    return Link(target, url, "entry", title, description, tuple(orjson.loads(section)))


def by_address(links: Iterable[Link], list_name: str) -> dict[str, Link]:
    """Keep the first entry at each address. A list is no entry of itself."""
    entries: dict[str, Link] = {}
    for link in links:
        if link.kind == "entry" and (link.target or "").lower() != list_name.lower():
            entries.setdefault(address_of(link.url, link.target), link)
    return entries


def compare(db: Database, before: Entries, after: Entries) -> Difference:
    """Find the entries that came and went, and pair those that only changed their address."""
    left = {address: link for address, link in before.items() if address not in after}
    came = {address: link for address, link in after.items() if address not in before}
    respelled = {}
    relinked = {}
    if left or came:
        current = _current_addresses(db, {**before, **after})
        was_at = {current[address]: address for address in before}
        is_at = {current[address] for address in after}
        respelled = {new: was_at[current[new]] for new in came if current[new] in was_at}
        came = {address: link for address, link in came.items() if address not in respelled}
        left = {address: link for address, link in left.items() if current[address] not in is_at}
    for label in (_title_and_description, _title, _long_description, _repository_name):
        for new, old in _pairs(came, left, label):
            if label is _long_description or not _are_namesakes(came[new], left[old]):
                relinked[new] = old
                del came[new], left[old]
    return Difference(list(came), list(left), relinked, respelled)


def _current_addresses(db: Database, entries: Entries) -> dict[str, str]:
    """Map each address to what it is under its repository's current name."""
    repos = {address: link.target.lower() for address, link in entries.items() if link.target}
    keys = current_keys(db, set(repos.values()))
    renamed = {address: keys[repo] + address[len(repo) :] for address, repo in repos.items()}
    return {address: renamed.get(address, address) for address in entries}


def _pairs(came: Entries, left: Entries, label: Callable[[Link], str]) -> list[tuple[str, str]]:
    """Pair a new address with an old one where these two alone have some label."""
    labelled: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, entries in enumerate((came, left)):
        for address, link in entries.items():
            labelled[label(link)][side].append(address)
    labelled.pop("", None)
    return [(new[0], old[0]) for new, old in labelled.values() if len(new) == len(old) == 1]


def _words(text: str | None) -> list[str]:
    return WORD.findall((text or "").casefold())


def _title(link: Link) -> str:
    return "".join(_words(link.title))


def _title_and_description(link: Link) -> str:
    return _title(link) + "".join(_words(link.description))


def _long_description(link: Link) -> str:
    words = _words(link.description)
    return " ".join(words) if len(words) >= FEWEST_DESCRIPTION_WORDS else ""


def _repository_name(link: Link) -> str:
    """Return the NAME of OWNER/NAME, unless the link leads to something within it."""
    if not link.target or address_of(link.url, link.target) != link.target.lower():
        return ""
    return link.target.lower().partition("/")[2]


def _are_namesakes(one: Link, other: Link) -> bool:
    """Tell whether two entries with one name are different things, as two "cache" libraries are."""
    if bool(one.target) != bool(other.target) or _owner(one) == _owner(other):
        return False
    words = set(_words(one.description))
    other_words = set(_words(other.description))
    if words and other_words:
        return 2 * len(words & other_words) < min(len(words), len(other_words))
    return one.section[-1:] != other.section[-1:]


def _owner(link: Link) -> str:
    """Return a repository's owner, or the host of a link outside GitHub."""
    return address_of(link.url, link.target).removeprefix(LINK_PREFIX).partition("/")[0]


def entry_event(change: Change, link: Link, list_id: int, list_name: str) -> Event:
    """Make the event for an entry that a list added, removed or relinked."""
    return Event(
        change,
        key=link.target.lower() if link.target else address_of(link.url),
        url=link.url,
        repo=link.target,
        title=link.title,
        description=link.description,
        list_id=list_id,
        list=list_name,
        section=orjson.dumps(link.section).decode(),
    )


def moves_of(event: Event) -> set[tuple[str, str]]:
    """Return the addresses that came and left in an event. No move is stored twice."""
    address = address_of(event.url, event.repo)
    moves = {("left" if event.change == Change.REMOVED else "came", address)}
    if event.old_url:
        moves.add(("left", address_of(event.old_url)))
    return moves

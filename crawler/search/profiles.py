"""All that the catalog knows of a key: its own facts, and who links to it in what words."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from crawler.search.weights import is_named_like_a_list
from crawler.storage.database import Database
from crawler.urls.link_key import LINK_PREFIX

# Not by `current_links`, which can't use an index to find a renamed target.
LISTINGS = """
    SELECT {key}, s.repo, l.kind, l.target, l.title, l.description, l.section,
        w.family, w.size, w.of_lists, s.key, l.page, l.position, l.url
    FROM {links} JOIN repos s ON s.id = l.source_id LEFT JOIN list_weights w ON w.id = s.id
    WHERE l.removed_at IS NULL AND s.gone_at IS NULL AND s.key <> {key} AND {key} IN ({{}})
"""
BY_NAME = LISTINGS.format(key="l.target_key", links="links l")
BY_OLD_NAME = LISTINGS.format(
    key="n.new_key", links="renames n JOIN links l ON l.target_key = n.old_key"
)
BY_LINK_KEY = LISTINGS.format(key="k.key", links="link_keys k JOIN links l ON l.id = k.id")
FACTS = """
    SELECT key, repo, description, topics, language, stars, archived, is_list,
        created_at, pushed_at, fetched_at, gone_at
    FROM repos WHERE key IN ({})
"""


class Listing(NamedTuple):
    """A README's link to the thing."""

    source: str
    kind: str
    target: str | None
    title: str | None
    description: str | None
    section_json: str
    # These three are None where the source is not a list.
    family: str | None
    size: int | None
    of_lists: int | None
    source_key: str
    page: str
    position: int
    url: str

    @property
    def is_entry(self) -> bool:
        return self.family is not None and self.kind == "entry"

    @property
    def is_of_a_part(self) -> bool:
        """Whether it links to something within a repository, such as a file or an issue."""
        return self.target is not None and self.url.rstrip("/").count("/") > 4

    @property
    def section(self) -> list[str]:
        return list(orjson.loads(self.section_json))


@dataclass(slots=True)
class Profile:
    """A project, list, link or page."""

    key: str
    # OWNER/NAME, or the URL of a link or page.
    name: str = ""
    description: str | None = None
    topics: list[str] = field(default_factory=list)
    language: str | None = None
    stars: int | None = None
    archived: bool = False
    kind: str = "project"
    created_at: str | None = None
    pushed_at: str | None = None
    fetched_at: str | None = None
    # A page's.
    title: str | None = None
    text: str = ""
    # Entries first, and those of shorter lists before longer.
    listings: list[Listing] = field(default_factory=list)


def read_profiles(db: Database, keys: Collection[str]) -> list[Profile]:
    """The profiles of those keys that are known, and neither gone nor an old name."""
    profiles = {key: Profile(key) for key in keys}
    left_out = _add_facts(db, profiles)
    for key, text in db.rows_in("SELECT key, text FROM texts WHERE key IN ({})", keys):
        profiles[key].text = text
    for key, listings in read_listings(db, keys).items():
        profiles[key].listings = listings
    for query in (
        "SELECT key FROM visits WHERE outcome = 'gone' AND key IN ({})",
        "SELECT old_key FROM renames WHERE old_key IN ({})",
    ):
        left_out.update(key for (key,) in db.rows_in(query, keys))
    new_names: dict[str, str] = dict(
        db.rows_in("SELECT new_key, new_name FROM renames WHERE new_key IN ({})", keys)
    )

    known = [p for p in profiles.values() if p.key not in left_out and (p.name or p.listings)]
    for profile in known:
        if profile.key.startswith(LINK_PREFIX):
            urls = (each.url for each in profile.listings)
            profile.kind, profile.name = "link", min(urls, key=_plainness)
        elif not profile.name:
            spellings = (each.target for each in profile.listings if each.target)
            profile.name = new_names.get(profile.key) or min(spellings, default=profile.key)
            if is_named_like_a_list(profile.key) or any(map(_names_a_list, profile.listings)):
                profile.kind = "list"
    return known


def read_listings(db: Database, keys: Collection[str]) -> dict[str, list[Listing]]:
    """Each key's listings, whether or not it is gone."""
    listings = defaultdict(list)
    for query in (BY_NAME, BY_OLD_NAME, BY_LINK_KEY):
        for row in db.rows_in(query, keys):
            listings[row[0]].append(Listing._make(row[1:]))
    return {key: sorted(each, key=_prominence) for key, each in listings.items()}


def _add_facts(db: Database, profiles: dict[str, Profile]) -> set[str]:
    """Fill in what was fetched, and return the keys that are gone since."""
    gone = set()
    for key, name, description, topics, language, stars, archived, is_list, *times in db.rows_in(
        FACTS, profiles
    ):
        *dates, gone_at = times
        kind = "list" if is_list else "project"
        facts = (description, orjson.loads(topics), language, stars, bool(archived), kind)
        profiles[key] = Profile(key, name, *facts, *dates)
        if gone_at:
            gone.add(key)
    for key, url, title in db.rows_in(
        "SELECT key, url, title FROM pages WHERE status < 400 AND key IN ({})", profiles
    ):
        profiles[key] = Profile(key, url, kind="page", title=title)
    return gone


def _prominence(listing: Listing) -> tuple[object, ...]:
    place = (listing.source_key, listing.page, listing.position)
    return (listing.size is None, listing.kind != "entry", listing.size or 0, place)


def _plainness(url: str) -> tuple[object, ...]:
    return (not url.startswith("https:"), len(url), url)


def _names_a_list(listing: Listing) -> bool:
    return bool(listing.of_lists) and listing.kind == "entry"

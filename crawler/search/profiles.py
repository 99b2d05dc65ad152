"""All that the catalog knows of a key: its own facts, and who links to it in what words."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson

from crawler.search.weights import is_named_like_a_list
from crawler.storage.database import Database

# Not by `current_links`, which can't use an index to find a renamed target.
LISTINGS = """
    SELECT {key}, s.repo, l.kind, l.target, l.title, l.description, l.section,
        w.family, w.size, w.of_lists, s.key, l.page, l.position
    FROM {links} JOIN repos s ON s.id = l.source_id LEFT JOIN list_weights w ON w.id = s.id
    WHERE l.removed_at IS NULL AND s.gone_at IS NULL AND s.key <> {key} AND {key} IN ({{}})
"""
BY_NAME = LISTINGS.format(key="l.target_key", links="links l")
BY_OLD_NAME = LISTINGS.format(
    key="n.new_key", links="renames n JOIN links l ON l.target_key = n.old_key"
)
FACTS = """
    SELECT key, repo, description, topics, language, stars, archived, is_list,
        created_at, pushed_at, fetched_at, gone_at
    FROM repos WHERE key IN ({})
"""


class Listing(NamedTuple):
    source: str
    kind: str
    target: str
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

    @property
    def section(self) -> list[str]:
        return list(orjson.loads(self.section_json))


@dataclass(slots=True)
class Profile:
    key: str
    # OWNER/NAME, or a page's title.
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
    text: str = ""
    # Entries first, and those of shorter lists before longer.
    listings: list[Listing] = field(default_factory=list)


def read_profiles(db: Database, keys: Collection[str]) -> list[Profile]:
    """The profiles of those keys that are known, and neither gone nor an old name."""
    profiles = {key: Profile(key) for key in keys}
    left_out = _add_facts(db, profiles)
    for key, text in db.rows_in("SELECT key, text FROM texts WHERE key IN ({})", keys):
        profiles[key].text = text
    for query in (BY_NAME, BY_OLD_NAME):
        for row in db.rows_in(query, keys):
            profiles[row[0]].listings.append(Listing._make(row[1:]))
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
        profile.listings.sort(key=_prominence)
        if not profile.name:
            profile.name = new_names.get(profile.key) or min(x.target for x in profile.listings)
            if is_named_like_a_list(profile.key) or any(map(_names_a_list, profile.listings)):
                profile.kind = "list"
    return known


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
    for key, title in db.rows_in(
        "SELECT key, title FROM pages WHERE status < 400 AND key IN ({})", profiles
    ):
        profiles[key] = Profile(key, title or key, kind="page")
    return gone


def _prominence(listing: Listing) -> tuple[object, ...]:
    place = (listing.source_key, listing.page, listing.position)
    return (listing.size is None, listing.kind != "entry", listing.size or 0, place)


def _names_a_list(listing: Listing) -> bool:
    return bool(listing.of_lists) and listing.kind == "entry"

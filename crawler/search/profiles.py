"""Read what the catalog knows of a key: its own facts, and who links to it in what words."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from crawler.catalog.renames import all_keys, current_key, current_keys, new_names
from crawler.search.query import FILLERS
from crawler.search.text import squashed, words
from crawler.storage.database import Database
from crawler.text.times import DAY, iso
from crawler.urls import LINK_PREFIX
from crawler.urls.github import GITHUB, is_named_like_a_list

ResultRow = dict[str, Any]
LISTINGS = """
    SELECT {key}, s.repo, {kind}, l.target, l.title, l.description, l.section,
        w.family, w.size, w.of_lists, s.key, l.page, l.position, l.url, l.listed_at
    FROM {links} JOIN repos s ON s.id = l.source_id LEFT JOIN list_weights w ON w.id = s.id
    WHERE l.removed_at IS NULL AND s.gone_at IS NULL AND {key} IN ({{}})
"""
BY_NAME = LISTINGS.format(
    key="l.target_key",
    kind="CASE WHEN k.id IS NULL THEN l.kind ELSE 'inside' END",
    links="links l LEFT JOIN link_keys k ON k.id = l.id",
)
BY_LINK_KEY = LISTINGS.format(
    key="k.key", kind="l.kind", links="link_keys k JOIN links l ON l.id = k.id"
)
# Columns of `repos` that are fields of `Profile` as they stand.
PLAIN_FACTS = ("description", "language", "stars", "created_at", "pushed_at", "fetched_at")
FACTS = f"""
    SELECT key, repo, is_list, archived, topics, gone_at, {", ".join(PLAIN_FACTS)}
    FROM repos WHERE key IN ({{}})
"""
PAGES = "SELECT key, url, title FROM pages WHERE status < 400 AND key IN ({})"
SUMMARIES = """
    SELECT d.key, d.kind, d.name, d.title, coalesce(r.description, d.blurb),
        r.stars, r.language, r.topics, r.archived, r.license, r.pushed_at, d.lists, d.score
    FROM ranked d LEFT JOIN repos r ON r.key = d.key WHERE d.key IN ({})
"""
# More listings than this add little but cost.
MOST_LISTINGS = 12
# A blurb of fewer words says too little, and beyond the ample number a longer one says no more.
FEWEST_WORDS = 3
AMPLE_WORDS = 10
NEWLY_LISTED_DAYS = 90
_ENDED = (
    r"deprecated|unmaintained|obsolete|abandoned|discontinued|defunct|outdated|inactive|retired"
    r"|archived|dead|graveyard|end of life|(?:no longer|not)(?: \w+)? "
    r"(?:maintained|developed|supported|recommended|active|available|updated|working)"
)
_PAID = r"sponsors|sponsored(?: by)?|backers|supporters"
_THINGS = (
    r"and|or|old|a z|projects?|tools?|librar(?:y|ies)|packages?|plugins?|apps?|software|sites"
    r"|services|resources|repos|repositories|links|lists?|entries|items|stuff"
)
# The words of a heading over entries that a list does not recommend. "Dead code" is a subject.
NO_RECOMMENDATION = re.compile(
    rf"(?:.*\b(?:{_ENDED}|{_PAID})|archive|attic|sponsor)(?: (?:{_THINGS}|{_ENDED}))*"
)


class Listing(NamedTuple):
    """A README's link to the thing."""

    source: str
    # "entry", "mention", or "inside" for an entry that is about something in the repository.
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
    listed_at: str | None = None

    @property
    def is_entry(self) -> bool:
        return self.family is not None and self.kind == "entry"

    @property
    def is_recommendation(self) -> bool:
        """Whether it is a list's entry, and under no heading such as "Deprecated" or "Sponsors"."""
        return self.is_entry and _recommends(self.section_json)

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
    left_out |= gone_keys(db, keys)
    left_out.update(key for key, current in current_keys(db, keys).items() if key != current)
    names = new_names(db, keys)

    # What points inside a repository goes with it.
    inside = {
        profile.key: current_key(db, profile.listings[0].target.lower())
        for profile in profiles.values()
        if profile.key.startswith(LINK_PREFIX) and profile.listings and profile.listings[0].target
    }
    gone_repos = gone_keys(db, inside.values())
    left_out.update(key for key, repo in inside.items() if repo in gone_repos)

    known = [p for p in profiles.values() if p.key not in left_out and (p.name or p.listings)]
    for profile in known:
        if profile.key.startswith(LINK_PREFIX):
            urls = (each.url for each in profile.listings)
            profile.kind = "link"
            profile.name = min(urls, key=_plainness)
        elif not profile.name:
            spellings = (each.target for each in profile.listings if each.target)
            profile.name = names.get(profile.key) or min(spellings, default=profile.key)
            is_listed_as_list = any(x.of_lists and x.kind == "entry" for x in profile.listings)
            if is_listed_as_list or is_named_like_a_list(profile.key):
                profile.kind = "list"
    return known


def read_listings(db: Database, keys: Collection[str]) -> dict[str, list[Listing]]:
    """Each key's listings, whether or not it is gone."""
    listings = defaultdict(list)
    current = all_keys(db, keys)
    for linked, *values in db.rows_in(BY_NAME, current) + db.rows_in(BY_LINK_KEY, keys):
        listing = Listing._make(values)
        if listing.source_key != current[linked]:
            listings[current[linked]].append(listing)
    return {key: sorted(each, key=_prominence) for key, each in listings.items()}


def summaries(db: Database, keys: Sequence[str]) -> dict[str, ResultRow]:
    """The row that a search or a ranking gives for each key that is indexed, in the same order."""
    rows = {}
    listings = read_listings(db, keys)
    new_since = iso(db.now() - NEWLY_LISTED_DAYS * DAY)[:10]
    for key, kind, name, title, description, *facts in db.rows_in(SUMMARIES, keys):
        stars, language, topics, archived, license, pushed_at, lists, score = facts
        days = [x.listed_at for x in listings.get(key, ()) if x.listed_at and x.is_recommendation]
        is_page = kind == "page"
        is_repo = kind in ("project", "list")
        rows[key] = {
            "repo": name if is_repo else None,
            "url": f"{GITHUB}/{name}" if is_repo else name,
            "kind": kind,
            "title": title,
            "description": (title or key) if is_page else description,
            "stars": stars,
            "language": language,
            "topics": orjson.loads(topics or "[]"),
            "archived": None if archived is None else bool(archived),
            "fetched": is_page or archived is not None,
            "lists": lists,
            "score": None if is_page else score,
            "license": license,
            "pushed_at": pushed_at,
            "listed_at": min(days, default=None),
            "newly_listed": max(days, default="") >= new_since,
        }
    return {key: rows[key] for key in keys if key in rows}


def describing(profile: Profile) -> list[Listing]:
    """The listings that describe the thing: its entries, or else the mentions of it."""
    entries = [each for each in profile.listings if each.is_entry]
    return (entries or [each for each in profile.listings if each.kind != "inside"])[:MOST_LISTINGS]


def title_of(profile: Profile) -> str | None:
    """What most lists call the thing, or else its own name."""
    if profile.kind == "page":
        return profile.title
    titles = Counter(each.title for each in describing(profile) if each.title)
    commonest = max(titles, key=titles.__getitem__, default=None)
    if profile.kind == "link":
        return commonest
    # One list's title may be anything, such as "Source code".
    name = profile.name.partition("/")[2]
    return commonest if commonest and titles[commonest] > 1 and "/" not in commonest else name


def blurbs_of(profile: Profile) -> list[str]:
    """What lists say of the thing. The first has the most of the others' words, and is short."""
    blurbs = list(dict.fromkeys(x.description for x in describing(profile) if x.description))
    if len(blurbs) < 2:
        return blurbs
    said = {blurb: set(words(blurb)) - FILLERS for blurb in blurbs}
    sayers = Counter(word for each in said.values() for word in each)

    # Under another title, an entry may speak of an add-on or of a company.
    title = squashed(title_of(profile) or "")
    titled = {x.description for x in describing(profile) if squashed(x.title or "") == title}

    def merit(blurb: str) -> tuple[bool, float]:
        agreement = sum(math.sqrt(sayers[word]) for word in sorted(said[blurb]))
        # What opens with a bracket is a list's own tag, such as a level or a licence.
        is_apt = blurb in titled and len(said[blurb]) >= FEWEST_WORDS and blurb[0] not in "(["
        return is_apt, agreement / math.pow(max(len(said[blurb]), AMPLE_WORDS), 1.2)

    return sorted(blurbs, key=merit, reverse=True)


def _add_facts(db: Database, profiles: dict[str, Profile]) -> set[str]:
    """Fill in what was fetched, and return the keys that are gone since."""
    gone = set()
    for key, name, is_list, archived, topics, gone_at, *facts in db.rows_in(FACTS, profiles):
        profiles[key] = Profile(
            key,
            name,
            kind="list" if is_list else "project",
            archived=bool(archived),
            topics=orjson.loads(topics),
            **dict(zip(PLAIN_FACTS, facts, strict=True)),
        )
        if gone_at:
            gone.add(key)
    for key, url, title in db.rows_in(PAGES, profiles):
        profiles[key] = Profile(key, url, kind="page", title=title)
    return gone


def gone_keys(db: Database, keys: Iterable[str]) -> set[str]:
    """Those of `keys` that were gone at their last visit."""
    query = "SELECT key FROM visits WHERE outcome = 'gone' AND key IN ({})"
    return {key for (key,) in db.rows_in(query, keys)}


@lru_cache(maxsize=4096)
def _recommends(section_json: str) -> bool:
    headings = (" ".join(words(heading)) for heading in orjson.loads(section_json))
    return not any(map(NO_RECOMMENDATION.fullmatch, headings))


def _prominence(listing: Listing) -> tuple[object, ...]:
    """A sort key that puts lists' entries first, and shorter lists before longer."""
    place = (listing.source_key, listing.page, listing.position)
    return (listing.size is None, listing.kind != "entry", listing.size or 0, place)


def _plainness(url: str) -> tuple[object, ...]:
    """A sort key that puts the shortest https spelling of a link first."""
    return (not url.startswith("https:"), len(url), url)

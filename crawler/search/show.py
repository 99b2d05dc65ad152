"""Describe one repository, link or page, one list's contents, or the whole catalog."""

from collections import defaultdict

import orjson

from crawler.catalog.outcomes import outcomes_of
from crawler.catalog.pages import find_page
from crawler.catalog.renames import old_keys
from crawler.errors import BadUsage, CrawlerError
from crawler.search.filters import Condition
from crawler.search.names import (
    NotInCatalog,
    did_you_mean,
    find_key,
    find_list,
    namesakes,
    why_missing,
)
from crawler.search.novelty import novelty_parts
from crawler.search.profiles import (
    Profile,
    ResultRow,
    blurbs_of,
    read_listings,
    read_profiles,
    summaries,
    title_of,
)
from crawler.search.score import Score, counted_votes, score
from crawler.search.similar import rivals
from crawler.search.sites import LIVE_ENTRIES
from crawler.search.successors import dropped_from, read_if_dead, successors
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.urls import LINK_PREFIX, normalize_url
from crawler.urls.github import GITHUB

MORE_FACTS = ("homepage", "forks", "fork_of", "created_at", "fetched_at")
SIMILAR = 8
NOT_ARCHIVED: Condition = ("coalesce(r.archived, 0) = 0", [])
STARS = """
    SELECT h.day, h.stars FROM star_history h JOIN repos r ON r.id = h.repo_id
    WHERE r.key = ? ORDER BY h.day
"""
OWN_SITE = """
    SELECT l.url FROM link_keys k JOIN links l ON l.id = k.id WHERE k.key = ? AND k.key <> k.site
    ORDER BY length(k.site), l.url DESC LIMIT 1
"""
# An entry that points inside a repository has neither that repository's stars nor its score.
ENTRY_COLUMNS = {
    "title": "e.title",
    "description": "e.description",
    "url": "e.url",
    "repo": "coalesce(r.repo, e.current_name, nullif(e.key, e.site))",
    "inside": "e.site IS NOT NULL AND e.target_key IS NOT NULL",
    "first_seen": "e.first_seen",
    "listed_at": "e.listed_at",
    "stars": "CASE WHEN r.key = e.key THEN r.stars END",
    "pushed_at": "r.pushed_at",
    "archived": "r.archived",
    "renamed": "coalesce(e.current_key <> e.target_key, FALSE)",
    "gone": "r.gone_at IS NOT NULL OR coalesce(v.outcome = 'gone', FALSE)",
    "lists": "coalesce(d.lists, 0)",
    "score": "d.score",
}
ENTRIES = f"""
    SELECT e.page, e.section, {", ".join(ENTRY_COLUMNS.values())}
    FROM {LIVE_ENTRIES} e LEFT JOIN ranked d ON d.key = e.key
    LEFT JOIN repos r ON r.key = coalesce(e.current_key, e.key)
    LEFT JOIN visits v ON v.key = coalesce(e.current_key, e.key)
    WHERE e.source_id = ? ORDER BY e.page, e.position
"""


def show(storage: Storage, db: Database, name: str) -> ResultRow:
    """All that is known of a repository, link or page. If it is missing, the error says why."""
    key = find_key(db, name)
    if not key:
        raise _missing(storage, db, name, key)
    if key.startswith(LINK_PREFIX) and not db.value("SELECT 1 FROM ranked WHERE key = ?", key):
        key = find_page(db, name) or key
    summary = summaries(db, [key]).get(key)
    profile = next(iter(read_profiles(db, [key])), None)
    dead = read_if_dead(db, key)
    drops = dropped_from(db, key)
    if summary and profile:
        scored = score(profile)
    elif dead and drops:
        scored = Score(total=0)
        summary = _summary_of_dropped(dead)
        profile = Profile(key, listings=read_listings(db, [key]).get(key, []))
    else:
        raise _missing(storage, db, name, key)
    if dead:
        similar = successors(db, dead, NOT_ARCHIVED)
    elif profile.kind == "page":
        similar = {}
    else:
        similar = rivals(db, [profile], summary["title"] or "", NOT_ARCHIVED)
    met = outcomes_of(storage, db, [key]).get(key)
    listings = _listings(profile)
    return {
        **summary,
        **_more_facts(db, profile),
        "old_names": old_keys(db, key),
        "outcome": met.outcome if met else None,
        "reason": met.reason if met else None,
        "score_parts": {
            "votes": scored.votes,
            "lists": scored.list_points,
            "stars": scored.star_points,
            "activity": scored.activity_points,
            "factor": scored.factor,
        },
        "novelty_parts": novelty_parts(db, profile),
        "listed_in": [each for each in listings if each["kind"] != "inside"],
        "entries_inside": [
            each | {"kind": "entry"} for each in listings if each["kind"] == "inside"
        ],
        "star_history": [{"day": day, "stars": stars} for day, stars in db.rows(STARS, key)],
        "dropped_from": drops,
        "similar": list(summaries(db, list(similar)[:SIMILAR]).values()),
    }


def contents(db: Database, name: str) -> ResultRow:
    """A list's summary, with its sections and their entries in order."""
    list_id, key = find_list(db, name)
    summary = summaries(db, [key]).get(key)
    if not summary or summary["kind"] != "list":
        raise NotInCatalog(f"The catalog has no list {name}.")
    # A section that goes on after one of its subsections is still one section.
    entries = defaultdict(list)
    for page, path, *values in db.rows(ENTRIES, list_id):
        entries[page, path].append(_entry(values))
    sections = [
        {"page": page or None, "path": orjson.loads(path), "entries": each}
        for (page, path), each in entries.items()
    ]
    return summary | {"sections": sections}


def totals(db: Database) -> dict[str, int]:
    """How many projects, lists, links and pages can be found."""
    counts: dict[str, int] = dict(db.rows("SELECT kind, count(*) FROM ranked GROUP BY kind"))
    if "page" in counts:
        counts["page"] = db.value("SELECT count(*) FROM distinct_pages")
    found = {f"{kind}s": counts.get(kind, 0) for kind in ("project", "list", "link", "page")}
    return found | {"histories": db.value("SELECT count(head) FROM histories")}


def _summary_of_dropped(profile: Profile) -> ResultRow:
    """Make the row that `summaries` would give, for a thing that has left the index."""
    is_link = profile.kind == "link"
    unknown = ("stars", "language", "archived", "license", "pushed_at", "listed_at")
    return dict.fromkeys(unknown) | {
        "repo": None if is_link else profile.name,
        "url": profile.name if is_link else f"{GITHUB}/{profile.name}",
        "kind": profile.kind,
        "title": title_of(profile),
        "description": profile.description or next(iter(blurbs_of(profile)), None),
        "topics": [],
        "fetched": False,
        "lists": 0,
        "score": 0,
        "newly_listed": False,
    }


def _more_facts(db: Database, profile: Profile) -> ResultRow:
    values = db.row(f"SELECT {', '.join(MORE_FACTS)} FROM repos WHERE key = ?", profile.key)
    facts = dict(zip(MORE_FACTS, values or [None] * len(MORE_FACTS), strict=True))
    facts["homepage"] = facts["homepage"] or db.value(OWN_SITE, profile.key)
    if profile.kind == "page":
        facts["fetched_at"] = db.value("SELECT fetched_at FROM pages WHERE key = ?", profile.key)
    return facts


def _missing(storage: Storage, db: Database, name: str, key: str | None) -> CrawlerError:
    if key and not key.startswith(LINK_PREFIX):
        message = f"{key} is missing: {why_missing(storage, db, key)}."
        dead = read_if_dead(db, key)
        keys = list(successors(db, dead, NOT_ARCHIVED))[:3] if dead else []
        others = [row["repo"] or row["url"] for row in summaries(db, keys).values()]
        if others:
            message += f" Alternatives: {', '.join(others)}"
        return NotInCatalog(message, suggestions=others)
    url = normalize_url(name)
    if url and outcomes_of(storage, db, [url]):
        return NotInCatalog(f"{url} is missing: {why_missing(storage, db, url)}.")
    meant = namesakes(db, name)
    if key:
        message = f"{name} is missing: no list links to it.{did_you_mean(meant)}"
        return NotInCatalog(message, suggestions=meant)
    return BadUsage(f"'{name}' is not OWNER/REPO or a URL.{did_you_mean(meant)}", suggestions=meant)


def _entry(values: list[object]) -> ResultRow:
    entry = dict(zip(ENTRY_COLUMNS, values, strict=True))
    for flag in ("inside", "archived", "renamed", "gone"):
        if entry[flag] is not None:
            entry[flag] = bool(entry[flag])
    return entry


def _listings(profile: Profile) -> list[ResultRow]:
    votes = counted_votes(profile)
    return [
        {
            "repo": listing.source,
            "is_list": listing.family is not None,
            "kind": listing.kind,
            "section": listing.section,
            "title": listing.title,
            "description": listing.description,
            "url": listing.url,
            "listed_at": listing.listed_at,
            "vote": round(votes.get(listing, 0), 4),
        }
        for listing in profile.listings
    ]

"""Describe one repository or link, one list's contents, or the whole catalog."""

from itertools import groupby

import orjson

from crawler.catalog.outcomes import outcomes_of
from crawler.catalog.renames import old_keys
from crawler.errors import BadUsage
from crawler.search.names import NotInCatalog, find_key, key_of, name_hint, why_missing
from crawler.search.profiles import Profile, Row, read_profiles, summaries
from crawler.search.score import counted_votes, score
from crawler.search.similar import similar_to
from crawler.search.sites import LIVE_ENTRIES
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.urls import LINK_PREFIX

MORE_FACTS = ("homepage", "forks", "license", "fork_of", "created_at", "pushed_at", "fetched_at")
SIMILAR = 8
STARS = """
    SELECT h.day, h.stars FROM star_history h JOIN repos r ON r.id = h.repo_id
    WHERE r.key = ? ORDER BY h.day
"""
ENTRIES = f"""
    SELECT e.page, e.section, e.title, e.description, e.url,
        coalesce(r.repo, e.current_name, nullif(e.key, e.site)), e.first_seen,
        r.stars, r.pushed_at, r.archived, coalesce(e.current_key <> e.target_key, FALSE),
        r.gone_at IS NOT NULL OR coalesce(v.outcome = 'gone', FALSE), coalesce(d.lists, 0), d.score
    FROM {LIVE_ENTRIES} e LEFT JOIN repos r ON r.key = e.key LEFT JOIN ranked d ON d.key = e.key
    LEFT JOIN visits v ON v.key = e.key
    WHERE e.source_id = ? ORDER BY e.page, e.position
"""
ENTRY_FIELDS = (
    *("title", "description", "url", "repo", "first_seen", "stars", "pushed_at"),
    *("archived", "renamed", "gone", "lists", "score"),
)


def show(storage: Storage, db: Database, name: str) -> Row:
    """All that is known of a repository or link. If it is missing, the error says why."""
    key = find_key(db, name)
    if not key:
        raise BadUsage(f"'{name}' is not OWNER/REPO or a URL.{name_hint(db, name)}")
    profiles = read_profiles(db, [key])
    summary = summaries(db, [key]).get(key)
    if not profiles or not summary:
        if key.startswith(LINK_PREFIX):
            raise NotInCatalog(f"{name} is missing: no list links to it.{name_hint(db, name)}")
        raise NotInCatalog(f"{key} is missing: {why_missing(storage, db, key)}.")
    profile = profiles[0]
    facts = db.row(f"SELECT {', '.join(MORE_FACTS)} FROM repos WHERE key = ?", key)
    met = outcomes_of(storage, db, [key]).get(key)
    scored = score(profile)
    return {
        **summary,
        **dict(zip(MORE_FACTS, facts or [None] * len(MORE_FACTS), strict=True)),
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
        "listed_in": _listings(profile),
        "star_history": [{"day": day, "stars": stars} for day, stars in db.rows(STARS, key)],
        "similar": similar_to(db, profile, summary["title"] or "", SIMILAR),
    }


def contents(db: Database, name: str) -> Row:
    """A list's summary, with its sections and their entries in order."""
    key = key_of(db, name)
    list_id = db.value("SELECT id FROM repos WHERE key = ? AND is_list = 1", key)
    summary = summaries(db, [key]).get(key)
    if list_id is None or not summary:
        raise NotInCatalog(f"The catalog has no list {name}.")
    sections = [
        {"page": page or None, "path": orjson.loads(path), "entries": [_entry(x[2:]) for x in rows]}
        for (page, path), rows in groupby(db.rows(ENTRIES, list_id), key=lambda row: row[:2])
    ]
    return summary | {"sections": sections}


def totals(db: Database) -> dict[str, int]:
    """How many projects, lists, links and pages can be found."""
    counts: dict[str, int] = dict(db.rows("SELECT kind, count(*) FROM ranked GROUP BY kind"))
    if "page" in counts:
        counts["page"] = db.value("SELECT count(*) FROM distinct_pages")
    return {f"{kind}s": counts.get(kind, 0) for kind in ("project", "list", "link", "page")}


def _entry(values: tuple[object, ...]) -> Row:
    entry = dict(zip(ENTRY_FIELDS, values, strict=True))
    for flag in ("archived", "renamed", "gone"):
        if entry[flag] is not None:
            entry[flag] = bool(entry[flag])
    return entry


def _listings(profile: Profile) -> list[Row]:
    votes = counted_votes(profile)
    return [
        {
            "repo": listing.source,
            "is_list": listing.family is not None,
            "kind": listing.kind,
            "section": listing.section,
            "title": listing.title,
            "description": listing.description,
            "vote": round(votes.get(listing, 0), 4),
        }
        for listing in profile.listings
    ]

"""Everything about one repository or link."""

from crawler.catalog.outcomes import outcomes_of
from crawler.errors import BadUsage
from crawler.search.alternatives import similar_to
from crawler.search.names import NotInCatalog, find_key, name_hint, why_missing
from crawler.search.profiles import Profile, read_profiles
from crawler.search.score import counted_votes, score
from crawler.search.summaries import Row, summaries
from crawler.storage import Storage
from crawler.storage.database import Database
from crawler.urls.link_key import LINK_PREFIX

MORE_FACTS = ("homepage", "forks", "license", "fork_of", "created_at", "pushed_at", "fetched_at")
SIMILAR = 8
STARS = """
    SELECT h.day, h.stars FROM star_history h JOIN repos r ON r.id = h.repo_id
    WHERE r.key = ? ORDER BY h.day
"""


def show(storage: Storage, db: Database, name: str) -> Row:
    key = find_key(db, name)
    if not key:
        raise BadUsage(f"'{name}' is not OWNER/REPO or a URL.{name_hint(db, name)}")
    profiles, summary = read_profiles(db, [key]), summaries(db, [key]).get(key)
    if not profiles or not summary:
        if key.startswith(LINK_PREFIX):
            raise NotInCatalog(f"{name} is missing: no list links to it.{name_hint(db, name)}")
        raise NotInCatalog(f"{key} is missing: {why_missing(storage, db, key)}.")
    profile = profiles[0]
    facts = db.row(f"SELECT {', '.join(MORE_FACTS)} FROM repos WHERE key = ?", key)
    old_names = db.rows("SELECT old_key FROM renames WHERE new_key = ? ORDER BY old_key", key)
    met = outcomes_of(storage, db, [key]).get(key)
    scored = score(profile)
    return {
        **summary,
        **dict(zip(MORE_FACTS, facts or [None] * len(MORE_FACTS), strict=True)),
        "old_names": [old for (old,) in old_names],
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

"""Score a project by its lists, stars and activity. docs/discovery.md gives the formula."""

import math
from datetime import datetime
from typing import NamedTuple

from crawler.search.profiles import Listing, Profile

# A list this long has a vote of 0.71, and one of 2,000 a vote of 0.33.
LONG_LIST = 250
MENTION_VOTE = 0.05
MOST_MENTION_VOTES = 0.25
POINTS_PER_DOUBLING = 3
UNKNOWN_STAR_POINTS = 1.0
UNKNOWN_ACTIVITY_POINTS = 0.5
ARCHIVED_SHARE = 0.4
# Pages have no votes or stars, so all rank as a modest project does.
PAGE_SCORE = 5.0


class Score(NamedTuple):
    """A score, with its parts."""

    total: float
    # The independent lists that carry it, and their votes with those of mentions.
    lists: int = 0
    votes: float = 0
    list_points: float = 0
    star_points: float = 0
    activity_points: float = 0
    # What multiplies the sum of the points.
    factor: float = 1


def score(profile: Profile) -> Score:
    """Add up a thing's points for its lists, stars and activity."""
    if profile.kind == "page":
        return Score(total=PAGE_SCORE)
    counted = counted_votes(profile)
    from_lists = [vote for listing, vote in counted.items() if listing.is_entry]
    from_mentions = min(MENTION_VOTE * (len(counted) - len(from_lists)), MOST_MENTION_VOTES)
    votes = sum(from_lists) + from_mentions
    list_points = POINTS_PER_DOUBLING * math.log2(1 + votes)

    for_stars = star_points(profile.stars)
    activity_points = _recency(profile.pushed_at, profile.fetched_at)

    factor = ARCHIVED_SHARE if profile.archived else 1
    total = factor * (list_points + for_stars + activity_points)
    return Score(
        total=round(total, 4),
        lists=len(from_lists),
        votes=round(votes, 4),
        list_points=round(list_points, 4),
        star_points=round(for_stars, 4),
        activity_points=round(activity_points, 4),
        factor=factor,
    )


def star_points(stars: int | None) -> float:
    """A point for each tenfold of stars."""
    return UNKNOWN_STAR_POINTS if stars is None else math.log10(1 + stars)


def counted_votes(profile: Profile) -> dict[Listing, float]:
    """The listings that count: the best of each owner, and of each family of forks and copies."""
    owner = _owner(profile.key)
    offered = [(listing, _vote(listing, owner)) for listing in profile.listings]
    counted = {}
    voters: set[str] = set()
    for listing, vote in sorted(offered, key=lambda offer: -offer[1]):
        voter = {_owner(listing.source_key), _owner(listing.family or listing.source_key)}
        if vote and voters.isdisjoint(voter):
            counted[listing] = vote
            voters |= voter
    return counted


def _vote(listing: Listing, target_owner: str) -> float:
    if _owner(listing.source_key) == target_owner or listing.kind == "inside":
        return 0
    if not listing.is_entry:
        return MENTION_VOTE
    if not listing.is_recommendation:
        return 0
    return 1 / math.sqrt(1 + (listing.size or 0) / LONG_LIST)


def _owner(key: str) -> str:
    return key.partition("/")[0]


def _recency(moment: str | None, fetched_at: str | None) -> float:
    """How recent a moment is: 1, halved for each year before the fetch.

    Counting from the fetch, and not from today, lets a score change only with the catalog.
    """
    try:
        days = (
            datetime.fromisoformat(fetched_at or "") - datetime.fromisoformat(moment or "")
        ).days
    except (ValueError, TypeError):
        return UNKNOWN_ACTIVITY_POINTS
    return float(0.5 ** (max(days, 0) / 365))

"""Choose the repositories that a list is likeliest to take."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from crawler.audit.findings import WrittenLink
from crawler.audit.suggestions.listings import Facts, Listing, facts_of, listings_of
from crawler.audit.suggestions.neighbourhood import Neighbourhood, Section
from crawler.audit.suggestions.own_list import OwnList
from crawler.audit.suggestions.placing import Sections, words_of
from crawler.audit.suggestions.vectors import stems
from crawler.storage.database import Database

CANDIDATES = 500
# With fewer words than this in common with any section, one in a hundred was wanted.
LEAST_FIT = 0.09
# A list keeps to a language if this share of its entries do.
USUAL_SHARE = 0.7


class Suggestion(NamedTuple):
    """A repository that other lists carry, and our sections for it, the best first."""

    repo: str
    title: str
    description: str | None
    lists: list[str]
    sections: list[Section]


def suggest(
    db: Database,
    links: Sequence[WrittenLink],
    own_repo: str | None,
    hosts: Collection[str],
    limit: int,
) -> list[Suggestion]:
    own = OwnList(db, links, own_repo, hosts)
    elsewhere = own.not_ours(listings_of(db, own.sections))
    near = Neighbourhood(db, own.sections, elsewhere)
    closest = sorted(near.vouched - own.carried, key=lambda key: (-near.section_share[key], key))
    listings: dict[str, list[Listing]] = defaultdict(list)
    for each in elsewhere + own.not_ours(listings_of(db, closest[:CANDIDATES])):
        listings[each.key].append(each)
    facts = facts_of(db, {*closest[:CANDIDATES], *own.sections})
    keys = own.would_take(db, {key: listings[key] for key in closest[:CANDIDATES]}, facts)
    said = {key: words_of(each) for key, each in listings.items()}
    sections = Sections(own.entries, said, near)
    taste = _Taste(own, [facts[key] for key in own.sections if key in facts], map(said.get, keys))
    fits = {key: fit for key in keys if (fit := sections.best_fit(said[key])) >= LEAST_FIT}

    def score(key: str) -> float:
        """The weights were fitted to entries hidden from real lists."""
        return (
            0.9 * math.log(near.section_share[key])
            + 0.45 * math.log(near.list_share[key])
            + 2 * fits[key]
            + taste.score(key, said[key], facts.get(key))
        )

    return [
        _suggestion(listings[key], facts.get(key), sections.best_for(key, listings[key], said[key]))
        for key in sorted(fits, key=lambda key: -score(key))[:limit]
    ]


class _Taste:
    """What a list's entries have in common, as against the candidates."""

    def __init__(
        self, own: OwnList, facts: Sequence[Facts], others: Iterable[Iterable[str] | None]
    ) -> None:
        ours = [stems(link.title, link.description, *link.section[-2:]) for link, _ in own.entries]
        self._ours, self._theirs = _shares(ours), _shares([each or () for each in others])
        self._topic = stems(own.key.partition("/")[2]) - stems("awesome")
        self._owners = Counter(key.partition("/")[0] for key in own.sections)
        stars = [math.log1p(each.stars) for each in facts if each.stars is not None]
        self._stars = statistics.median(stars) if stars else 0
        languages = _shares([[each.language] for each in facts if each.language])
        self._language = next((k for k, share in languages.items() if share >= USUAL_SHARE), None)

    def score(self, key: str, said: Collection[str], facts: Facts | None) -> float:
        odds = ((self._ours[word] + 0.01) / (self._theirs[word] + 0.01) for word in said)
        score = 0.45 * math.log(max(odds, default=1))
        score += 0.55 * len(self._topic.intersection(said)) / max(len(self._topic), 1)
        score += 0.35 * math.log1p(self._owners[key.partition("/")[0]])
        if facts and facts.stars is not None:
            # Fewer stars than the list's usual count for much, and more for little.
            above = math.log1p(facts.stars) - self._stars
            score += above * (0.07 if above > 0 else 0.57)
        if facts and facts.language and self._language not in (None, facts.language):
            score -= 1.5
        return score


def _shares(groups: Sequence[Iterable[str]]) -> dict[str, float]:
    counts = Counter(each for group in groups for each in group)
    return defaultdict(float, {each: count / len(groups) for each, count in counts.items()})


def _suggestion(
    listings: list[Listing], facts: Facts | None, sections: list[Section]
) -> Suggestion:
    repo = facts.repo if facts else listings[0].spelling
    name = repo.partition("/")[2]
    titles = (each.title for each in listings if stems(each.title) == stems(name))
    described = sorted((each.description for each in listings if each.description), key=len)
    typical = described[len(described) // 2] if described else None
    return Suggestion(
        repo,
        title=next(titles, None) or name,
        description=facts.description if facts and facts.description else typical,
        lists=sorted({each.list_name for each in listings}),
        sections=sections,
    )

"""Finds in the catalog what a list could add: successors of its dead entries, and new entries.

A suggestion stands beside the list's entries in sections of other lists, and is about what one of
the list's own sections is about. `tests/benchmarks/suggestions.py` measures the rules.
"""

import math
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import orjson

from crawler.audit.findings import Finding, FindingKind, Report, WrittenLink
from crawler.audit.links import LINE_END, ListPage
from crawler.audit.verdicts import STALE_YEARS, idle_years
from crawler.catalog.renames import RESOLVED_LINKS, all_keys, current_keys
from crawler.search.names import find_key
from crawler.search.profiles import Profile, read_listings, read_profiles
from crawler.search.similar import similar_to
from crawler.search.text import stem, words
from crawler.storage.database import Database
from crawler.text import clean
from crawler.urls import link_key
from crawler.urls.github import GITHUB, is_named_like_a_list, repo_name

MOST_SUCCESSORS = 3
MOST_SUGGESTIONS = 10
MOST_LISTS = 60
MOST_CANDIDATES = 500
# With fewer words than this in common with any section, one in a hundred was wanted.
LEAST_FIT = 0.09
# A list keeps to a language if this share of its entries do.
USUAL_SHARE = 0.7

_ENTRIES = f"""
    SELECT l.current_key, l.source_id, l.section, {{columns}}
    FROM {RESOLVED_LINKS} l
    JOIN list_weights w ON w.id = l.source_id JOIN repos s ON s.id = l.source_id
    WHERE l.kind = 'entry' AND l.removed_at IS NULL AND l.target_key IS NOT NULL
        AND l.{{by}} IN ({{{{}}}})
    ORDER BY l.id
"""
_LISTINGS = _ENTRIES.format(
    columns="s.repo, w.family, l.current_name, l.title, l.description",
    by="target_key",
)
_SECTIONS = _ENTRIES.format(columns="w.family", by="source_id")
_FACTS = """
    SELECT key, repo, description, homepage, stars, language, archived, pushed_at, is_list
    FROM repos WHERE key IN ({})
"""
_EVER_LINKED = """
    SELECT l.target_key FROM links l JOIN repos r ON r.id = l.source_id
    WHERE r.key = ? AND l.target_key IS NOT NULL
"""
_GONE = "SELECT key FROM visits WHERE outcome = 'gone' AND key IN ({})"

Section = tuple[str, ...]
Vector = dict[str, float]


class Suggestion(NamedTuple):
    """A repository that other lists carry, and our sections for it, the best first."""

    repo: str
    title: str
    description: str | None
    lists: list[str]
    sections: list[Section]


class _Listing(NamedTuple):
    """A repository's entry in one list."""

    key: str
    list_id: int
    section_json: str
    list_name: str
    family: str
    spelling: str
    title: str | None
    description: str | None


class _Facts(NamedTuple):
    """What a fetched repository says of itself."""

    repo: str
    description: str | None
    homepage: str | None
    stars: int | None
    language: str | None
    archived: int
    pushed_at: str | None
    is_list: int


def add_successors(db: Database, report: Report, links: Iterable[WrittenLink]) -> None:
    """Name living projects for each entry that is gone or archived."""
    dead = [each for each in report.findings if each.is_dead_project and each.link.is_entry]
    keys = {finding: find_key(db, finding.link.href) for finding in dead}
    carried = {(repo_name(link.href) or "").lower() for link in links}
    for finding, key in keys.items():
        if key:
            # The catalog may not know yet what this run found.
            names = _successors(db, key, finding, dead=keys.values())
            # Those that could take its place come before those that the list already has.
            names.sort(key=lambda name: name.lower() in carried)
            finding.successors = names[:MOST_SUCCESSORS]


def _successors(db: Database, key: str, finding: Finding, dead: Collection[object]) -> list[str]:
    listings = read_listings(db, [key]).get(key, [])
    # What is gone has no profile, but the lists still describe it.
    unranked = Profile(key, key, finding.link.description, listings=listings)
    profile = next(iter(read_profiles(db, [key])), unranked)
    rows = similar_to(db, profile, finding.link.title or "", limit=10)
    # Only a repository that was fetched is known to be alive.
    names = {row["repo"].lower(): row["repo"] for row in rows if row["repo"] and row["fetched"]}
    sections = {(each.source_key, each.section_json) for each in listings if each.is_entry}
    theirs = read_listings(db, names)
    return [
        name
        for other, name in names.items()
        if other not in dead
        and any((each.source_key, each.section_json) in sections for each in theirs.get(other, ()))
    ]


def add_suggestions(
    db: Database,
    report: Report,
    links: Sequence[WrittenLink],
    own_repo: str,
    hosts: Collection[str],
    pages: Sequence[ListPage] = (),
) -> None:
    """Add suggestions. Where `pages` have their Markdown, each is written as its neighbours are."""
    texts = {page.links[0].file: page.text for page in pages if page.links}
    last_entries = {link.section: link for link in links if link.is_entry}
    for found in suggest(db, links, own_repo, hosts, MOST_SUGGESTIONS):
        above = last_entries[found.sections[0]]
        url = f"{GITHUB}/{found.repo}"
        link = WrittenLink(
            url,
            title=found.description,
            section=above.section,
            page=above.page,
            file=above.file,
            line=above.line,
        )
        paste = paste_line(found.title, url, found.description, above, texts.get(above.file))
        detail = f"on {', '.join(found.lists)}"
        report.findings.append(
            Finding(FindingKind.SUGGESTION, link, detail, repo=found.repo, paste=paste)
        )


def suggest(
    db: Database, links: Sequence[WrittenLink], own_repo: str, hosts: Collection[str], limit: int
) -> list[Suggestion]:
    """Return the repositories that the list of these links is likeliest to take."""
    own = _OwnList(db, links, own_repo, hosts)
    listings = own.listings_elsewhere(db, own.sections)
    near = _Neighbours(db, own.sections, listings)
    candidates = sorted(near.beside - own.carried, key=lambda key: (-near.section_share[key], key))
    candidates = candidates[:MOST_CANDIDATES]
    listings |= own.listings_elsewhere(db, candidates)
    facts = {key: _Facts(*rest) for key, *rest in db.rows_in(_FACTS, {*candidates, *own.sections})}
    keys = own.would_take(db, candidates, facts)
    said = {key: _words_of(each) for key, each in listings.items()}
    sections = _Sections(own.entries, said, near)
    taste = _Taste(own, [facts[key] for key in own.sections if key in facts], map(said.get, keys))
    fits = {key: fit for key in keys if (fit := sections.best_fit(said[key])) >= LEAST_FIT}

    def score(key: str) -> float:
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


def _suggestion(
    listings: list[_Listing], facts: _Facts | None, sections: list[Section]
) -> Suggestion:
    repo = facts.repo if facts else listings[0].spelling
    name = repo.partition("/")[2]
    titles = (each.title for each in listings if _stems(each.title) == _stems(name))
    described = sorted((each.description for each in listings if each.description), key=len)
    typical = described[len(described) // 2] if described else None
    return Suggestion(
        repo,
        title=next(titles, None) or name,
        description=facts.description if facts and facts.description else typical,
        lists=sorted({each.list_name for each in listings}),
        sections=sections,
    )


class _OwnList:
    """The list that suggestions are for. Its repositories go by their current keys."""

    def __init__(
        self, db: Database, links: Sequence[WrittenLink], repo: str, hosts: Collection[str]
    ) -> None:
        written = {link: (repo_name(link.href, hosts) or "").lower() for link in links}
        # What it once had, its maintainer has turned down.
        once_had = [key for (key,) in db.rows(_EVER_LINKED, repo.lower())]
        current = current_keys(db, {repo.lower(), *written.values(), *once_had})
        self.key = current[repo.lower()]
        self.carried = set(current.values())
        # Each entry's key, which is empty if it is no repository.
        self.entries = {link: current[key] for link, key in written.items() if link.is_entry}
        self.sections: dict[str, set[Section]] = defaultdict(set)
        for link, key in self.entries.items():
            if key:
                self.sections[key].add(link.section)
        forks = db.rows("SELECT key FROM repos WHERE is_list = 1 AND lower(fork_of) = ?", self.key)
        self._copies = {self.key, *(key for (key,) in forks)}

    def listings_elsewhere(self, db: Database, keys: Collection[str]) -> dict[str, list[_Listing]]:
        listings = defaultdict(list)
        for listing in map(_Listing._make, db.rows_in(_LISTINGS, sorted(all_keys(db, keys)))):
            if listing.list_name.lower() not in self._copies:
                listings[listing.key].append(listing)
        return listings

    def would_take(
        self, db: Database, candidates: Sequence[str], facts: Mapping[str, _Facts]
    ) -> list[str]:
        """Leave out the dead, what the list has by its own site, and lists if it has none."""
        gone = {key for (key,) in db.rows_in(_GONE, candidates)}
        by_site = [link for link, key in self.entries.items() if not key]
        sites = {link_key(link.href) for link in by_site} - {None}
        titles = {link.title.lower() for link in by_site if link.title}

        def is_list(key: str) -> bool:
            return is_named_like_a_list(key) or (key in facts and bool(facts[key].is_list))

        kinds = set(map(is_list, self.sections))

        def would_take(key: str) -> bool:
            known = facts.get(key)
            if known and (known.archived or idle_years(known.pushed_at) >= STALE_YEARS):
                return False
            if known and link_key(known.homepage or "") in sites:
                return False
            return is_list(key) in kinds and key.partition("/")[2] not in titles

        return [key for key in candidates if key not in gone and would_take(key)]


class _Neighbours:
    """The lists that overlap ours. `ours` has the sections that each of our keys stands in."""

    def __init__(
        self,
        db: Database,
        ours: Mapping[str, Collection[Section]],
        listings: Mapping[str, list[_Listing]],
    ) -> None:
        # For each key that is not ours: the sum, over its lists, of the share of the list that
        # is ours, and of the share of its section that is.
        self.list_share: dict[str, float] = defaultdict(float)
        self.section_share: dict[str, float] = defaultdict(float)
        # The keys that stand beside one of ours, in a list that shares more than that one.
        self.beside: set[str] = set()
        # How much each of their sections is like each of ours.
        self.likeness: dict[tuple[int, str], dict[Section, float]] = {}
        self._ours = ours
        self._sizes = Counter(section for sections in ours.values() for section in sections)

        shared: Counter[int] = Counter()
        for each in listings.values():
            shared.update({listing.list_id for listing in each})
        closest = sorted(shared, key=lambda list_id: (-shared[list_id], list_id))[:MOST_LISTS]
        sections: dict[int, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        families = {}
        for key, list_id, section_json, family in db.rows_in(_SECTIONS, closest):
            sections[list_id][section_json].add(key)
            families[list_id] = family
        # A list and its copies are one opinion.
        closest_of_family = {families[list_id]: list_id for list_id in reversed(closest)}
        for list_id in closest_of_family.values():
            self._add_list(list_id, sections[list_id], shared[list_id])

    def _add_list(self, list_id: int, sections: Mapping[str, set[str]], shared: int) -> None:
        # What is added below a count keeps one shared project from being proof.
        list_share = shared / (len(set().union(*sections.values())) + 10)
        best: dict[str, float] = {}
        for name, members in sections.items():
            common = members & self._ours.keys()
            if common and shared > 1:
                self.beside |= members - common
            share = (len(common) + 3 * list_share) / (len(members) + 3)
            best |= {key: max(share, best.get(key, 0)) for key in members - common}
            together = Counter(section for key in common for section in self._ours[key])
            self.likeness[list_id, name] = {
                section: count / math.sqrt(len(members) * self._sizes[section])
                for section, count in together.items()
            }
        for key, share in best.items():
            self.list_share[key] += list_share
            self.section_share[key] += share


class _Taste:
    """What a list's entries have in common, as against the candidates."""

    def __init__(
        self, own: _OwnList, facts: Sequence[_Facts], others: Iterable[Iterable[str] | None]
    ) -> None:
        ours = [_stems(link.title, link.description, *link.section[-2:]) for link in own.entries]
        self._ours = _shares(ours)
        self._theirs = _shares([each or () for each in others])
        self._topic = _stems(own.key.partition("/")[2]) - _stems("awesome")
        self._owners = Counter(key.partition("/")[0] for key in own.sections)
        stars = [math.log1p(each.stars) for each in facts if each.stars is not None]
        self._stars = statistics.median(stars) if stars else 0
        languages = _shares([[each.language] for each in facts if each.language])
        self._language = next((k for k, share in languages.items() if share >= USUAL_SHARE), None)

    def score(self, key: str, said: Collection[str], facts: _Facts | None) -> float:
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


class _Sections:
    """Our sections, each known by its own words and by what other lists say of its entries."""

    def __init__(
        self,
        entries: Mapping[WrittenLink, str],
        said_elsewhere: Mapping[str, Counter[str]],
        neighbours: _Neighbours,
    ) -> None:
        self._neighbours = neighbours
        self._sizes = Counter(link.section for link in entries)
        self._owners: dict[str, set[Section]] = defaultdict(set)
        counts: dict[Section, Counter[str]] = defaultdict(Counter)
        for link, key in entries.items():
            said = _stems(link.title, link.description, *link.section[-2:])
            counts[link.section].update(said.union(said_elsewhere.get(key, ())))
            if key:
                self._owners[key.partition("/")[0]].add(link.section)
        self._sections_by_word = Counter(word for each in counts.values() for word in each)
        self._vectors = {name: self._vector(each) for name, each in counts.items()}
        self._headings = {name: self._vector(Counter(_stems(*name[-1:]))) for name in counts}

    def best_fit(self, said: Counter[str]) -> float:
        vector = self._vector(said)
        return max(_cosine(vector, section) for section in self._vectors.values())

    def best_for(self, key: str, listings: Sequence[_Listing], said: Counter[str]) -> list[Section]:
        vector = self._vector(said)
        likeness: dict[Section, float] = defaultdict(float)
        for each in listings:
            like = self._neighbours.likeness.get((each.list_id, each.section_json), {})
            for section, value in like.items():
                likeness[section] += value
        same_owner = self._owners.get(key.partition("/")[0], ())
        scores = {
            section: 25 * _cosine(vector, self._vectors[section])
            + 5.3 * _cosine(vector, self._headings[section])
            + 4.6 * math.sqrt(likeness[section])
            + 1.2 * (section in same_owner)
            + 0.7 * math.log(size)
            for section, size in self._sizes.items()
        }
        return sorted(scores, key=lambda section: -scores[section])

    def _vector(self, counts: Mapping[str, int]) -> Vector:
        """Return a vector of length 1, in which a word weighs more the fewer sections have it."""
        weights = {}
        for word, count in counts.items():
            rarity = (len(self._sizes) + 2) / (self._sections_by_word[word] + 1)
            weights[word] = math.sqrt(count) * math.log(rarity)
        length = math.hypot(*weights.values()) or 1
        return {word: weight / length for word, weight in weights.items()}


def _cosine(one: Vector, other: Vector) -> float:
    return sum(one[word] * other[word] for word in one.keys() & other.keys())


def _words_of(listings: Iterable[_Listing]) -> Counter[str]:
    """Count in how many entries each word is said of a repository, or heads it."""
    counts: Counter[str] = Counter()
    for each in listings:
        headings = orjson.loads(each.section_json)[-2:]
        counts.update(_stems(each.key.partition("/")[2], each.title, each.description, *headings))
    return counts


def _stems(*texts: str | None) -> set[str]:
    return set(map(stem, words(" ".join(filter(None, texts)))))


# The line to paste

_BULLET = re.compile(
    r"(?P<start>\s*(?:[-*+]|\d+\.)\s+)(?P<bold>[*_]*)\[[^\]]*\]\(\S+?\)(?P=bold)"
    r"(?P<separator>\s*(?:[-–—:：]+\s*))?"
)
_MARKUP = re.compile(r"[\\`*\[\]<>|~]|&(?=#?\w+;)|(?<!\w)_|_(?!\w)")


def paste_line(
    title: str, url: str, description: str | None, above: WrittenLink, text: str | None
) -> str:
    """Write an entry with the bullet, separator and full stop of `above`, whose file is `text`."""
    model = LINE_END.split(text)[above.line - 1] if text and above.line else ""
    link = f"[{_escaped(title)}]({url})"
    blurb = _escaped(description or "").removesuffix(".")
    if blurb[-1:].isalnum() and (above.description or ".").endswith("."):
        blurb += "."
    if model.lstrip().startswith("|"):
        return _table_row(model, above, link, blurb)
    style = _BULLET.match(model)
    line = f"{style['start']}{style['bold']}{link}{style['bold']}" if style else f"- {link}"
    separator = (style and style["separator"]) or " - "
    return f"{line}{separator}{blurb}" if blurb else line


def _table_row(model: str, above: WrittenLink, link: str, blurb: str) -> str:
    """Write a row that has the link and the blurb in the columns where `model` has its own."""
    cells = re.split(r"(?<!\\)\|", model.strip().strip("|"))

    def column_of(content: str) -> int:
        return next((number for number, cell in enumerate(cells) if content in cell), 0)

    row = [""] * len(cells)
    row[column_of((above.description or "")[:20])] = blurb
    row[column_of(above.url)] = link
    return f"| {' | '.join(row)} |"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", clean(text))

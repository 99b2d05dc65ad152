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

from crawler.audit.findings import Finding, FindingKind, Report, WrittenLink
from crawler.audit.links import LINE_END, ListPage
from crawler.audit.verdicts import STALE_YEARS, idle_years
from crawler.catalog.renames import current_key, current_keys, new_names
from crawler.search.filters import Condition
from crawler.search.names import find_key
from crawler.search.profiles import Listing, gone_keys, read_listings, summaries
from crawler.search.query import subject_stems
from crawler.search.sites import LIVE_ENTRIES
from crawler.search.successors import read_if_dead, successors
from crawler.search.text import label_words, squashed, stem
from crawler.search.weights import are_copies
from crawler.storage.database import Database
from crawler.text import clean
from crawler.urls import LINK_PREFIX, link_key
from crawler.urls.github import GITHUB, is_named_like_a_list, repo_name

MOST_SUCCESSORS = 3
MOST_SUGGESTIONS = 10
MOST_LISTS = 60
MOST_CANDIDATES = 300
# Below this score, hardly any suggestion was one that a list had chosen.
LEAST_SCORE = 0.04
# A suggestion's section must be this far ahead of the next best, or it is often the wrong one.
LEAST_LEAD = 0.03

_SECTIONS = f"""
    SELECT w.key, w.family, l.section, l.key
    FROM list_weights w JOIN {LIVE_ENTRIES} l ON l.source_id = w.id
    WHERE w.key IN ({{}}) AND l.key IS NOT NULL
"""
_FACTS = """
    SELECT key, repo, description, homepage, stars, language, archived, pushed_at, is_list, fork_of
    FROM repos WHERE key IN ({})
"""
_EVER_LINKED = """
    SELECT l.target_key FROM links l JOIN repos r ON r.id = l.source_id
    WHERE r.key = ? AND l.target_key IS NOT NULL
"""
_LIVING: Condition = ("coalesce(r.archived, 0) = 0 AND d.kind <> 'link'", [])
_SITE_KEYS = "SELECT site, key FROM link_keys WHERE site IN ({})"

Section = tuple[str, ...]
Vector = dict[str, float]


class Suggestion(NamedTuple):
    """A repository that other lists carry, and our section for it."""

    repo: str
    title: str
    description: str | None
    lists: list[str]
    section: Section


class _Facts(NamedTuple):
    """What a repository says of itself. Nothing is known of one that has not been fetched."""

    repo: str | None = None
    description: str | None = None
    homepage: str | None = None
    stars: int | None = None
    language: str | None = None
    archived: int = 0
    pushed_at: str | None = None
    is_list: int = 0
    fork_of: str | None = None


class _Project(NamedTuple):
    """One of our entries or a candidate, with all that other lists and it itself say of it."""

    key: str
    facts: _Facts
    listings: list[Listing]

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def is_list(self) -> bool:
        return is_named_like_a_list(self.key) or bool(self.facts.is_list)

    def word_counts(self) -> Counter[str]:
        """Count in how many entries each word is said of it, or heads it."""
        counts: Counter[str] = Counter()
        for each in self.listings:
            counts.update(_stems(self.name, each.title, each.description, *each.section[-2:]))
        return counts

    def is_about(self, subject: set[str]) -> bool:
        """Return whether it, or a list that has it, uses a word of the subject."""
        lists = (each.source_key.partition("/")[2] for each in self.listings)
        said = _stems(self.facts.description, self.facts.language, *lists)
        return not subject.isdisjoint(said.union(self.word_counts()))


def add_successors(db: Database, report: Report, links: Iterable[WrittenLink]) -> None:
    """Name living projects for each entry that is gone or archived."""
    dead = [each for each in report.findings if each.is_dead_project and each.link.is_entry]
    keys = {finding: find_key(db, finding.link.href) for finding in dead}
    carried = {(repo_name(link.href) or "").lower() for link in links}
    for finding, key in keys.items():
        profile = key and read_if_dead(db, key, is_known_dead=True)
        if not profile:
            continue
        # The catalog may not know yet what else this run found dead.
        living = [each for each in successors(db, profile, _LIVING) if each not in keys.values()]
        # Those that could take its place come before those that the list already has.
        best = sorted(living[: 2 * MOST_SUCCESSORS], key=lambda each: each in carried)
        rows = summaries(db, best[:MOST_SUCCESSORS])
        finding.successors = [row["repo"] for row in rows.values()]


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
        above = last_entries[found.section]
        url = f"{GITHUB}/{found.repo}"
        link = WrittenLink(
            url,
            title=found.description,
            section=above.section,
            page=above.page,
            file=above.file,
            line=above.text_line,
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
    neighbours = _Neighbours(db, own)
    shares = neighbours.shares
    keys = sorted(shares.keys() - own.carried, key=lambda key: (-shares[key], key))
    keys = [key for key in keys if not key.startswith(LINK_PREFIX)][:MOST_CANDIDATES]
    sections = _Sections(own, neighbours)
    scored = []
    for project in _read_projects(db, set(keys) - gone_keys(db, keys), own.key).values():
        if not own.would_take(project):
            continue
        section, fit = sections.place(project)
        score = shares[project.key] * fit * own.star_factor(project)
        if section is not None and score >= LEAST_SCORE:
            scored.append((-score, project.key, project, section))
    return [_suggestion(db, project, section) for _, _, project, section in sorted(scored)[:limit]]


def _suggestion(db: Database, project: _Project, section: Section) -> Suggestion:
    listings = project.listings
    spellings = (each.target for each in listings if (each.target or "").lower() == project.key)
    renamed = new_names(db, [project.key]).get(project.key)
    repo = project.facts.repo or renamed or next(spellings, None) or project.key
    name = repo.partition("/")[2]
    titles = (each.title for each in listings if _stems(each.title) == _stems(name))
    blurbs = sorted((each.description for each in listings if each.description), key=len)
    return Suggestion(
        repo,
        title=next(titles, None) or name,
        description=project.facts.description or (blurbs[len(blurbs) // 2] if blurbs else None),
        lists=sorted({each.source for each in listings}),
        section=section,
    )


def _read_projects(db: Database, keys: Collection[str], own_key: str) -> dict[str, _Project]:
    facts = {key: _Facts(*rest) for key, *rest in db.rows_in(_FACTS, keys)}
    listings = read_listings(db, keys)
    projects = {}
    for key in keys:
        elsewhere = (each for each in listings.get(key, ()) if each.source_key != own_key)
        recommendations = [each for each in elsewhere if each.is_recommendation]
        projects[key] = _Project(key, facts.get(key, _Facts()), recommendations)
    return projects


class _OwnList:
    """The list that suggestions are for: what it has, and what its entries have in common."""

    def __init__(
        self, db: Database, links: Sequence[WrittenLink], repo: str, hosts: Collection[str]
    ) -> None:
        self.key = current_key(db, repo.lower())
        keys = _keys_of(db, links, hosts)
        self.entries = {link: key for link, key in keys.items() if link.is_entry}
        self.section_sizes = Counter(link.section for link in self.entries)
        self.projects = _read_projects(db, set(self.entries.values()), self.key)
        # What it once had, its maintainer has turned down.
        once_had = current_keys(db, [key for (key,) in db.rows(_EVER_LINKED, self.key)])
        self.carried = {self.key, *keys.values(), *once_had.values()}

        # An entry may link to a project's site, its package or a former address.
        self._sites = {link_key(link.href) for link in links} - {None}
        self._names: set[str] = set()
        for link, key in self.entries.items():
            host, *path = key.removeprefix(LINK_PREFIX).split("/")
            self._names.update(map(squashed, [link.title or "", *path[-1:]]))
            if key.startswith(LINK_PREFIX):
                self._names.add(squashed(host.partition(".")[0]))
        self._names.discard("")

        projects = self.projects.values()
        self._is_of_lists = 2 * sum(project.is_list for project in projects) > len(projects)
        stars = [each.facts.stars for each in projects if each.facts.stars is not None]
        self._usual_stars = statistics.median(stars) if stars else 0
        self._languages = Counter(each.facts.language for each in projects if each.facts.language)
        # The words of the list's name, if others often use them of its entries.
        self._subject = subject_stems(self.key.partition("/")[2]) - _stems("awesome")
        known = [project for project in projects if project.listings]
        if 3 * sum(project.is_about(self._subject) for project in known) <= len(known):
            self._subject = set()

    def would_take(self, project: _Project) -> bool:
        """Return whether a project is alive, is of the list's kind, and is not in it already."""
        facts = project.facts
        if not project.listings or facts.archived or idle_years(facts.pushed_at) >= STALE_YEARS:
            return False
        names = [project.name, *(each.title or "" for each in project.listings)]
        if not self._names.isdisjoint(map(squashed, names)):
            return False
        if link_key(facts.homepage or "") in self._sites:
            return False
        if (facts.fork_of or "/").lower() in self.carried:
            return False
        if self._subject and not project.is_about(self._subject):
            return False
        return project.is_list == self._is_of_lists and not self._is_foreign(facts.language)

    def star_factor(self, project: _Project) -> float:
        """Return 1, or less for a project that has fewer stars than is usual in the list."""
        if project.facts.stars is None:
            return 1
        return min(math.sqrt((project.facts.stars + 1) / (self._usual_stars + 1)), 1)

    def _is_foreign(self, language: str | None) -> bool:
        """Return whether most of the entries share a language, and under a tenth have this one."""
        total = self._languages.total()
        has_own_language = 2 * max(self._languages.values(), default=0) > total
        return bool(language and has_own_language and 10 * self._languages[language] < total)


def _keys_of(
    db: Database, links: Sequence[WrittenLink], hosts: Collection[str]
) -> dict[WrittenLink, str]:
    """Return the catalog's key for each link. A project's own site has the project's."""
    written = {}
    for link in links:
        if key := (repo_name(link.href, hosts) or "").lower() or link_key(link.href):
            written[link] = key
    keys = set(written.values())
    current = current_keys(db, keys) | dict(db.rows_in(_SITE_KEYS, keys))
    return {link: current[key] for link, key in written.items()}


class _Neighbours:
    """The sections of other lists that hold some of our entries."""

    def __init__(self, db: Database, own: _OwnList) -> None:
        # For each key beside one of ours: the sum, over its lists, of our share of its section.
        self.shares: dict[str, float] = defaultdict(float)
        # How much each of their sections, by list and heading, is like each of ours.
        self.likeness: dict[tuple[str, str], dict[Section, float]] = {}
        self._sizes = own.section_sizes
        self._ours: dict[str, set[Section]] = defaultdict(set)
        for link, key in own.entries.items():
            self._ours[key].add(link.section)

        shared: Counter[str] = Counter()
        for project in own.projects.values():
            shared.update({listing.source_key for listing in project.listings})
        # One shared entry can be chance.
        closest = [name for name in sorted(shared) if shared[name] > 1]
        closest = sorted(closest, key=lambda name: -shared[name])[:MOST_LISTS]
        lists: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        families = {}
        for name, family, section_json, key in db.rows_in(_SECTIONS, closest):
            lists[name][section_json].add(key)
            families[name] = family
        # A list and its copies are one opinion, that of the closest.
        for name in {families[name]: name for name in reversed(closest)}.values():
            self._add_list(name, lists[name], shared[name])

    def _add_list(self, name: str, sections: Mapping[str, set[str]], shared: int) -> None:
        keys = set().union(*sections.values())
        if are_copies(keys, set(self._ours)):
            return
        best: dict[str, float] = defaultdict(float)
        for section_json, members in sections.items():
            common = members & self._ours.keys()
            if not common:
                continue
            # Three more entries, as like ours as the whole list is, steady a small section.
            share = (len(common) + 3 * shared / len(keys)) / (len(members) + 3)
            for key in members - common:
                best[key] = max(share, best[key])
            together = Counter(section for key in common for section in self._ours[key])
            self.likeness[name, section_json] = {
                section: count / math.sqrt(len(members) * self._sizes[section])
                for section, count in together.items()
            }
        for key, share in best.items():
            self.shares[key] += share


class _Sections:
    """Our sections, each known by its own words and by what other lists say of its entries."""

    def __init__(self, own: _OwnList, neighbours: _Neighbours) -> None:
        self._neighbours = neighbours
        self._sizes = own.section_sizes
        counts: dict[Section, Counter[str]] = defaultdict(Counter)
        for link, key in own.entries.items():
            said = _stems(link.title, link.description, *link.section[-2:])
            counts[link.section].update(said.union(own.projects[key].word_counts()))
        self._sections_by_word = Counter(word for each in counts.values() for word in each)
        self._vectors = {name: self._vector(each) for name, each in counts.items()}
        self._headings = {name: self._vector(Counter(_stems(*name[-1:]))) for name in counts}

    def place(self, project: _Project) -> tuple[Section | None, float]:
        """Return a project's section, or None if that is in doubt, and how well its words fit."""
        vector = self._vector(project.word_counts())
        likeness: dict[Section, float] = defaultdict(float)
        for each in project.listings:
            like = self._neighbours.likeness.get((each.source_key, each.section_json), {})
            for section, value in like.items():
                likeness[section] += value
        fits = {section: _cosine(vector, each) for section, each in self._vectors.items()}
        scores = {}
        for section, fit in fits.items():
            other_signs = _cosine(vector, self._headings[section]) + math.sqrt(likeness[section])
            scores[section] = fit + 0.2 * other_signs + 0.03 * math.log(self._sizes[section])
        best, *others = sorted(scores, key=lambda section: -scores[section])
        lead = scores[best] - (scores[others[0]] if others else 0)
        # Some list must have filed it beside an entry of that section.
        is_sure = lead >= LEAST_LEAD and likeness[best] > 0
        return best if is_sure else None, fits[best]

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


def _stems(*texts: str | None) -> set[str]:
    return set(map(stem, label_words(" ".join(filter(None, texts)))))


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
    model = LINE_END.split(text)[above.text_line - 1] if text and above.text_line else ""
    link = f"[{_escaped(title)}]({url})"
    # The line has its own title and separator.
    opening = rf"\A(?:[\W_]|:\w+:)*?(?:{re.escape(title)})?\s*[-–—:：]+(?:\s+|\Z)"
    blurb = re.sub(opening, "", clean(description or ""), flags=re.IGNORECASE)
    blurb = _escaped(blurb.lstrip("-–— ")).removesuffix(".")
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

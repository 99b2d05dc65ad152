"""Answers for a project that is dead: which lists dropped it, and what could take its place.

A dead project often has one old entry and nothing else, which is too little for `similar`. So its
successors are sought in the lists that had it, by its section and by its words.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

import orjson

from crawler.catalog.renames import all_keys, current_keys
from crawler.search import index
from crawler.search.fields import Relevance, read_fields, subject_of
from crawler.search.filters import ON_LISTS, RANKED, UNINDEXED_KIND, Condition, all_of
from crawler.search.names import like_literal
from crawler.search.novelty import IDLE_DAYS
from crawler.search.profiles import Listing, Profile, ResultRow, read_listings, read_profiles
from crawler.search.query import FILLERS, VAGUE, Term
from crawler.search.score import star_points
from crawler.search.sites import LIVE_ENTRIES, points_inside
from crawler.search.text import name_words, squashed, stem, words
from crawler.storage.database import Database, marks
from crawler.text.times import DAY, iso
from crawler.urls import LINK_PREFIX
from crawler.urls.github import repo_name

REMOVALS = """
    SELECT e.at, e.note, coalesce(r.repo, e.list), e.section, e.title, e.description, e.repo, e.url
    FROM events e LEFT JOIN repos r ON r.id = e.list_id
    WHERE e.change = 'removed' AND e.is_news = 1 AND e.key IN ({}) ORDER BY e.at DESC, e.id
"""
ENTRIES = f"SELECT e.key, e.section FROM {LIVE_ENTRIES} e WHERE e.source_id = ?"
MOST_LISTS = 5
# Of the commonest words said of it, so many are weighed, and the best few are searched for.
WORDS_WEIGHED = 20
KEYWORDS = 5
CANDIDATES = 100
# For each of `Fields`. All that a list carries has its subject, so that says little.
FIELD_WORTH = (1.0, 1.0, 0.6, 0.2)
# A larger section has no one subject, and reading it would be slow.
LARGEST_SECTION = 150
# What stands under one of these headings has nothing in common.
CATCH_ALLS = frozenset(words("misc miscellaneous other others uncategorized utilities various"))
# What being named as its next version adds to a fit, of which the words give up to 1.
NEXT_VERSION_WORTH = 0.5
# What is on none of its lists is most likely for another language or platform.
OTHER_LIST_SHARE = 0.5
FIT_POWER = 1.2
# As a share of the best fit.
LEAST_FIT = 0.25
IDLE_SHARE = 0.85


class Drop(NamedTuple):
    """A list's removal of a thing, with the entry as it last stood."""

    at: str
    # The commit's subject.
    note: str | None
    entry: Listing


def dropped_from(db: Database, key: str) -> list[ResultRow]:
    """Return a row for each list that dropped a thing and has not taken it back, newest first."""
    return [
        {
            "repo": entry.source,
            "at": at,
            "note": note,
            "section": entry.section,
            "title": entry.title,
            "description": entry.description,
        }
        for at, note, entry in _read_drops(db, key, read_listings(db, [key]).get(key, []))
    ]


def find_dropped(db: Database, name: str) -> str | None:
    """Return the key of what a list last dropped with this title or repository name."""
    query = """
        SELECT key FROM news
        WHERE change = 'removed' AND (lower(title) = ? OR key LIKE ? ESCAPE '!')
        ORDER BY at DESC, key LIMIT 1
    """
    name = name.strip().lower()
    key: str | None = db.value(query, name, f"_%/{like_literal(name)}")
    return key


def read_if_dead(db: Database, key: str, *, is_known_dead: bool = False) -> Profile | None:
    """Return a thing's profile, with the entries that it has lost, if it needs a successor.

    It does if it is gone or archived, or if lists dropped it and none recommends it now.
    """
    living = next(iter(read_profiles(db, [key])), None)
    listings = living.listings if living else read_listings(db, [key]).get(key, [])
    drops = _read_drops(db, key, listings)
    is_forgotten = bool(drops) and not any(each.is_recommendation for each in listings)
    if living and not (living.archived or is_forgotten or is_known_dead):
        return None
    entries = [each for each in listings if each.is_entry] + [drop.entry for drop in drops]
    if living:
        living.listings = entries
        return living
    if not entries:
        return None
    stored = db.row("SELECT repo, description FROM repos WHERE key = ?", key)
    name, description = stored or (entries[0].target or entries[0].url, None)
    kind = "link" if key.startswith(LINK_PREFIX) else "project"
    return Profile(key, name, description, kind=kind, listings=entries)


def successors(db: Database, dead: Profile, condition: Condition) -> dict[str, float]:
    """Find what could replace a dead thing, best first, each with its merit."""
    condition = all_of(condition, of_like_kind(is_list=dead.kind == "list"))
    query = "SELECT key, id FROM repos WHERE key IN ({})"
    list_ids: dict[str, int] = dict(db.rows_in(query, [x.source_key for x in dead.listings]))
    entries: dict[int, Listing] = {}
    for each in dead.listings:
        if each.source_key in list_ids and len(entries) < MOST_LISTS:
            entries.setdefault(list_ids[each.source_key], each)

    on_its_lists, fits = _neighbours(db, entries)
    for key in _next_versions(db, dead):
        on_its_lists.add(key)
        fits[key] += NEXT_VERSION_WORTH
    if keywords := _keywords(db, dead, entries.values()):
        terms = [Term(word, frozenset([word]), frozenset([word])) for word in keywords]
        found = index.best_matches(db, index.LABELS, terms, condition, CANDIDATES)
        if entries:
            listed = all_of(condition, (ON_LISTS.format(marks(entries)), list(entries)))
            found |= index.best_matches(db, index.LABELS, terms, listed, CANDIDATES)
        relevance = Relevance(terms, list(keywords.values()), FIELD_WORTH)
        for key, fields in read_fields(db, {*fits, *found}).items():
            fits[key] += relevance.of(fields)
    for key in fits.keys() - on_its_lists:
        fits[key] *= OTHER_LIST_SHARE
    fits.pop(dead.key, None)
    return _merits(db, fits, condition)


def of_like_kind(*, is_list: bool) -> Condition:
    """Lists are like lists, and projects and links are like each other."""
    kinds = "= 'list'" if is_list else "IN ('project', 'link')"
    return f"{UNINDEXED_KIND} {kinds}", []


def closeness_in(sections: Iterable[Collection[str]], listings: int) -> dict[str, float]:
    """How closely the keys of a thing's sections stand to it. A small section says more."""
    closeness: dict[str, float] = defaultdict(float)
    for members in sections:
        if len(members) <= LARGEST_SECTION:
            for key in members:
                closeness[key] += 1 / math.sqrt((len(members) + 2) * listings)
    return closeness


def _read_drops(db: Database, key: str, listings: Collection[Listing]) -> list[Drop]:
    """Return each list's last removal of a thing, unless that list is among `listings`."""
    drops: dict[str, Drop] = {}
    carrying = {each.source for each in listings if each.is_entry}
    removals = db.rows_in(REMOVALS, all_keys(db, [key]))
    for at, note, name, section, title, description, target, url in removals:
        # An entry for a file or a folder says nothing of the whole repository.
        if name in carrying or name in drops or (target and points_inside(url, title)):
            continue
        entry = Listing(
            source=name,
            source_key=name.lower(),
            kind="entry",
            target=target,
            url=url,
            title=title,
            description=description,
            section_json=section or "[]",
            family=name.lower(),
            size=None,
            of_lists=None,
            page="",
            position=0,
        )
        drops[name] = Drop(at, note or None, entry)
    return list(drops.values())


def _neighbours(db: Database, entries: dict[int, Listing]) -> tuple[set[str], dict[str, float]]:
    """Return all that the entries' lists have now, and how closely each shares their sections."""
    on_lists = set()
    its_sections = []
    for list_id, entry in entries.items():
        sections = defaultdict(set)
        for key, section in db.rows(ENTRIES, list_id):
            on_lists.add(key)
            sections[section].add(key)
        # A list is often rearranged, and a heading outlasts those above it.
        heading = _heading(entry.section_json)
        same_heading = [keys for section, keys in sections.items() if _heading(section) == heading]
        members = sections.get(entry.section_json) or set().union(*same_heading)
        if heading not in CATCH_ALLS:
            its_sections.append(members)
    return on_lists, closeness_in(its_sections, len(entries))


def _heading(section_json: str) -> str:
    return squashed("".join(orjson.loads(section_json)[-1:]))


def _next_versions(db: Database, dead: Profile) -> set[str]:
    """Find the repositories that its description links to, and its owner's NAME2 or NAME.js."""
    linked = filter(None, map(repo_name, (dead.description or "").split()))
    keys = set(current_keys(db, [name.lower() for name in linked]).values())
    query = "SELECT key FROM ranked WHERE key > ? AND key < ? AND length(key) <= ?"
    longer = db.rows(query, dead.key, f"{dead.key}zzz", len(dead.key) + 3)
    return keys | {key for (key,) in longer if key.startswith(dead.key)}


def _keywords(db: Database, dead: Profile, entries: Collection[Listing]) -> dict[str, float]:
    """Weigh the stems that say most about the thing: often said of it, and rare in the catalog."""
    name = " ".join(name_words(dead.name.rpartition("/")[2]))
    texts = [dead.description, " ".join(dead.topics), name]
    ignored = set(FILLERS | VAGUE | CATCH_ALLS)
    for each in entries:
        texts += [each.description, *each.section[-1:]]
        ignored.update(words(subject_of(each.source)))
    uses: Counter[str] = Counter()
    for text in filter(None, texts):
        stems = dict.fromkeys(stem(word) for word in words(text) if word not in ignored)
        uses.update(list(stems))
    counts = {x: index.count(db, index.LABELS, [x]) for x, _ in uses.most_common(WORDS_WEIGHED)}
    # A word that only one thing has is a name.
    counts = {word: count for word, count in counts.items() if count > 1}
    rarities = dict(zip(counts, index.rarities(db, counts.values()), strict=True))
    weights = Counter({word: uses[word] * rarity for word, rarity in rarities.items()})
    return dict(weights.most_common(KEYWORDS))


def _merits(db: Database, fits: dict[str, float], condition: Condition) -> dict[str, float]:
    """Weigh the good fits by their scores, best first. The archived come after all that live."""
    where, params = condition
    query = f"""
        SELECT d.key, d.score, r.stars, r.archived, r.pushed_at < ?
        FROM {RANKED} WHERE {where} AND d.key IN ({{}})
    """
    rows = db.rows_in(query, fits, iso(db.now() - IDLE_DAYS * DAY), *params)
    least = LEAST_FIT * max((fits[key] for key, *_ in rows), default=0)
    merits = {}
    for key, score, stars, is_archived, is_idle in rows:
        if fits[key] > least:
            merit = math.pow(fits[key], FIT_POWER) * (1 + score + star_points(stars))
            if is_idle:
                merit *= IDLE_SHARE
            merits[key] = -1 / merit if is_archived else merit
    return dict(sorted(merits.items(), key=lambda item: (-item[1], item[0])))

"""The list that suggestions are for: what it has, and what it would not take."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from crawler.audit.findings import WrittenLink
from crawler.audit.suggestions.listings import Facts, Listing, current_keys
from crawler.audit.suggestions.neighbourhood import Section
from crawler.audit.verdicts import STALE_YEARS, idle_years
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome
from crawler.urls.github import repo_name
from crawler.urls.link_key import link_key

# Also those that it once had, which its maintainer has turned down.
EVER_LINKED = """
    SELECT l.target_key FROM links l JOIN repos r ON r.id = l.source_id
    WHERE r.key = ? AND l.target_key IS NOT NULL
"""
GONE = "SELECT key FROM visits WHERE outcome = ? AND key IN ({})"


class OwnList:
    """Its repositories go by their current keys."""

    def __init__(
        self, db: Database, links: Sequence[WrittenLink], repo: str | None, hosts: Collection[str]
    ) -> None:
        written = [(repo_name(link.href, hosts) or "").lower() for link in links]
        name = (repo or "").lower()
        before = (key for (key,) in db.rows(EVER_LINKED, name))
        current = current_keys(db, {name, *written, *before})
        self.key = current[name]
        self.carried = set(current.values())
        self.entries = [
            (link, current[key] or None)
            for link, key in zip(links, written, strict=True)
            if link.is_entry
        ]
        self.sections: dict[str, set[Section]] = defaultdict(set)
        for link, key in self.entries:
            if key:
                self.sections[key].add(link.section)
        forks = db.rows("SELECT key FROM repos WHERE is_list = 1 AND lower(fork_of) = ?", self.key)
        self._copies = {self.key, *(key for (key,) in forks)}

    def not_ours(self, listings: Iterable[Listing]) -> list[Listing]:
        return [each for each in listings if each.list_name.lower() not in self._copies]

    def would_take(
        self, db: Database, candidates: Mapping[str, list[Listing]], facts: Mapping[str, Facts]
    ) -> list[str]:
        """Not the dead, nor what it has by its own site, nor a list if it has none."""
        gone = {key for (key,) in db.rows_in(GONE, candidates, Outcome.GONE.value)}
        by_site = [link for link, key in self.entries if not key]
        sites = {link_key(link.href) for link in by_site} - {None}
        titles = {link.title.lower() for link in by_site if link.title}

        def is_list(key: str) -> bool:
            return key.partition("/")[2].startswith("awesome") or (
                key in facts and bool(facts[key].is_list)
            )

        kinds = set(map(is_list, self.sections))

        def would_take(key: str) -> bool:
            known = facts.get(key)
            if known and (known.archived or idle_years(known.pushed_at) >= STALE_YEARS):
                return False
            if known and link_key(known.homepage or "") in sites:
                return False
            return is_list(key) in kinds and key.partition("/")[2] not in titles

        return [key for key in candidates if key not in gone and would_take(key)]

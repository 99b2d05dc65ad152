"""Which repository a site belongs to, where that is beyond doubt."""

from collections import defaultdict
from collections.abc import Collection

from crawler.search.words import squashed
from crawler.storage.database import Database

# A github.io site's repository under its current name, if that is known and not gone.
BY_ADDRESS = """
    SELECT DISTINCT site, repo FROM (
        SELECT k.site, coalesce(n.new_key, k.pages_of) AS repo, k.pages_of
        FROM link_keys k LEFT JOIN renames n ON n.old_key = k.pages_of
        WHERE k.pages_of IS NOT NULL AND k.site IN ({})
    ) s
    WHERE NOT EXISTS (SELECT 1 FROM visits WHERE key = s.repo AND outcome = 'gone') AND (
        s.repo <> s.pages_of
        OR EXISTS (SELECT 1 FROM repos WHERE key = s.repo AND gone_at IS NULL)
        OR EXISTS (SELECT 1 FROM links WHERE target_key = s.repo AND removed_at IS NULL)
    )
"""
BY_HOMEPAGE = """
    SELECT h.site, h.key, l.title
    FROM homepages h JOIN link_keys k ON k.site = h.site JOIN links l ON l.id = k.id
    WHERE h.key NOT IN (SELECT old_key FROM renames) AND h.site IN ({})
"""


def owners_of(db: Database, sites: Collection[str]) -> dict[str, str]:
    """The repository's key for each of `sites` that has one."""
    claimants, titles = defaultdict(set), defaultdict(set)
    for site, key, title in db.rows_in(BY_HOMEPAGE, sites):
        claimants[site].add(key)
        titles[site].add(squashed(title or ""))
    owners = {
        site: owner
        for site, keys in claimants.items()
        if (owner := _likeliest(site, keys, titles[site]))
    }
    return owners | dict(db.rows_in(BY_ADDRESS, sites))


def _likeliest(site: str, claimants: set[str], titles: set[str]) -> str | None:
    """Anyone can name any homepage, so the address or an entry's title must bear a claim out."""
    address = squashed(site)

    def evidence(key: str) -> int:
        owner, name = map(squashed, key.split("/"))
        return (name in titles) + (name in address) + (owner in address)

    first, *others = sorted(claimants, key=evidence, reverse=True)
    return first if evidence(first) > max(map(evidence, others), default=0) else None

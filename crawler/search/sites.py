"""Work out what each link outside GitHub votes for: itself, or the repository whose site it is.

The answers are kept in `link_keys`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from crawler.catalog.renames import RESOLVED_LINKS, current_key_sql
from crawler.search.text import squashed
from crawler.storage.database import Database, chunked
from crawler.urls import link_key

# The entries that lists hold now, each with the `key` that it votes for. Use it as a table.
LIVE_ENTRIES = f"""(
    SELECT l.*, coalesce(l.current_key, k.key) AS key, k.site
    FROM {RESOLVED_LINKS} l LEFT JOIN link_keys k ON k.id = l.id
    WHERE l.removed_at IS NULL AND l.kind = 'entry'
)"""
PAGES_SITE = re.compile(r"//([\w-]+)\.github\.io(?:/([\w.-]+?))??(?:/index\.html)?")
LIVE_LINKS = """
    SELECT id, url FROM links WHERE source_id = ? AND target_key IS NULL AND removed_at IS NULL
"""
# Few repositories have such links, so those that do are found first.
STALE_SOURCES = """
    SELECT r.id FROM stale s JOIN repos r ON r.key = s.key WHERE s.noted_at <= ? AND (
        EXISTS (SELECT 1 FROM link_keys WHERE source_id = r.id)
        OR EXISTS (SELECT 1 FROM links WHERE source_id = r.id AND target_key IS NULL)
    )
"""
STALE_HOMEPAGES = """
    SELECT s.key, h.site, CASE WHEN r.fork_of IS NULL AND r.gone_at IS NULL THEN r.homepage END
    FROM stale s LEFT JOIN repos r ON r.key = s.key LEFT JOIN homepages h ON h.key = s.key
    WHERE s.noted_at <= ? AND (h.site IS NOT NULL OR r.homepage IS NOT NULL)
"""
# The sites that a repository may own, or did.
SITES_IN_DOUBT = """
    SELECT site FROM link_keys k WHERE key <> site OR pages_of IS NOT NULL
    UNION SELECT site FROM homepages WHERE site IN (SELECT site FROM link_keys)
"""
# A github.io site's repository under its current name, if that is known and not gone.
BY_ADDRESS = f"""
    SELECT DISTINCT site, repo FROM (
        SELECT site, {current_key_sql("pages_of")} AS repo, pages_of
        FROM link_keys WHERE pages_of IS NOT NULL AND site IN ({{}})
    ) s
    WHERE NOT EXISTS (SELECT 1 FROM visits WHERE key = s.repo AND outcome = 'gone') AND (
        s.repo <> s.pages_of
        OR EXISTS (SELECT 1 FROM repos WHERE key = s.repo AND gone_at IS NULL)
        OR EXISTS (SELECT 1 FROM links WHERE target_key = s.repo AND removed_at IS NULL)
    )
"""
BY_HOMEPAGE = f"""
    SELECT h.site, h.key, l.title
    FROM homepages h JOIN link_keys k ON k.site = h.site JOIN links l ON l.id = k.id
    WHERE h.key = {current_key_sql("h.key")} AND h.site IN ({{}})
"""


def update_link_keys(db: Database, cutoff: float) -> None:
    """Read the stale lists and homepages again, and mark stale what their links vote for."""
    for (source_id,) in db.rows(STALE_SOURCES, cutoff):
        _update_source(db, source_id, cutoff)
    _update_homepages(db, cutoff)
    for sites in chunked(sorted(site for (site,) in db.rows(SITES_IN_DOUBT))):
        _update_owners(db, sites, cutoff)


def site_key(address: str) -> str | None:
    """The key of an address that a person typed, perhaps with no scheme."""
    return link_key(address if "://" in address else f"https://{address.strip()}")


def mark_stale(db: Database, keys: Iterable[str], cutoff: float) -> None:
    """Have the update that is running, which goes up to `cutoff`, index these keys too."""
    db.execute_values(
        "INSERT INTO stale VALUES {} ON CONFLICT (key) DO UPDATE"
        " SET noted_at = excluded.noted_at WHERE stale.noted_at < excluded.noted_at",
        [(key, cutoff) for key in sorted(set(keys))],
    )


def _update_source(db: Database, source_id: int, cutoff: float) -> None:
    live: dict[int, str] = dict(db.rows(LIVE_LINKS, source_id))
    stored: dict[int, str] = dict(
        db.rows("SELECT id, key FROM link_keys WHERE source_id = ?", source_id)
    )
    new = {i: site for i in live.keys() - stored.keys() if (site := link_key(live[i]))}
    with db.transaction():
        db.execute_in("DELETE FROM link_keys WHERE id IN ({})", stored.keys() - live.keys())
        db.execute_values(
            "INSERT INTO link_keys VALUES {} ON CONFLICT DO NOTHING",
            [(i, source_id, site, _pages_of(site), site) for i, site in new.items()],
        )
        mark_stale(db, [*stored.values(), *new.values()], cutoff)


def _pages_of(site: str) -> str | None:
    """The key of the repository that a github.io address is served from."""
    match = PAGES_SITE.fullmatch(site.lower())
    if not match:
        return None
    owner, name = match.groups()
    return f"{owner}/{name or owner + '.github.io'}"


def _update_homepages(db: Database, cutoff: float) -> None:
    changed = {}
    for key, old_site, homepage in db.rows(STALE_HOMEPAGES, cutoff):
        site = site_key(homepage) if homepage else None
        if site != old_site:
            changed[key] = site
    for keys in chunked(changed, 5000):
        with db.transaction():
            db.execute_in("DELETE FROM homepages WHERE key IN ({})", keys)
            claims = [(key, changed[key]) for key in keys if changed[key]]
            db.execute_values("INSERT INTO homepages VALUES {}", claims)


def _update_owners(db: Database, sites: Collection[str], cutoff: float) -> None:
    owners = _owners_of(db, sites)
    stored: list[tuple[str, str]] = db.rows_in(
        "SELECT DISTINCT site, key FROM link_keys WHERE site IN ({})", sites
    )
    moves = [
        (site, old, owners.get(site, site)) for site, old in stored if owners.get(site, site) != old
    ]
    if moves:
        with db.transaction():
            for site, _, new in moves:
                db.execute("UPDATE link_keys SET key = ? WHERE site = ?", new, site)
            mark_stale(db, [key for _, old, new in moves for key in (old, new)], cutoff)


def _owners_of(db: Database, sites: Collection[str]) -> dict[str, str]:
    """The repository's key for each of `sites` that belongs to one beyond doubt."""
    claimants = defaultdict(set)
    titles = defaultdict(set)
    for site, key, title in db.rows_in(BY_HOMEPAGE, sites):
        claimants[site].add(key)
        titles[site].add(squashed(title or ""))
    owners = {}
    for site, keys in claimants.items():
        if owner := _best_claimant(site, keys, titles[site]):
            owners[site] = owner
    return owners | dict(db.rows_in(BY_ADDRESS, sites))


def _best_claimant(site: str, claimants: set[str], titles: set[str]) -> str | None:
    """The one repository whose name the address or a title bears out. Anyone can claim a site."""
    address = squashed(site)

    def evidence(key: str) -> int:
        owner, name = map(squashed, key.split("/"))
        return (name in titles) + (name in address) + (owner in address)

    first, *others = sorted(claimants, key=evidence, reverse=True)
    return first if evidence(first) > max(map(evidence, others), default=0) else None

"""Keep `link_keys`: what each link outside GitHub votes for."""

import re
from collections.abc import Collection, Iterable

from crawler.search.own_sites import owners_of
from crawler.storage.database import Database, chunked
from crawler.urls.link_key import link_key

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
# Those that a repository may own, or did.
SITES_IN_DOUBT = """
    SELECT site FROM link_keys k WHERE key <> site OR pages_of IS NOT NULL
    UNION SELECT site FROM homepages WHERE site IN (SELECT site FROM link_keys)
"""


def update_link_keys(db: Database, cutoff: float) -> None:
    """Follow the stale lists and homepages, and mark stale what their links vote for."""
    for (source_id,) in db.rows(STALE_SOURCES, cutoff):
        _update_source(db, source_id, cutoff)
    _update_homepages(db, cutoff)
    for sites in chunked(sorted(site for (site,) in db.rows(SITES_IN_DOUBT))):
        _update_owners(db, sites, cutoff)


def mark_stale(db: Database, keys: Iterable[str], cutoff: float) -> None:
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
    if match := PAGES_SITE.fullmatch(site.lower()):
        owner, name = match.groups()
        return f"{owner}/{name or owner + '.github.io'}"
    return None


def _update_homepages(db: Database, cutoff: float) -> None:
    changed = {
        key: site
        for key, old, homepage in db.rows(STALE_HOMEPAGES, cutoff)
        if (site := homepage and site_key(homepage)) != old
    }
    for keys in chunked(changed, 5000):
        with db.transaction():
            db.execute_in("DELETE FROM homepages WHERE key IN ({})", keys)
            claims = [(key, changed[key]) for key in keys if changed[key]]
            db.execute_values("INSERT INTO homepages VALUES {}", claims)


def site_key(address: str) -> str | None:
    """As `link_key`, for an address that a person typed, perhaps with no scheme."""
    return link_key(address if "://" in address else f"https://{address.strip()}")


def _update_owners(db: Database, sites: Collection[str], cutoff: float) -> None:
    owners = owners_of(db, sites)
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

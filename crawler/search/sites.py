"""Work out the key that a link votes for, where that is not the repository which it names.

A link outside GitHub votes for its own address, or for the repository whose site that is. An entry
that points inside a repository is a thing of its own too. The answers are kept in `link_keys`.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import product

from crawler.catalog.renames import RESOLVED_LINKS, all_keys_sql, current_key_sql
from crawler.search.query import subject_stems
from crawler.search.text import squashed, words
from crawler.storage.database import Database, chunked
from crawler.urls import link_key
from crawler.urls.github import is_named_like_a_list

# The entries that lists hold now, each with the `key` that it votes for. Use it as a table.
LIVE_ENTRIES = f"""(
    SELECT l.*, coalesce(k.key, l.current_key) AS key, k.site
    FROM {RESOLVED_LINKS} l LEFT JOIN link_keys k ON k.id = l.id
    WHERE l.removed_at IS NULL AND l.kind = 'entry'
)"""
# Few repositories have such links, so those that do are found first.
STALE_SOURCES = """
    SELECT r.id, r.is_list FROM stale s JOIN repos r ON r.key = s.key WHERE s.noted_at <= ? AND (
        r.is_list = 1 OR EXISTS (SELECT 1 FROM link_keys WHERE source_id = r.id)
        OR EXISTS (SELECT 1 FROM links WHERE source_id = r.id AND target_key IS NULL)
    )
"""
LIVE_LINKS = """
    SELECT id, url, kind, title, target_key FROM links WHERE source_id = ? AND removed_at IS NULL
"""
TARGETS = f"SELECT current_key FROM {RESOLVED_LINKS} l WHERE current_key <> '' AND id IN ({{}})"
INSIDE_STALE_REPOS = f"""
    SELECT k.key FROM stale s CROSS JOIN links l CROSS JOIN link_keys k
    WHERE l.target_key IN {all_keys_sql("s.key")} AND k.id = l.id
"""
LIST_ENTRIES = """
    SELECT l.target_key, k.site, l.homepage, l.title, coalesce(l.description, '')
    FROM repos s JOIN links l ON l.source_id = s.id LEFT JOIN link_keys k ON k.id = l.id
    WHERE s.is_list = 1 AND s.gone_at IS NULL AND l.removed_at IS NULL AND l.kind = 'entry'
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
    UNION SELECT site FROM listed_sites
"""
IS_NOT_GONE = "NOT EXISTS (SELECT 1 FROM visits WHERE key = s.repo AND outcome = 'gone')"
# A github.io site's repository under its current name, if that is known and not gone.
BY_ADDRESS = f"""
    SELECT DISTINCT site, repo FROM (
        SELECT site, {current_key_sql("pages_of")} AS repo, pages_of
        FROM link_keys WHERE pages_of IS NOT NULL AND site IN ({{}})
    ) s
    WHERE {IS_NOT_GONE} AND (
        s.repo <> s.pages_of
        OR EXISTS (SELECT 1 FROM repos WHERE key = s.repo AND gone_at IS NULL)
        OR EXISTS (SELECT 1 FROM links WHERE target_key = s.repo AND removed_at IS NULL)
    )
"""
BY_HOMEPAGE = f"""
    SELECT h.site, h.key, l.title
    FROM homepages h JOIN link_keys k ON k.site = h.site JOIN links l ON l.id = k.id
    WHERE h.key = {current_key_sql("h.key")} AND l.target_key IS NULL AND h.site IN ({{}})
"""
BY_LISTS = f"""
    SELECT site, repo FROM (
        SELECT site, {current_key_sql("listed_sites.key")} AS repo
        FROM listed_sites WHERE site IN ({{}})
    ) s WHERE {IS_NOT_GONE}
"""
PAGES_SITE = re.compile(r"//([\w-]+)\.github\.io(?:/([\w.-]+?))??(?:/index\.html)?")
# What may follow OWNER/NAME in an address that still stands for the whole repository.
WHOLE_REPOSITORY = re.compile(
    r"|tree/[^/]+|blob/[^/]+/readme[^/]*|(?:releases|tags|actions|commits).*", re.IGNORECASE
)
# These stand for it too, under a title that is taken from its name.
FRONT_PAGE = re.compile(r"wiki(?:/home)?|issues|pulls|discussions", re.IGNORECASE)
HOME_PAGE = re.compile(r"//[^/]+(?:/(?:en|latest|stable|docs?|about|home|index)(?:\.\w+)?)*")
LEAST_SHARE_OF_WORDS = 0.3
MADE_FOR_ANOTHER = subject_stems("api bindings client gem integration plugin port sdk wrapper")


def update_link_keys(db: Database, cutoff: float, *, has_stale_list: bool) -> None:
    """Read the stale lists and homepages again, and mark stale what their links vote for."""
    mark_stale(db, [key for (key,) in db.rows(INSIDE_STALE_REPOS)], cutoff)
    for source_id, is_list in db.rows(STALE_SOURCES, cutoff):
        _update_source(db, source_id, cutoff, is_list=bool(is_list))
    _update_homepages(db, cutoff)
    if has_stale_list:
        _update_listed_sites(db)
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


def points_inside(url: str, title: str | None) -> bool:
    """Whether an entry for a repository's URL is about a file, page or issue in it."""
    segments = [each for each in re.split("[?#]", url)[0].split("/") if each]
    path = "/".join(segments[4:])
    if not title or WHOLE_REPOSITORY.fullmatch(path):
        return False
    full_name = squashed("".join(segments[2:4]))
    if FRONT_PAGE.fullmatch(path):
        return not all(word in full_name for word in words(title))
    return squashed(title) not in (squashed(segments[3]), full_name)


def _update_source(db: Database, source_id: int, cutoff: float, *, is_list: bool) -> None:
    """Give a row in `link_keys` to each outside link of a README, and each inside entry."""
    live = {
        link_id: url
        for link_id, url, kind, title, target in db.rows(LIVE_LINKS, source_id)
        if target is None or (is_list and kind == "entry" and points_inside(url, title))
    }
    stored: dict[int, str] = dict(
        db.rows("SELECT id, key FROM link_keys WHERE source_id = ?", source_id)
    )
    new = {i: site for i in live.keys() - stored.keys() if (site := link_key(live[i]))}
    removed = stored.keys() - live.keys()
    with db.transaction():
        db.execute_in("DELETE FROM link_keys WHERE id IN ({})", removed)
        db.execute_values(
            "INSERT INTO link_keys VALUES {} ON CONFLICT DO NOTHING",
            [(i, source_id, site, _pages_of(site), site) for i, site in new.items()],
        )
        changed = db.rows_in(TARGETS, new.keys() | removed)
        mark_stale(db, [*stored.values(), *new.values(), *(key for (key,) in changed)], cutoff)


def _pages_of(site: str) -> str | None:
    """The key of the repository that a github.io address is served from."""
    match = PAGES_SITE.fullmatch(site.lower())
    if not match:
        return None
    owner, name = match.groups()
    return f"{owner}/{name or owner + '.github.io'}"


def _update_homepages(db: Database, cutoff: float) -> None:
    """Store the site that each stale repository names as its homepage."""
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


def _update_listed_sites(db: Database) -> None:
    """Store which repository the lists join to each site."""
    claims = _claims_by_lists(db)
    stored = set(db.rows("SELECT site, key FROM listed_sites"))
    with db.transaction():
        for site, key in stored - claims:
            db.execute("DELETE FROM listed_sites WHERE site = ? AND key = ?", site, key)
        db.execute_values(
            "INSERT INTO listed_sites VALUES {} ON CONFLICT DO NOTHING", sorted(claims - stored)
        )


def _claims_by_lists(db: Database) -> set[tuple[str, str]]:
    """The (site, repository) pairs that the lists treat as one project."""
    linked = set()
    sites_named = defaultdict(set)
    repos_named = defaultdict(set)
    said: dict[str, str] = defaultdict(str)
    for repo, site, homepage, title, description in db.stream(LIST_ENTRIES):
        if repo and not site:
            repos_named[squashed(repo.partition("/")[2])].add(repo)
            said[repo] += f" {description}"
            if homepage and (own_site := link_key(homepage)):
                linked.add((own_site, repo))
        elif site and not repo:
            said[site] += f" {description}"
            if HOME_PAGE.fullmatch(site):
                sites_named[squashed(title or "")].add(site)

    same_name = {
        (site, repo)
        for name in sites_named.keys() & repos_named.keys()
        for site, repo in product(sites_named[name], repos_named[name])
        if name in squashed(site[2:].partition("/")[0])
    }
    return {
        (site, repo)
        for site, repo in linked | same_name
        if site in said and not is_named_like_a_list(repo)
        if _are_one(site, repo, said, is_linked=(site, repo) in linked)
    }


def _are_one(site: str, repo: str, said: dict[str, str], *, is_linked: bool) -> bool:
    """Whether a site and a repository, which share an entry or a name, are one project.

    Either could also be a product and someone's client for it, and a name could be chance.
    """
    owner, name = repo.split("/")
    of_site = subject_stems(said[site]) - subject_stems(name)
    of_repo = subject_stems(said[repo]) - subject_stems(name)
    address = squashed(site)
    if squashed(owner) in address:
        return True
    if (of_repo - of_site) & MADE_FOR_ANOTHER:
        return False
    shared = len(of_site & of_repo)
    if is_linked:
        return shared > 0 or squashed(name) in address
    return shared >= max(2, LEAST_SHARE_OF_WORDS * min(len(of_site), len(of_repo)))


def _update_owners(db: Database, sites: Collection[str], cutoff: float) -> None:
    """Have the links to each site vote for its owner, or for the site if it has none."""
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
    listed = defaultdict(set)
    for site, key in db.rows_in(BY_LISTS, sites):
        listed[site].add(key)
    claimants = defaultdict(set)
    titles = defaultdict(set)
    for site, key, title in db.rows_in(BY_HOMEPAGE, sites):
        claimants[site].add(key)
        titles[site].add(squashed(title or ""))
    owners = {}
    for site in sites:
        # Anyone can name any homepage, so that takes some evidence. The lists are believed.
        owner = _best_claimant(site, claimants[site], titles[site], least_evidence=1)
        owner = owner or _best_claimant(site, listed[site], set(), least_evidence=0)
        if owner:
            owners[site] = owner
    return owners | dict(db.rows_in(BY_ADDRESS, sites))


def _best_claimant(
    site: str, claimants: set[str], titles: set[str], *, least_evidence: int
) -> str | None:
    """The repository whose name the address and the titles bear out most. None if two tie."""
    address = squashed(site)
    evidence = {}
    for key in claimants:
        owner, name = map(squashed, key.split("/"))
        evidence[key] = (name in titles) + (name in address) + (owner in address)
    most = max([least_evidence, *evidence.values()])
    best = [key for key in claimants if evidence[key] == most]
    return best[0] if len(best) == 1 else None

"""What the catalog has of a key: what a new answer is measured against."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from crawler.catalog.results import FetchResult, Kind
from crawler.github.keys import split_sub_page_key
from crawler.storage.database import Database

PAGES = """
    SELECT p.key, coalesce(t.text, ''), p.title, p.main_digest, v.is_closed, v.leads, v.displaced
    FROM pages p LEFT JOIN texts t ON t.key = p.key LEFT JOIN visits v ON v.key = p.key
    WHERE p.status < 400 AND p.key IN ({})
"""
REPOS = """
    SELECT r.id, r.key, r.is_list, coalesce(substr(t.text, 1, 1), '') <> ''
    FROM repos r LEFT JOIN texts t ON t.key = r.key WHERE r.gone_at IS NULL AND r.{} IN ({{}})
"""
LINK_COUNTS = """
    SELECT source_id, page, count(*) FROM links WHERE removed_at IS NULL AND source_id IN ({})
    GROUP BY source_id, page
"""


@dataclass
class StandingPage:
    """A site's page."""

    text: str
    title: str | None
    main_digest: str
    is_closed: bool
    packed_outlinks: bytes | None
    displaced: str | None

    @property
    def words(self) -> str:
        return f"{self.title or ''} {self.text}"


@dataclass
class StandingReadme:
    """A repository's README, or a list's sub-page."""

    is_list: bool
    has_text: bool
    # Its own path, which is "" for the README, and how many links each page of its list has.
    path: str
    link_counts: dict[str, int]
    packed_outlinks: bytes | None

    def links_on(self, paths: set[str]) -> int:
        return sum(self.link_counts.get(path, 0) for path in paths)


Standing = StandingPage | StandingReadme


def read_standing(db: Database, results: Sequence[FetchResult]) -> dict[str, Standing]:
    """By the result's key. Nothing for one that has no live record, and so nothing to lose."""
    keys = [result.key for result in results if result.kind == Kind.PAGE]
    pages: dict[str, Standing] = {key: StandingPage(*row) for key, *row in db.rows_in(PAGES, keys)}
    on_github = [result for result in results if result.kind in (Kind.REPO, Kind.SUB_PAGE)]
    return pages | _readmes(db, on_github)


def _readmes(db: Database, results: Sequence[FetchResult]) -> dict[str, StandingReadme]:
    # By id where the answer gives one, since names change hands.
    ids = {result.key: repo_id for result in results if (repo_id := _repo_id(result))}
    rows = db.rows_in(REPOS.format("id"), set(ids.values()))
    named = db.rows_in(REPOS.format("key"), {result.key for result in results} - ids.keys())
    ids |= {key: repo_id for repo_id, key, _, _ in named}
    repos = {repo_id: (is_list, has_text) for repo_id, _, is_list, has_text in rows + named}
    counts: dict[int, dict[str, int]] = defaultdict(dict)
    for repo_id, page, count in db.rows_in(LINK_COUNTS, repos):
        counts[repo_id][page] = count
    of_lists = [key for key, repo_id in ids.items() if repos.get(repo_id, (False,))[0]]
    query = "SELECT key, leads FROM visits WHERE key IN ({})"
    outlinks: dict[str, bytes | None] = dict(db.rows_in(query, of_lists))
    found = {}
    for result in results:
        if (repo_id := ids.get(result.key, 0)) not in repos:
            continue
        (is_list, has_text), is_home = repos[repo_id], result.kind == Kind.REPO
        is_readme = is_home or (result.data or {}).get("is_readme")
        path = "" if is_readme else split_sub_page_key(result.key)[1]
        if is_home or path in counts[repo_id] or outlinks.get(result.key):
            found[result.key] = StandingReadme(
                is_list, has_text and is_home, path, counts[repo_id], outlinks.get(result.key)
            )
    return found


def _repo_id(result: FetchResult) -> int | None:
    if result.kind == Kind.SUB_PAGE:
        return (result.data or {}).get("list_id")
    return result.content.record["id"] if result.content and result.content.record else None

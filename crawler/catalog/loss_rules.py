"""Says what a response would take from a stored record. It goes by amounts, never by wording."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote

from crawler.catalog.results import (
    Content,
    FetchResult,
    Kind,
    Loss,
    LossKind,
    Outlink,
    unpack_outlinks,
)
from crawler.extract.limits import MAX_TEXT_CHARS
from crawler.storage.database import Database
from crawler.storage.outcomes import Outcome

# A shorter text can shrink or change beyond recognition in an ordinary edit.
SUBSTANTIAL_CHARS = 200
# A page's main text comes first, so this much of its start tells it from other pages.
OPENING_CHARS = 300
# Shares of a page's text or words.
LITTLE = 0.25
MOST = 0.75
SOME_LINKS = 3
MANY_LINKS = 5

PAGES = """
    SELECT p.key, coalesce(t.text, ''), p.title, p.main_digest, v.is_closed, v.leads, v.displaced
    FROM pages p LEFT JOIN texts t ON t.key = p.key LEFT JOIN visits v ON v.key = p.key
    WHERE p.status < 400 AND p.key IN ({})
"""
REPOS = """
    SELECT r.id, r.is_list, coalesce(substr(t.text, 1, 1), '') <> ''
    FROM repos r LEFT JOIN texts t ON t.key = r.key WHERE r.gone_at IS NULL AND r.id IN ({})
"""
LINK_COUNTS = """
    SELECT source_id, page, count(*) FROM links WHERE removed_at IS NULL AND source_id IN ({})
    GROUP BY source_id, page
"""


@dataclass
class OldPage:
    """What the catalog has of a site's page."""

    text: str
    title: str | None
    main_digest: str
    is_closed: bool
    packed_outlinks: bytes | None
    # The opening of the page that this one wholly replaced, if it did.
    displaced: str | None


@dataclass
class OldReadme:
    """What the catalog has of a repository's README, or of a list's sub-page."""

    is_list: bool
    has_text: bool
    # Its own path, which is "" for the README, and how many links each page of its list has.
    path: str
    link_counts: dict[str, int]
    packed_outlinks: bytes | None

    def links_on(self, paths: set[str]) -> int:
        return sum(self.link_counts.get(path, 0) for path in paths)


Old = OldPage | OldReadme


def find_loss(result: FetchResult, old: Old) -> Loss | None:
    """Return what a result would take from its stored record, if anything."""
    content = result.content
    former = result.key
    if isinstance(old, OldPage) and old.main_digest:
        former = old.main_digest
    if result.outcome == Outcome.GONE:
        return Loss(LossKind.GONE, str(result.reason), former=former)
    if result.outcome == Outcome.SKIPPED and result.status:
        return Loss(LossKind.NO_PAGE, str(result.reason))
    if not content:
        return None
    if result.outcome == Outcome.MOVED and result.status and content.outlinks:
        target = content.outlinks[0].url
        if result.is_temporary_redirect:
            return Loss(LossKind.NO_PAGE, f"redirects temporarily to {target}", target=target)
        without_query = target.partition("?")[0]
        detail = f"redirects to {target}"
        return Loss(LossKind.ALIKE, detail, likeness=without_query, former=former, target=target)
    if result.outcome == Outcome.FAILED:
        return Loss(LossKind.SUDDEN, str(result.reason))
    if isinstance(old, OldReadme):
        return _readme_loss(content, old)
    return _page_loss(content, old, former)


def _readme_loss(content: Content, old: OldReadme) -> Loss | None:
    if content.links is None or (content.record and content.record["readme_truncated"]):
        return None
    old_sub_pages = _sub_pages(unpack_outlinks(old.packed_outlinks))
    sub_pages = _sub_pages(content.outlinks)
    own_links = len(content.links)
    # On the page itself, and then with the sub-pages, whose links go when nothing leads to them.
    for had, has in (
        (old.links_on({old.path}), own_links),
        (old.links_on(old_sub_pages | {old.path}), own_links + old.links_on(sub_pages)),
    ):
        lost_all = not has and had >= (SOME_LINKS if content.is_list else 1)
        if (old.is_list and lost_all) or (has < had / 2 and had - has >= MANY_LINKS):
            return Loss(LossKind.SUDDEN, f"{has:,} links where it had {had:,}")
    if old.has_text and not (content.text or own_links or sub_pages):
        return Loss(LossKind.SUDDEN, "its README is empty or absent")
    return None


def _sub_pages(outlinks: list[Outlink] | None) -> set[str]:
    """Return the PATH of each https://github.com/OWNER/NAME/blob/REF/PATH."""
    urls = [outlink.url for outlink in outlinks or () if outlink.kind == Kind.SUB_PAGE]
    return {unquote(url.split("/", 7)[-1]) for url in urls}


def _page_loss(content: Content, old: OldPage, former: str) -> Loss | None:
    if not content.record:
        return None
    text = content.text
    title = content.record["title"]
    if old.is_closed and not content.is_closed and len(text) < len(old.text):
        return Loss(LossKind.SUDDEN, "the page ends in the middle")
    is_retitled = _without_numbers(title) != _without_numbers(old.title)
    is_unchanged = text == old.text or content.main_digest == old.main_digest
    if is_unchanged and (text or not is_retitled):
        return None
    if old.displaced and _is_in(old.displaced, content):
        # The page is back, and what it replaces was the bad response.
        return None

    is_substantial = len(old.text) >= SUBSTANTIAL_CHARS
    if (old.text and not text) or (is_substantial and len(text) < len(old.text) * LITTLE):
        return Loss(LossKind.SUDDEN, f"{len(text):,} characters where it had {len(old.text):,}")
    kept = _share_kept(_words(old.title, old.text), _words(title, text))
    detail = f"a page titled {title!r:.80}"
    if is_retitled and kept < LITTLE and (is_substantial or _lost_all_links(content, old)):
        return Loss(LossKind.SUDDEN, detail)

    if kept > MOST and text[:OPENING_CHARS] == old.text[:OPENING_CHARS]:
        return None
    if not is_retitled:
        return Loss(LossKind.ALIKE, detail, likeness=content.main_digest, former=former)
    if _is_in(old.text[:OPENING_CHARS], content):
        # Pages that shared a title and now share another have lost nothing.
        former = str(old.title)[:200]
    # A maintenance page may show the time or the URL, but its title stays the same.
    return Loss(LossKind.ALIKE, detail, likeness=str(title)[:200], former=former)


def _without_numbers(title: str | None) -> str:
    """Drop a title's numbers, since a new version or date does not make another page."""
    return re.sub(r"\d+", "", title or "")


def _words(title: str | None, text: str) -> str:
    return f"{title or ''} {text}"


def _is_in(opening: str, content: Content | None) -> bool:
    """Return whether a page has most of the words of `opening`."""
    if not (content and content.record):
        return False
    return _share_kept(opening, _words(content.record["title"], content.text)) > MOST


def _share_kept(old: str, new: str) -> float:
    old_words = set(re.findall(r"\w+", old[:MAX_TEXT_CHARS]))
    kept = old_words.intersection(re.findall(r"\w+", new[: 2 * MAX_TEXT_CHARS]))
    return len(kept) / len(old_words) if old_words else 1.0


def _lost_all_links(content: Content, old: OldPage) -> bool:
    had = {outlink.url for outlink in unpack_outlinks(old.packed_outlinks)}
    return len(had) >= SOME_LINKS and had.isdisjoint(each.url for each in content.outlinks or ())


def displaced_opening(result: FetchResult, old: Old | None, loss: Loss | None) -> str | None:
    """Return the opening of a page that a result wholly replaces, to know it if it comes back.

    It is "" if that page is back, and None if the result says nothing new.
    """
    if not isinstance(old, OldPage):
        return None
    if old.displaced:
        return "" if _is_in(old.displaced, result.content) else None
    opening = _words(old.title, old.text)[:OPENING_CHARS]
    return opening if loss and not _is_in(opening, result.content) else None


def is_doubtful(result: FetchResult, old: Old | None) -> bool:
    """Return whether a response that is no loss should be asked for again all the same."""
    content = result.content
    if not (content and content.record):
        return result.is_temporary_redirect
    if isinstance(old, OldReadme):
        has_fewer = len(content.links or ()) < old.links_on({old.path})
        return has_fewer and not content.record["readme_truncated"]
    return result.kind == Kind.PAGE and not (content.text or content.record["title"])


def read_stored(db: Database, results: Sequence[FetchResult]) -> dict[str, Old]:
    """Read the results' live records, by key. A result without one has nothing to lose."""
    keys = [result.key for result in results if result.kind == Kind.PAGE]
    pages: dict[str, Old] = {key: OldPage(*row) for key, *row in db.rows_in(PAGES, keys)}
    on_github = [result for result in results if result.kind in (Kind.REPO, Kind.SUB_PAGE)]
    return pages | _read_readmes(db, on_github)


def _read_readmes(db: Database, results: Sequence[FetchResult]) -> dict[str, OldReadme]:
    # By id where the response gives one, since names change hands.
    ids = {result.key: _repo_id(result) for result in results}
    without_id = [key for key in ids if not ids[key]]
    ids.update(db.rows_in("SELECT key, id FROM repos WHERE key IN ({})", without_id))
    repos = {repo_id: facts for repo_id, *facts in db.rows_in(REPOS, set(ids.values()) - {None})}
    counts: dict[int | None, dict[str, int]] = defaultdict(dict)
    for repo_id, page, count in db.rows_in(LINK_COUNTS, repos):
        counts[repo_id][page] = count
    known = [result for result in results if ids[result.key] in repos]
    query = "SELECT key, leads FROM visits WHERE key IN ({})"
    of_lists = [result.key for result in known if repos[ids[result.key]][0]]
    outlinks: dict[str, bytes | None] = dict(db.rows_in(query, of_lists))

    found = {}
    for result in known:
        is_list, has_text = repos[ids[result.key]]
        is_home = result.kind == Kind.REPO
        old = OldReadme(
            is_list=is_list,
            has_text=has_text and is_home,
            path=result.path_in_list,
            link_counts=counts[ids[result.key]],
            packed_outlinks=outlinks.get(result.key),
        )
        if is_home or old.path in old.link_counts or old.packed_outlinks:
            found[result.key] = old
    return found


def _repo_id(result: FetchResult) -> int | None:
    if result.kind == Kind.SUB_PAGE:
        return (result.data or {}).get("list_id")
    return result.content.record["id"] if result.content and result.content.record else None

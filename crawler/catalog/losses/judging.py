"""What one answer would take from the catalog. It goes by amounts, never by what a page says."""

import re
from urllib.parse import unquote

from crawler.catalog.losses.standing import Standing, StandingPage, StandingReadme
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
from crawler.storage.outcomes import Outcome

# A shorter text can shrink or change beyond recognition in an ordinary edit.
SUBSTANTIAL_CHARS = 200
# A page that opens as before is still itself, since its main text comes first.
OPENING_CHARS = 100
# Less than this share of a page's text or words is not the page.
LITTLE = 0.25
SOME_LINKS, MANY_LINKS = 3, 5


def loss_in(result: FetchResult, standing: Standing) -> Loss | None:
    content = result.content
    former = (isinstance(standing, StandingPage) and standing.main_digest) or result.key
    if result.outcome == Outcome.GONE:
        displaced = _opening(standing) if isinstance(standing, StandingPage) else None
        return Loss(LossKind.GONE, str(result.reason), former=former, displaced=displaced)
    if result.outcome == Outcome.MOVED and result.status and content and content.outlinks:
        target = content.outlinks[0].url
        if result.is_diverted:
            return Loss(LossKind.DIVERTED, f"redirects temporarily to {target}", target=target)
        likeness = target.partition("?")[0]
        return Loss(LossKind.MOVED, f"redirects to {target}", likeness, former, target)
    if result.outcome == Outcome.SKIPPED and result.status:
        return Loss(LossKind.NO_PAGE, str(result.reason))
    if not content:
        return None
    if result.outcome == Outcome.FAILED:
        return Loss(LossKind.UNREADABLE, str(result.reason))
    if isinstance(standing, StandingPage):
        return _of_a_page(content, standing, former) if content.record else None
    return _of_a_readme(content, standing) if content.links is not None else None


def _of_a_readme(content: Content, old: StandingReadme) -> Loss | None:
    if content.record and content.record["readme_truncated"]:
        return None
    led_to = _sub_pages(unpack_outlinks(old.packed_outlinks))
    leads_to, own = _sub_pages(content.outlinks), len(content.links or ())
    if old.has_text and not (content.text or own or leads_to):
        return Loss(LossKind.EMPTIED, "its README is empty or absent")
    # On the page itself, and then with the sub-pages, whose links go when nothing leads to them.
    for had, has in (
        (old.links_on({old.path}), own),
        (old.links_on(led_to | {old.path}), own + old.links_on(leads_to)),
    ):
        lost_all = not has and had >= (SOME_LINKS if content.is_list else 1)
        if (old.is_list and lost_all) or (has < had / 2 and had - has >= MANY_LINKS):
            return Loss(LossKind.EMPTIED, f"{has:,} links where it had {had:,}")
    return None


def _sub_pages(outlinks: list[Outlink] | None) -> set[str]:
    """The PATH of each https://github.com/OWNER/NAME/blob/REF/PATH."""
    return {
        unquote(each.url.split("/", 7)[-1]) for each in outlinks or () if each.kind == Kind.SUB_PAGE
    }


def _of_a_page(content: Content, old: StandingPage, former: str) -> Loss | None:
    assert content.record
    text, title = content.text, content.record["title"]
    new_words = f"{title or ''} {text}"
    if old.is_closed and not content.is_closed and len(text) < len(old.text):
        return Loss(LossKind.CUT, "the page ends in the middle", displaced=_opening(old))
    is_retitled = title != old.title
    if not is_retitled and (content.main_digest == old.main_digest or text == old.text):
        return None
    kept = _share_kept(old.words, new_words)
    # A holding page may show the time or the URL, but its title stays the same.
    likeness = str(title)[:200] if is_retitled else content.main_digest
    loss = Loss(LossKind.REWRITTEN, f"a page titled {title!r:.80}", likeness, former)
    if _is_displaced(old) and _share_kept(_opening(old), new_words) > 1 - LITTLE:
        # The page is back, and what it replaces was the bad answer.
        return loss._replace(displaced="")
    if kept < 2 * LITTLE:
        loss = loss._replace(displaced=_opening(old))
    is_substantial = len(old.text) >= SUBSTANTIAL_CHARS
    if is_retitled and not text and (old.text or not title):
        return loss._replace(kind=LossKind.EMPTIED, detail="the page is empty")
    if is_substantial and len(text) < len(old.text) * LITTLE:
        detail = f"{len(text):,} characters where it had {len(old.text):,}"
        return loss._replace(kind=LossKind.EMPTIED, detail=detail)
    if is_retitled and kept < LITTLE and (is_substantial or _lost_all_links(content, old)):
        return loss._replace(kind=LossKind.REPLACED)
    is_as_before = not is_retitled and kept > 0.9 and text.startswith(old.text[:OPENING_CHARS])
    return None if is_as_before else loss


def _is_displaced(page: StandingPage) -> bool:
    return bool(page.displaced and _share_kept(page.displaced, page.words) <= 1 - LITTLE)


def _opening(page: StandingPage) -> str:
    """That of the page itself, even if another stands in its place."""
    return str(page.displaced) if _is_displaced(page) else page.words[: 3 * OPENING_CHARS]


def _share_kept(old: str, new: str) -> float:
    old_words = set(re.findall(r"\w+", old[:MAX_TEXT_CHARS]))
    kept = old_words.intersection(re.findall(r"\w+", new[: 2 * MAX_TEXT_CHARS]))
    return len(kept) / len(old_words) if old_words else 1.0


def _lost_all_links(content: Content, old: StandingPage) -> bool:
    had = {outlink.url for outlink in unpack_outlinks(old.packed_outlinks)}
    return len(had) >= SOME_LINKS and had.isdisjoint(each.url for each in content.outlinks or ())


def is_doubtful(result: FetchResult, standing: Standing | None) -> bool:
    """Whether an answer that is taken at once should be asked for again all the same."""
    content = result.content
    if isinstance(standing, StandingReadme) and content and content.record:
        has_fewer = len(content.links or ()) < standing.links_on({standing.path})
        return has_fewer and not content.record["readme_truncated"]
    if result.kind == Kind.PAGE and content and content.record:
        return not (content.text or content.record["title"])
    return result.is_diverted

"""A site's page as a document: its main text in Markdown, with its language and date."""

import re
from typing import NamedTuple

from turbohtml import Document, Element
from turbohtml.extract import DateExtraction, dates

from crawler.extract.frame import find_frame
from crawler.extract.html import base_url, drop_unshown, parse_html, shown_text, title_of
from crawler.extract.main_text import drop_clutter, drop_controls, outermost, region_with_title
from crawler.extract.markdown import to_markdown
from crawler.extract.model import DocumentRules
from crawler.extract.notation import mark_drawn_formulas
from crawler.extract.tabs import label_tabs
from crawler.urls import normalize_url

_LANGUAGE_TAG = re.compile(r"([A-Za-z]{2,3})((?:-[A-Za-z0-9]{2,8}){0,4})")
_DATED_METADATA = (
    "meta:not([name*=modified i], [property*=modified i], [property*=updated i]),"
    " link[rel=canonical], script[type*='ld+json']"
)
# A date in the running text, or in a sidebar or a footer, may be the date of anything.
_DATELINES = (
    ":is(time, [itemprop=datePublished], [class*=publish i], [class*=byline i], [class*=meta],"
    " [class*=posted], [class~=date], [class*=-date], [class*=_date], [class*=Date])"
    ":not(code, pre, :is(pre, code, td, nav, aside) *, [itemprop=dateModified], [class*=pdated] *)"
)
_DATELINE_CHARS = 300
_PUBLICATION = DateExtraction(original=True, extensive_search=False)


class PageDocument(NamedTuple):
    """What `read_document` finds. None is for what the page does not say."""

    title: str | None
    markdown: str
    language: str | None
    published_at: str | None
    # Whether the user's selector for the main text matches nothing here.
    missed_selector: bool = False


def read_document(
    html: str,
    url: str,
    content_language: str | None = None,
    rules: DocumentRules | None = None,
) -> PageDocument:
    """Make a page's document. `content_language` is the header of that name."""
    rules = rules or DocumentRules()
    page = parse_html(html)
    base = base_url(page, url)
    title = title_of(page)
    language = _language(page, content_language)
    metadata = "".join(element.html for element in page.select(_DATED_METADATA))

    # The user's selectors are for the page as it was sent.
    chosen = outermost(page.select(rules.selector)) if rules.selector else []
    unwanted = page.select(rules.drop) if rules.drop else []
    mark_drawn_formulas(page)
    drop_unshown(page)
    frame = [] if chosen else find_frame(page, rules.frame)
    for element in unwanted:
        element.clear()
        if element.tag not in ("html", "body"):
            element.extract()
    # A byline may be a part of the frame, and so may the day on which the site was built.
    datelines = page.select(f":is(main, article, [role=main]) {_DATELINES}")
    for box in frame:
        box.extract()
    label_tabs(page)

    if chosen:
        parts = [Element("div", children=[each]) for each in chosen if each not in unwanted]
        content = Element("div", children=parts)
    else:
        content = region_with_title(page, title)
    published_at = _published_at(metadata, datelines or content.select(_DATELINES))
    drop_controls(content)
    if not chosen:
        drop_clutter(content, is_frame_known=bool(rules.frame))
    heading = content.select_one("h1")
    return PageDocument(
        title=title or (heading and shown_text(heading)) or None,
        markdown=to_markdown(content, lambda href: absolute_url(href, base)),
        language=language,
        published_at=published_at,
        missed_selector=bool(rules.selector and not chosen),
    )


def _language(page: Document, header: str | None) -> str | None:
    stated = [page.root and page.root.attr(name) for name in ("lang", "xml:lang")]
    metas = page.select("meta[http-equiv=content-language i], meta[property='og:locale']")
    for text in (*stated, *(meta.attr("content") for meta in metas), header):
        if tag := _LANGUAGE_TAG.fullmatch((text or "").strip().replace("_", "-")):
            return tag[1].lower() + tag[2]
    return None


def _published_at(metadata: str, datelines: list[Element]) -> str | None:
    short = outermost([each for each in datelines if len(each.text) < _DATELINE_CHARS])
    found = dates(metadata + "".join(each.html for each in short), _PUBLICATION)
    return found and found.date


def absolute_url(href: str, base: str) -> str | None:
    """Resolve a link. None is for one that only a browser can use, such as javascript:."""
    return href if href.startswith(("mailto:", "tel:")) else normalize_url(href, base)

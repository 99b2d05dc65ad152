"""A site's page as a document: its main content in Markdown, with its language and date."""

import re
from typing import NamedTuple

from turbohtml import Document
from turbohtml.extract import DateExtraction, dates

from crawler.extract.html import base_url, drop_unshown, parse_html, shown_text, title_of
from crawler.extract.main_text import drop_clutter, main_region
from crawler.extract.markdown import to_markdown
from crawler.urls import normalize_url

_LANGUAGE_TAG = re.compile(r"([A-Za-z]{2,3})((?:-[A-Za-z0-9]{2,8}){0,4})")
_DATED_METADATA = (
    "meta:not([name*=modified i], [property*=modified i], [property*=updated i]),"
    " link[rel=canonical], script[type*='ld+json']"
)
# A date in the running text may be the date of anything.
_PUBLICATION = DateExtraction(original=True, extensive_search=False)


class PageDocument(NamedTuple):
    """What `read_document` finds. None is for what the page does not say."""

    title: str | None
    markdown: str
    language: str | None
    published_at: str | None


def read_document(html: str, url: str, content_language: str | None = None) -> PageDocument:
    """`content_language` is the header of that name."""
    page = parse_html(html)
    base, title = base_url(page, url), title_of(page)
    language = _language(page, content_language)
    metadata = "".join(element.html for element in page.select(_DATED_METADATA))
    drop_unshown(page)
    content, _ = main_region(page)
    # A sidebar's and a footer's dates are not the page's own.
    published = dates(metadata + content.html, _PUBLICATION)
    drop_clutter(content)
    heading = content.select_one("h1")
    return PageDocument(
        title=title or (heading and shown_text(heading)) or None,
        markdown=to_markdown(content, lambda href: absolute_url(href, base)),
        language=language,
        published_at=published and published.date,
    )


def _language(page: Document, header: str | None) -> str | None:
    stated = [page.root and page.root.attr(name) for name in ("lang", "xml:lang")]
    metas = page.select("meta[http-equiv=content-language i], meta[property='og:locale']")
    for text in (*stated, *(meta.attr("content") for meta in metas), header):
        if tag := _LANGUAGE_TAG.fullmatch((text or "").strip().replace("_", "-")):
            return tag[1].lower() + tag[2]
    return None


def absolute_url(href: str, base: str) -> str | None:
    """None for a link that only works within a browser, such as javascript: and data:."""
    return href if href.startswith(("mailto:", "tel:")) else normalize_url(href, base)

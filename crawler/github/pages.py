"""Read GitHub's three kinds of page, and build pages like them from the API's results."""

import hashlib
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import fields
from typing import Any

import orjson

from crawler.errors import BrokenBody, UnreadablePage, WrongPage
from crawler.extract.lists.markup import (
    HEADINGS,
    Element,
    blob_path,
    image_source,
    is_picture_wrapper,
    parse_fragment,
    parse_page,
    select,
    text_of,
)
from crawler.extract.lists.readme import RenderedReadme
from crawler.extract.model import Readme, Repository
from crawler.github.facts import as_count, as_text, as_time, is_empty, read_facts
from crawler.github.parts import (
    EMBEDDED_JSON,
    Parts,
    dig,
    overview,
    require_whole,
    sliced_parts,
    whole_parts,
)
from crawler.urls.github import DEFAULT_README, repo_name

_README_PATH = re.compile(rb'"(?:\.github/|docs/)?readme\.(?:md|markdown|rst|adoc|org|txt)"', re.I)


def read_repository(html: bytes, hosts: Collection[str] = ()) -> Repository:
    """Read a home page. Raises BrokenBody, WrongPage, UnreadablePage or LimitExceeded."""
    require_whole(html)
    if _is_built(html):
        facts = _built_facts(html)
        _add_readme(facts, _built_readme(html), hosts)
        return facts
    if parts := sliced_parts(html):
        # Only the whole page is trusted to say that something is missing.
        with suppress(UnreadablePage, WrongPage):
            return read_home_page(parts, hosts)
    return read_home_page(whole_parts(html), hosts)


def read_home_page(parts: Parts, hosts: Collection[str] = ()) -> Repository:
    """Read a home page of GitHub's own that has been taken apart."""
    facts = read_facts(parts)
    article, facts.readme_file = _find_readme(parts)
    if article is not None and _add_readme(facts, article, hosts).may_be_cut():
        facts.readme_truncated = True
        facts.readme_file = facts.readme_file or DEFAULT_README
    return facts


def _add_readme(facts: Repository, article: Element, hosts: Collection[str]) -> RenderedReadme:
    """Read the README into `facts`, and decide whether the repository is a list."""
    if facts.readme_truncated:
        facts.readme_file = facts.readme_file or DEFAULT_README
    file = facts.readme_file or DEFAULT_README
    document = RenderedReadme(article, facts.repo, file, hosts)
    facts.is_list, facts.readme = document.read_as_readme(facts)
    facts.readme.digest = _digest(article, document.whole_text, facts.repo, file)
    return document


def _find_readme(parts: Parts) -> tuple[Element | None, str | None]:
    """Return the README and its "REF/PATH". Raises UnreadablePage if it is unclear."""
    frame, payload, article = parts
    files = dig(overview(payload), "overviewFiles")
    tabs = files if isinstance(files, list) else []
    for tab in tabs:
        if dig(tab, "preferredFileType") == "readme":
            return _listed_readme(tab, article)
    # With no README, the article may be another tab's, such as the code of conduct.
    is_other_tab = bool(tabs) and all(map(_is_other_tab, tabs))
    if article is not None and not is_other_tab:
        path = as_text(select(frame, "string(//div[@id='readme']/@data-tagsearch-path)"))
        return article, path and f"HEAD/{path}"
    if is_empty(parts):
        return None, None
    if _announces_readme(parts):
        raise UnreadablePage("the page has a README that we can't find")
    if is_other_tab or files == []:
        return None, None
    if payload or not select(frame, "//h2[.='About'] | //*[contains(@class, 'repository-meta')]"):
        raise UnreadablePage("the page does not say whether there is a README")
    return None, None


def _is_other_tab(tab: object) -> bool:
    kind = dig(tab, "preferredFileType")
    return isinstance(kind, str) and "readme" not in f"{kind} {dig(tab, 'path')}".lower()


def _announces_readme(parts: Parts) -> bool:
    """Return whether the markup, or JSON of any shape, shows that there is a README."""
    scripts = select(parts.frame, EMBEDDED_JSON)
    return bool(
        select(parts.frame, "//*[@id='readme'] | //a[@href='#readme' or @href='#readme-ov-file']")
        or _README_PATH.search(orjson.dumps(parts.payload) + "".join(scripts).encode())
    )


def _listed_readme(file: dict[str, Any], article: Element | None) -> tuple[Element, str | None]:
    if file.get("timedOut"):
        raise UnreadablePage("GitHub timed out rendering the README")
    if article is None:
        if not isinstance(rendered := file.get("richText"), str):
            raise UnreadablePage("the page has a README that we can't find")
        article = parse_fragment(rendered)
    ref = as_text(file.get("refName")) or "HEAD"
    path = as_text(file.get("path"))
    return article, path and f"{ref}/{path}"


def read_sub_page(
    html: bytes,
    repo: str,
    hosts: Collection[str] = (),
    *,
    is_readme: bool = False,
    is_list: bool = True,
) -> Readme:
    """Read the blob page of one of `repo`'s Markdown files, or of the README itself."""
    require_whole(html)
    article = _built_readme(html) if _is_built(html) else _rendered_file(whole_parts(html))
    document = RenderedReadme(article, repo, DEFAULT_README, hosts)
    return document.read(is_list=is_list, keep_title=not is_readme)


def readme_element(html: bytes, *, is_sub_page: bool) -> tuple[Element | None, str | None]:
    """Return the rendered Markdown of a home page or a blob page, and a README's "REF/PATH"."""
    require_whole(html)
    if _is_built(html):
        return _built_readme(html), None if is_sub_page else _built_facts(html).readme_file
    parts = whole_parts(html)
    return (_rendered_file(parts), None) if is_sub_page else _find_readme(parts)


def _rendered_file(parts: Parts) -> Element:
    blobs = [parts.payload.get("codeViewBlobRoute"), parts.payload.get("blob")]
    if any(dig(blob, "richTextTruncated") for blob in blobs):
        raise UnreadablePage("GitHub cut the file short")
    if parts.article is not None:
        return parts.article
    for blob in blobs:
        if isinstance(rendered := dig(blob, "richText"), str):
            return parse_fragment(rendered)
    raise UnreadablePage("the page has no rendered file")


def read_topic(html: bytes) -> list[str]:
    """Return OWNER/NAME of each repository on a topic page."""
    require_whole(html)
    page = parse_page(html)
    route = "//meta[@name='route-pattern'][starts-with(@content, '/topics/')]"
    if not select(page, f"{route} | //title[contains(., '· GitHub Topics')]"):
        raise UnreadablePage("not a topic page")
    paths = select(page, "//article//h3/a/@href")
    names = (repo_name(path) or repo_name(f"github.com{path}") for path in paths)
    repos = list(dict.fromkeys(filter(None, names)))
    if not repos and not select(page, "//text()[contains(., 'been used on any public repo')]"):
        raise UnreadablePage("the topic page has no repositories that we can find")
    return repos


# A README's digest

# The elements that Markdown has a sign for, and the attributes that change that sign.
_MARKDOWN_TAGS = (
    *("a", "img", "pre", "code", "kbd", "b", "strong", "i", "em", "del", "s", "sub", "sup", "br"),
    *("p", "hr", "blockquote", "ul", "ol", "li", "input", "dt", "dd", "tr", "th", "td", *HEADINGS),
)
_ATTRIBUTE_OF = {"input": "checked", "th": "align", "td": "colspan"}
# An uploaded picture's address is signed anew for each request.
_SIGNATURE = re.compile(r"\?jwt=[\w.-]+")


def picture_url(image: Element, repo: str, file: str) -> str:
    """Return a picture's own address. GitHub serves a repository's pictures from /raw/."""
    source = image_source(image)
    if not source or ":" in source or source.startswith("//"):
        return source
    return blob_path(source, repo, file).replace(f"/{repo}/blob/", f"/{repo}/raw/", 1)


def _digest(article: Element, text: str, repo: str, file: str) -> str:
    """Hash a README's text, links, pictures and structure, which is far quicker than converting it.

    The rest of its markup depends on who rendered it and how it was parsed, and has random ids.
    """
    if not text and article.find(".//img") is None:
        return ""
    parts = [text]
    for element in article.iter(*_MARKDOWN_TAGS):
        tag = element.tag
        if tag == "a":
            if element.get("class") != "anchor" and not is_picture_wrapper(element):
                parts += (element.get("href", ""), element.text or "")
        elif tag == "img":
            parts += (picture_url(element, repo, file), element.get("alt", ""))
        elif tag == "pre":
            parts += (_code_language(element), text_of(element).rstrip())
        elif tag in HEADINGS:
            parts.append(f"{tag} {text_of(element).strip()}")
        elif tag in ("ul", "ol"):
            parts.append(f"{tag} {element.get('start')} {len(element)}")
        elif tag != "code" or next(element.iterancestors("pre"), None) is None:
            attribute = element.get(_ATTRIBUTE_OF[tag]) if tag in _ATTRIBUTE_OF else None
            parts.append(f"{tag} {attribute} {(element.text or '').strip()}")
    return hashlib.sha256(_SIGNATURE.sub("", "\0".join(parts)).encode()).hexdigest()[:32]


def _code_language(block: Element) -> str:
    box = block.getparent()
    highlighted = "" if box is None else box.get("class", "").partition("highlight-source-")[2]
    return block.get("lang") or highlighted.partition(" ")[0]


# Built pages, which let the API's results be stored and read as GitHub's own pages are

# The policy keeps a README's raw HTML inert if someone opens the stored page in a browser.
_BUILT_START = (
    b'<!DOCTYPE html>\n<html><head><meta charset="utf-8">'
    b'<meta name="generator" content="awesome-crawler">'
    b'<meta http-equiv="Content-Security-Policy" content="default-src \'none\'">'
    b'<script type="application/json">'
)
_BUILT_MIDDLE = b'</script></head>\n<body><article class="markdown-body">'
_BUILT_END = b"</article></body></html>\n"
_FACTS = [field.name for field in fields(Repository) if field.name not in ("is_list", "readme")]
# As on GitHub, tags that would swallow the rest of the README are shown as text...
_RAW_TEXT_TAG = re.compile(
    r"<(?=/?(?:iframe|noembed|noframes|plaintext|script|style|textarea|title|xmp)[\s/>])", re.I
)
# ...and those that would end it or steer the page are dropped.
_PAGE_TAG = re.compile(r"</?(?:article|base|body|head|html|meta)(?:[\s/][^<>]*)?>", re.I)


def build_page(facts: Repository, readme_html: str | None, markdown: str | None = None) -> bytes:
    """Build a page that `read_repository` reads. `is_list` and `readme` are worked out anew."""
    stored = {name: getattr(facts, name) for name in _FACTS}
    return _build(stored, readme_html or "", markdown)


def build_sub_page(readme_html: str, markdown: str | None = None) -> bytes:
    """Build a page that `read_sub_page` reads."""
    return _build({}, readme_html, markdown)


def _build(facts: dict[str, object], readme_html: str, markdown: str | None) -> bytes:
    if markdown is not None:
        facts = facts | {"markdown": markdown}
    data = orjson.dumps(facts).replace(b"<", b"\\u003c")
    readme = _RAW_TEXT_TAG.sub("&lt;", _PAGE_TAG.sub("", readme_html))
    return b"".join(
        (_BUILT_START, data, _BUILT_MIDDLE, readme.encode(errors="replace"), _BUILT_END)
    )


def _is_built(html: bytes) -> bool:
    return html.startswith(_BUILT_START)


def _built_readme(html: bytes) -> Element:
    return parse_fragment(_split_built(html)[1])


def _built_facts(html: bytes) -> Repository:
    try:
        data = orjson.loads(_split_built(html)[0])
        repo = as_text(data["repo"])
        repo_id = as_count(data["id"])
        if repo is None or repo_id is None:
            raise UnreadablePage("the page does not name its repository")
        return Repository(
            repo,
            repo_id,
            description=as_text(data["description"]),
            homepage=as_text(data["homepage"]),
            stars=as_count(data["stars"]),
            forks=as_count(data["forks"]),
            topics=[name for topic in data["topics"] if (name := as_text(topic))],
            language=as_text(data["language"]),
            license=as_text(data["license"]),
            archived=bool(data["archived"]),
            fork_of=as_text(data["fork_of"]),
            created_at=as_time(data["created_at"]),
            pushed_at=as_time(data["pushed_at"]),
            readme_truncated=bool(data["readme_truncated"]),
            readme_file=as_text(data["readme_file"]),
        )
    except (KeyError, TypeError, ValueError):
        raise UnreadablePage("the page's facts are damaged") from None


def _split_built(html: bytes) -> tuple[bytes, bytes]:
    data, middle, readme = html[len(_BUILT_START) :].partition(_BUILT_MIDDLE)
    if not middle or not readme.endswith(_BUILT_END):
        raise BrokenBody("the page ends in the middle")
    return data, readme[: -len(_BUILT_END)]

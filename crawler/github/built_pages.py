"""Our own small pages, which let the API's answers be stored and read as GitHub's pages are."""

import re
from dataclasses import fields

import orjson

from crawler.errors import BrokenBody, UnreadablePage
from crawler.extract.lists.markup import Element, parse_fragment
from crawler.extract.model import Repository
from crawler.github.facts import as_count, as_text, as_time
from crawler.text import clean

# The policy keeps a README's raw HTML inert if someone opens the stored page in a browser.
_START = (
    b'<!DOCTYPE html>\n<html><head><meta charset="utf-8">'
    b'<meta name="generator" content="awesome-crawler">'
    b'<meta http-equiv="Content-Security-Policy" content="default-src \'none\'">'
    b'<script type="application/json">'
)
_MIDDLE = b'</script></head>\n<body><article class="markdown-body">'
_END = b"</article></body></html>\n"
_FACTS = [field.name for field in fields(Repository) if field.name not in ("is_list", "readme")]
# As on GitHub, tags that would swallow the rest of the README are shown as text...
_RAW_TEXT_TAG = re.compile(
    r"<(?=/?(?:iframe|noembed|noframes|plaintext|script|style|textarea|title|xmp)[\s/>])", re.I
)
# ...and those that would end it or steer the page are dropped.
_PAGE_TAG = re.compile(r"</?(?:article|base|body|head|html|meta)(?:[\s/][^<>]*)?>", re.I)


def build_page(facts: Repository, readme_html: str | None, markdown: str | None = None) -> bytes:
    """A page that `read_repository` reads back. `is_list` and `readme` are worked out anew."""
    stored = {name: _storable(getattr(facts, name)) for name in _FACTS}
    return _build(stored, readme_html or "", markdown)


def build_sub_page(readme_html: str, markdown: str | None = None) -> bytes:
    """A page that `read_sub_page` reads back."""
    return _build({}, readme_html, markdown)


def _storable(value: object) -> object:
    if isinstance(value, list):
        return [_storable(item) for item in value]
    if type(value) is int:
        return as_count(value)
    return clean(value) if isinstance(value, str) else value


def _build(facts: dict[str, object], readme_html: str, markdown: str | None) -> bytes:
    if markdown is not None:
        facts = facts | {"markdown": markdown}
    data = orjson.dumps(facts).replace(b"<", b"\\u003c")
    readme = _RAW_TEXT_TAG.sub("&lt;", _PAGE_TAG.sub("", readme_html))
    return b"".join((_START, data, _MIDDLE, readme.encode(errors="replace"), _END))


def is_built(html: bytes) -> bool:
    return html.startswith(_START)


def built_readme(html: bytes) -> Element:
    return parse_fragment(_split(html)[1])


def built_markdown(html: bytes) -> str | None:
    """The source that a list's page was rendered from, where it was kept."""
    markdown: str | None = orjson.loads(_split(html)[0]).get("markdown")
    return markdown


def built_facts(html: bytes) -> Repository:
    try:
        data = orjson.loads(_split(html)[0])
        repo, repo_id = as_text(data["repo"]), as_count(data["id"])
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


def _split(html: bytes) -> tuple[bytes, bytes]:
    data, middle, readme = html[len(_START) :].partition(_MIDDLE)
    if not middle or not readme.endswith(_END):
        raise BrokenBody("the page ends in the middle")
    return data, readme[: -len(_END)]

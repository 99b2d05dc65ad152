"""Fill a catalog through its writer, without a crawl."""

import gzip
import hashlib
import zlib

from crawler.catalog.results import Content, FetchResult
from crawler.catalog.writer import CatalogWriter
from crawler.extract.model import Link
from crawler.storage.raw import FolderStore, RawPage
from crawler.urls.github import sub_page_key

FETCHED_AT = "2026-06-01T12:00:00Z"


def entry(target, description=None, *, section=("Tools",), title=None, path="", kind="entry"):
    url = f"https://github.com/{target}{path}"
    return Link(target, url, kind, title or target.split("/")[1], description, tuple(section))


def mention(target, **details):
    return entry(target, kind="mention", **details)


def repo(name, links=(), text="", **facts):
    url = f"https://github.com/{name}"
    record = {"repo": name, "id": zlib.crc32(name.encode()), "url": url, "depth": 1, "stars": 100}
    record |= {"fetched_at": FETCHED_AT, "readme_truncated": False} | facts
    links = [entry(link) if isinstance(link, str) else link for link in links]
    content = Content(url, FETCHED_AT, outlinks=[], record=record, links=links, text=text)
    content.main_digest = hashlib.sha256(text.encode()).hexdigest()
    return FetchResult(name.lower(), "repo", 1, outcome="ok", status=200, content=content)


def awesome(name, links, **facts):
    return repo(name, links, is_list=True, **facts)


def sub_page(name, path, links):
    """A sub-page of the list `name`. With the path "", its whole README."""
    data = {"list": name, "list_id": zlib.crc32(name.encode()), "is_readme": not path}
    links = [entry(link) if isinstance(link, str) else link for link in links]
    key = sub_page_key(name, path or "README.md")
    content = Content(f"https://github.com/{key}", FETCHED_AT, outlinks=[], links=links)
    return FetchResult(key, "sub_page", 1, data=data, outcome="ok", status=200, content=content)


def outside(url, title, description=None):
    return Link(None, url, "entry", title, description, ("Tools",))


def page(url, title, text="", **facts):
    record = {"url": url, "title": title, "depth": 1, "status": 200, "fetched_at": FETCHED_AT}
    record |= {"html_sha256": hashlib.sha256(text.encode()).hexdigest()} | facts
    content = Content(url, FETCHED_AT, outlinks=[], record=record, text=text, twin_digest=url)
    content.main_digest = hashlib.sha256(text.encode()).hexdigest()
    return FetchResult(url, "page", 1, outcome="ok", status=200, content=content)


def gone(name, kind="repo"):
    return FetchResult(name.lower(), kind, 1, outcome="gone", reason="HTTP 404", status=404)


def failed(name, reason):
    return FetchResult(name.lower(), "repo", 1, outcome="failed", reason=reason)


def renamed(old, new):
    return FetchResult(
        old.lower(), "repo", 1, outcome="moved", reason=f"renamed to {new}", new_name=new
    )


def raw_page(result, html, headers):
    """Give a result a raw page, and return that for `fill`."""
    sha256 = hashlib.sha256(html).hexdigest()
    result.content.html_sha256 = result.content.record["html_sha256"] = sha256
    result.content.headers = headers
    return RawPage(sha256, gzip.compress(html))


def fill(storage, *results, pages=(), pass_id=1):
    with storage.catalog() as db:
        raw = FolderStore(storage.data_dir / "pages", gzipped=True)
        CatalogWriter(db, raw, "test", pass_id).write(results, pages)

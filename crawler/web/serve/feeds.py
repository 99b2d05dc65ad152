"""Serves the changes as an Atom feed and as a Markdown digest, a page at a time."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from crawler.changes import ChangeRecord
from crawler.changes.formats import atom_feed, markdown_digest, title_for
from crawler.library.catalog import Catalog
from crawler.web.serve.parameters import LAST_PAGE, ChangesPage
from crawler.web.serve.queries import Queries, SiteQueries

PAGE_SIZE = 500
router = APIRouter()


@router.get("/changes.atom")
async def atom(
    request: Request, queries: SiteQueries, asked: Annotated[ChangesPage, Query()]
) -> Response:
    changes, has_more = await _page(queries, asked)
    first = request.url.remove_query_params("page") if asked.page > 1 else request.url
    links = {"self": str(request.url), "first": str(first)}
    if has_more and asked.page < LAST_PAGE:
        links["next"] = _next_url(request, asked)
    feed = atom_feed(
        changes,
        title=title_for(asked.q, asked.list),
        subtitle=_more(request, asked) if has_more else None,
        links=links,
    )
    return Response(feed, media_type="application/atom+xml; charset=utf-8")


@router.get("/changes.md")
async def digest(
    request: Request, queries: SiteQueries, asked: Annotated[ChangesPage, Query()]
) -> Response:
    changes, has_more = await _page(queries, asked)
    text = markdown_digest(changes, title=title_for(asked.q, asked.list))
    if has_more:
        text += f"\n{_more(request, asked)}\n"
    return Response(text, media_type="text/markdown")


async def _page(queries: Queries, asked: ChangesPage) -> tuple[list[ChangeRecord], bool]:
    """Return the page's changes, and whether there are older ones."""
    offset = (asked.page - 1) * PAGE_SIZE
    changes = await queries.run(
        Catalog.changes, asked.q, limit=PAGE_SIZE + 1, offset=offset, **asked.selection()
    )
    return changes[:PAGE_SIZE], len(changes) > PAGE_SIZE


def _next_url(request: Request, asked: ChangesPage) -> str:
    return str(request.url.include_query_params(page=asked.page + 1))


def _more(request: Request, asked: ChangesPage) -> str:
    if asked.page == LAST_PAGE:
        return "There are older changes. `scrapy changes -o FILE` writes all."
    return f"A page has {PAGE_SIZE} changes. Older ones are at {_next_url(request, asked)}"

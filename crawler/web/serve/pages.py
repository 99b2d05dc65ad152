"""The site's pages."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from crawler.changes.formats import by_day_and_list, title_for
from crawler.library.catalog import Catalog
from crawler.library.records import Details
from crawler.search.names import NotInCatalog
from crawler.web.serve.layout import (
    arranged,
    entries_of,
    flag_counts,
    mentions,
    outline,
    quotes,
    star_chart,
)
from crawler.web.serve.parameters import ChangesPage, Link, ListPage, RankingPage, SearchPage
from crawler.web.serve.queries import Queries, SiteQueries
from crawler.web.serve.rendering import address, render

FRONT_ROWS, ROWS, CHANGE_ROWS = 6, 25, 100
BLOCK_ROWS = 5 * ROWS
RANKINGS: dict[str, Callable[..., list[Any]]] = {
    "top": Catalog.top,
    "novel": Catalog.novel,
    "rising": Catalog.rising,
}
router = APIRouter()


@router.get("/")
async def front(request: Request, queries: SiteQueries) -> Response:
    return render(
        request,
        "front.html",
        totals=await queries.run(Catalog.totals),
        lists=await queries.run(Catalog.top, "list", limit=12),
        changes=await queries.run(Catalog.changes, limit=FRONT_ROWS),
        **{x: (await _ranked(queries, x, RankingPage()))[:FRONT_ROWS] for x in RANKINGS},
    )


@router.get("/search")
async def search(
    request: Request, queries: SiteQueries, asked: Annotated[SearchPage, Query()]
) -> Response:
    if not asked.q:
        return RedirectResponse(address("/top", asked.given()))
    offset = (asked.page - 1) * ROWS
    hits = await queries.run(Catalog.search, asked.q, limit=ROWS, offset=offset, **asked.filters())
    return render(request, "search.html", asked=asked, hits=hits)


@router.get("/top")
@router.get("/novel")
@router.get("/rising")
async def ranking(
    request: Request, queries: SiteQueries, asked: Annotated[RankingPage, Query()]
) -> Response:
    name, offset = request.url.path.lstrip("/"), (asked.page - 1) * ROWS
    hits = await _ranked(queries, name, asked)
    values = {"hits": hits[:ROWS], "has_more": len(hits) > ROWS, "offset": offset}
    return render(request, "ranking.html", asked=asked, ranking=name, **values)


@router.get("/project/{owner}/{name}")
async def project(request: Request, queries: SiteQueries, owner: str, name: str) -> Response:
    return _details(request, await queries.run(Catalog.show, f"{owner}/{name}"))


@router.get("/link")
async def link(request: Request, queries: SiteQueries, asked: Annotated[Link, Query()]) -> Response:
    return _details(request, await queries.run(Catalog.show, asked.url))


@router.get("/list/{owner}/{name}")
async def contents(
    request: Request,
    queries: SiteQueries,
    owner: str,
    name: str,
    asked: Annotated[ListPage, Query()],
) -> Response:
    try:
        found = await queries.run(Catalog.contents, f"{owner}/{name}")
    except NotInCatalog:
        # A list that no crawl has read yet still has what other lists say of it.
        await queries.run(Catalog.show, f"{owner}/{name}")
        return RedirectResponse(address(f"/project/{owner}/{name}"))
    sections, entries = arranged(found, asked), entries_of(found)
    return render(
        request,
        "list.html",
        asked=asked,
        list=found,
        sections=sections,
        outline=outline(sections),
        entries=entries,
        flag_counts=flag_counts(entries),
        has_pushes=any(entry.pushed_at for entry in entries),
    )


@router.get("/changes")
async def changes(
    request: Request, queries: SiteQueries, asked: Annotated[ChangesPage, Query()]
) -> Response:
    end = asked.page * CHANGE_ROWS
    found = await queries.run(Catalog.changes, asked.q, limit=end + 1, **asked.selection())
    values = {"days": by_day_and_list(found[end - CHANGE_ROWS : end]), "has_more": len(found) > end}
    return render(
        request, "changes.html", asked=asked, heading=title_for(asked.q, asked.list), **values
    )


@router.get("/api/")
async def api_guide(request: Request) -> Response:
    return render(request, "api.html", operations=request.app.openapi()["paths"])


async def _ranked(queries: Queries, name: str, asked: RankingPage) -> list[Any]:
    """From the page's first row on. Several pages cost little more than one, so they share."""
    block, within = divmod((asked.page - 1) * ROWS, BLOCK_ROWS)
    hits = await queries.run(
        RANKINGS[name],
        asked.kind,
        limit=BLOCK_ROWS + 1,
        offset=block * BLOCK_ROWS,
        **asked.filters(),
    )
    return hits[within:]


def _details(request: Request, thing: Details) -> Response:
    said = {"quotes": quotes(thing), "mentions": mentions(thing)}
    return render(
        request, "project.html", thing=thing, chart=star_chart(thing.star_history), **said
    )

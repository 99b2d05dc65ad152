"""The site's pages and feeds."""

from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import RedirectResponse

from crawler.changes import ChangeRecord
from crawler.changes.formats import atom_feed, markdown_digest, title_for
from crawler.library.catalog import Catalog
from crawler.library.records import Details
from crawler.search.names import NotInCatalog
from crawler.search.query import matches, parse
from crawler.web.serve import layout
from crawler.web.serve.parameters import (
    FIELD_NAMES,
    LAST_PAGE,
    ChangesParameters,
    FilterParameters,
    LinkParameters,
    ListParameters,
    RankingParameters,
    SearchParameters,
    SubjectsParameters,
)
from crawler.web.serve.queries import Queries, SiteQueries
from crawler.web.serve.rendering import address, render

FRONT_ROWS = 6
ROWS = 25
CHANGE_ROWS = 100
FEED_ROWS = 500
OFFERED_VALUES = 100
# Several pages of a ranking cost little more than one, so they are read and cached together.
BLOCK_ROWS = 5 * ROWS
RANKINGS: dict[str, Callable[..., list[Any]]] = {
    "top": Catalog.top,
    "novel": Catalog.novel,
    "rising": Catalog.rising,
}
router = APIRouter()


@router.get("/")
async def front(request: Request, queries: SiteQueries) -> Response:
    rankings = {}
    for name in RANKINGS:
        rankings[name] = (await _ranked(queries, name, RankingParameters()))[:FRONT_ROWS]
    newest = await queries.run(Catalog.changes, kinds="added", limit=FRONT_ROWS)
    newest = newest or await queries.run(Catalog.changes, limit=FRONT_ROWS)
    return render(
        request,
        "front.html",
        totals=await queries.run(Catalog.totals),
        fields=await queries.run(Catalog.subjects),
        changes=newest,
        keys=await _keys_of(queries, newest),
        **rankings,
    )


@router.get("/subjects")
async def subjects(
    request: Request, queries: SiteQueries, asked: Annotated[SubjectsParameters, Query()]
) -> Response:
    terms = parse(asked.q)
    fields = {}
    for field, members in (await queries.run(Catalog.subjects)).items():
        found = [
            each for each in members if matches(terms, f"{each.name} {each.description or ''}")
        ]
        if found:
            fields[field] = found
    return render(request, "subjects.html", asked=asked, fields=fields)


@router.get("/search")
async def search(
    request: Request, queries: SiteQueries, asked: Annotated[SearchParameters, Query()]
) -> Response:
    if not asked.q:
        return RedirectResponse(address("/top", asked.given()))
    offset = (asked.page - 1) * ROWS
    hits = await queries.run(
        Catalog.search,
        asked.q,
        limit=ROWS,
        offset=offset,
        as_typed=asked.as_typed,
        **asked.filters(),
    )
    replaced = hits.alternative_to
    return render(
        request,
        "search.html",
        drops=await queries.run(Catalog.dropped_from, replaced) if replaced else [],
        asked=asked,
        hits=hits,
        window={"limit": ROWS, "offset": offset or None},
        **await _form(queries, asked, has_rows=bool(hits)),
    )


@router.get("/top")
@router.get("/novel")
@router.get("/rising")
async def ranking(
    request: Request, queries: SiteQueries, asked: Annotated[RankingParameters, Query()]
) -> Response:
    name = request.url.path.lstrip("/")
    offset = (asked.page - 1) * ROWS
    hits = await _ranked(queries, name, asked)
    return render(
        request,
        "ranking.html",
        asked=asked,
        ranking=name,
        hits=hits[:ROWS],
        has_history=(await queries.run(Catalog.totals)).histories > 0,
        has_more=len(hits) > ROWS,
        window={"limit": ROWS, "offset": offset or None},
        **await _form(queries, asked, has_rows=bool(hits)),
    )


async def _ranked(queries: Queries, name: str, asked: RankingParameters) -> list[Any]:
    """Return a ranking from the page's first row to the end of its block."""
    block, within = divmod((asked.page - 1) * ROWS, BLOCK_ROWS)
    hits = await queries.run(
        RANKINGS[name],
        asked.kind,
        limit=BLOCK_ROWS + 1,
        offset=block * BLOCK_ROWS,
        **asked.filters(),
    )
    return hits[within:]


async def _form(queries: Queries, asked: FilterParameters, *, has_rows: bool) -> dict[str, Any]:
    """Return the values that the filters offer, and the error that explains an empty page."""
    error = None if has_rows else await queries.run(Catalog.why_empty, **asked.filters())
    return {"offered": await queries.run(_commonest_values), "errors": [error] if error else []}


def _commonest_values(catalog: Catalog) -> dict[str, list[str]]:
    by_argument = catalog.filter_values().items()
    return {FIELD_NAMES.get(name, name): values[:OFFERED_VALUES] for name, values in by_argument}


@router.get("/project/{owner}/{name}")
async def project(request: Request, queries: SiteQueries, owner: str, name: str) -> Response:
    return _details(request, await queries.run(Catalog.show, f"{owner}/{name}"))


@router.get("/link")
async def link(
    request: Request, queries: SiteQueries, asked: Annotated[LinkParameters, Query()]
) -> Response:
    return _details(request, await queries.run(Catalog.show, asked.url))


def _details(request: Request, thing: Details) -> Response:
    return render(
        request,
        "project.html",
        thing=thing,
        chart=layout.star_chart(thing.star_history),
        quotes=layout.quotes(thing),
        mentions=layout.mentions(thing),
    )


@router.get("/list/{owner}/{name}")
async def contents(
    request: Request,
    queries: SiteQueries,
    owner: str,
    name: str,
    asked: Annotated[ListParameters, Query()],
) -> Response:
    try:
        found = await queries.run(Catalog.contents, f"{owner}/{name}")
    except NotInCatalog:
        # A list that no crawl has read yet still has what other lists say of it.
        await queries.run(Catalog.show, f"{owner}/{name}")
        return RedirectResponse(address(f"/project/{owner}/{name}"))
    chosen = layout.sections_under(found.sections, asked.section) if asked.section else []
    sections = chosen or found.sections
    entries = layout.entries_of(sections)
    return render(
        request,
        "list.html",
        asked=asked,
        list=found,
        has_section=bool(chosen),
        sections=layout.arranged(sections, asked),
        outline=list(layout.outline(found.sections)),
        entries=entries,
        highlights=layout.highlights(entries),
        flag_counts=layout.flag_counts(entries),
        has_pushes=any(entry.pushed_at for entry in entries),
    )


@router.get("/changes")
async def changes(
    request: Request, queries: SiteQueries, asked: Annotated[ChangesParameters, Query()]
) -> Response:
    offset = (asked.page - 1) * CHANGE_ROWS
    found = await queries.run(
        Catalog.changes_page, asked.q, limit=CHANGE_ROWS, offset=offset, **asked.selection()
    )
    return render(
        request,
        "changes.html",
        asked=asked,
        heading=title_for(asked.q, asked.list),
        found=found,
        keys=await _keys_of(queries, [each for group in found.groups for each in group.changes]),
        window={"limit": CHANGE_ROWS, "offset": offset or None},
    )


async def _keys_of(queries: Queries, records: list[ChangeRecord]) -> dict[str, str]:
    return await queries.run(Catalog.keys_of, tuple(record.url for record in records))


@router.get("/changes.atom")
async def atom(
    request: Request, queries: SiteQueries, asked: Annotated[ChangesParameters, Query()]
) -> Response:
    records, has_more = await _feed_page(queries, asked)
    first = request.url.remove_query_params("page") if asked.page > 1 else request.url
    links = {"self": str(request.url), "first": str(first)}
    if has_more and asked.page < LAST_PAGE:
        links["next"] = _next_url(request, asked)
    feed = atom_feed(
        records,
        title=title_for(asked.q, asked.list),
        subtitle=_where_the_rest_is(request, asked) if has_more else None,
        links=links,
    )
    return Response(feed, media_type="application/atom+xml; charset=utf-8")


@router.get("/changes.md")
async def digest(
    request: Request, queries: SiteQueries, asked: Annotated[ChangesParameters, Query()]
) -> Response:
    records, has_more = await _feed_page(queries, asked)
    text = markdown_digest(records, title=title_for(asked.q, asked.list))
    if has_more:
        text += f"\n{_where_the_rest_is(request, asked)}\n"
    return Response(text, media_type="text/markdown")


async def _feed_page(queries: Queries, asked: ChangesParameters) -> tuple[list[ChangeRecord], bool]:
    """Return the changes of a feed's page, and whether there are older ones."""
    offset = (asked.page - 1) * FEED_ROWS
    records = await queries.run(
        Catalog.changes, asked.q, limit=FEED_ROWS + 1, offset=offset, **asked.selection()
    )
    return records[:FEED_ROWS], len(records) > FEED_ROWS


def _next_url(request: Request, asked: ChangesParameters) -> str:
    return str(request.url.include_query_params(page=asked.page + 1))


def _where_the_rest_is(request: Request, asked: ChangesParameters) -> str:
    if asked.page == LAST_PAGE:
        return "There are older changes. The command `changes -o FILE` writes all."
    return f"A page has {FEED_ROWS} changes. Older ones are at {_next_url(request, asked)}"


@router.get("/api/")
async def api_guide(request: Request, queries: SiteQueries) -> Response:
    best = {}
    for hit in reversed(await queries.run(Catalog.top, "all", limit=BLOCK_ROWS)):
        best[hit.kind] = hit
    for hit in await queries.run(Catalog.top, "list", limit=ROWS):
        if hit.fetched:
            best.setdefault("list", hit)
    return render(request, "api.html", operations=request.app.openapi()["paths"], best=best)

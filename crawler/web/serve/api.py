"""The JSON under /api/. Its records are the catalog's, with the fields that `--json` prints."""

from collections.abc import Callable
from dataclasses import dataclass, make_dataclass
from typing import Annotated, Any, Generic, TypeVar, get_type_hints

import orjson
from fastapi import APIRouter, Query, Response

from crawler.changes import ChangeRecord
from crawler.library import records
from crawler.library.catalog import Catalog
from crawler.web.serve.parameters import (
    ApiChangesParameters,
    ApiLinkParameters,
    ApiRankingParameters,
    ApiSearchParameters,
)
from crawler.web.serve.queries import Queries, SiteQueries

T = TypeVar("T")
# A named tuple would be described as an array.
ChangeObject: Any = make_dataclass("ChangeRecord", get_type_hints(ChangeRecord).items())


@dataclass
class Results(Generic[T]):
    """A stretch of results. If `has_more`, raise `offset` for the next."""

    results: list[T]
    has_more: bool


@dataclass
class SearchResults(Results[records.SearchHit]):
    """A stretch of a search's results, and how its words were read.

    `corrected` was searched for instead, if a word seemed mistyped. `other_reading` is what else
    may have been meant, and `unmatched` has the words that nothing in the catalog has.
    """

    total: int
    corrected: str | None
    other_reading: str | None
    unmatched: list[str]
    alternative_to: str | None


@dataclass
class Error:
    """Why a request was refused."""

    error: str


router = APIRouter(
    responses={"4XX": {"model": Error}, "503": {"model": Error}},
    generate_unique_id_function=lambda route: route.name,
)


@router.get("/search", response_model=SearchResults)
async def search(queries: SiteQueries, asked: Annotated[ApiSearchParameters, Query()]) -> Response:
    """The best answers to a search, among projects, lists, outside links and pages."""
    hits = await queries.run(
        Catalog.search,
        asked.q,
        limit=asked.limit,
        offset=asked.offset,
        as_typed=asked.as_typed,
        **asked.filters(),
    )
    return _json(SearchResults(results=list(hits), **vars(hits)))


@router.get("/top", response_model=Results[records.Hit])
async def top(queries: SiteQueries, asked: Annotated[ApiRankingParameters, Query()]) -> Response:
    """The best by score."""
    return await _ranking(queries, Catalog.top, asked)


@router.get("/novel", response_model=Results[records.NovelHit])
async def novel(queries: SiteQueries, asked: Annotated[ApiRankingParameters, Query()]) -> Response:
    """The best of the young, little known or newly listed."""
    return await _ranking(queries, Catalog.novel, asked)


@router.get("/rising", response_model=Results[records.RisingHit])
async def rising(queries: SiteQueries, asked: Annotated[ApiRankingParameters, Query()]) -> Response:
    """What gained the most lists and stars in the last 30 days."""
    return await _ranking(queries, Catalog.rising, asked)


@router.get("/project/{owner}/{name}", response_model=records.Details)
async def project(queries: SiteQueries, owner: str, name: str) -> Response:
    """A repository: what each list says of it, its score, its stars over time, its alternatives."""
    return _json(await queries.run(Catalog.show, f"{owner}/{name}"))


@router.get("/link", response_model=records.Details)
async def link(queries: SiteQueries, asked: Annotated[ApiLinkParameters, Query()]) -> Response:
    """The same for an entry outside GitHub."""
    return _json(await queries.run(Catalog.show, asked.url))


@router.get("/list/{owner}/{name}", response_model=records.ListContents, name="list")
async def contents(queries: SiteQueries, owner: str, name: str) -> Response:
    """A list's sections in order, with what is known of each entry."""
    return _json(await queries.run(Catalog.contents, f"{owner}/{name}"))


@router.get("/changes", response_model=Results[ChangeObject])
async def changes(
    queries: SiteQueries, asked: Annotated[ApiChangesParameters, Query()]
) -> Response:
    """What was added, relinked, removed, renamed, archived, lost or changed, newest first."""
    found = await queries.run(
        Catalog.changes, asked.q, limit=asked.limit + 1, offset=asked.offset, **asked.selection()
    )
    results = [each._asdict() for each in found[: asked.limit]]
    return _json(Results(results, has_more=len(found) > asked.limit))


@router.get("/totals", response_model=records.Totals)
async def totals(queries: SiteQueries) -> Response:
    """How many projects, lists, outside links and pages there are."""
    return _json(await queries.run(Catalog.totals))


async def _ranking(
    queries: Queries, ranking: Callable[..., list[Any]], asked: ApiRankingParameters
) -> Response:
    hits = await queries.run(
        ranking, asked.kind, limit=asked.limit + 1, offset=asked.offset, **asked.filters()
    )
    return _json(Results(hits[: asked.limit], len(hits) > asked.limit))


def _json(value: object) -> Response:
    return Response(orjson.dumps(value), media_type="application/json")

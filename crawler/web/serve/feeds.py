"""The changes as Atom and as Markdown."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from crawler.changes import ChangeRecord
from crawler.changes.formats import atom_feed, markdown_digest, title_for
from crawler.library.catalog import Catalog
from crawler.web.serve.parameters import Period
from crawler.web.serve.queries import Queries, SiteQueries

MOST_CHANGES = 500
router = APIRouter()


@router.get("/changes.atom")
async def atom(
    request: Request, queries: SiteQueries, asked: Annotated[Period, Query()]
) -> Response:
    changes = await _newest(queries, asked, MOST_CHANGES)
    feed = atom_feed(changes, title=title_for(asked.q, asked.list), self_url=str(request.url))
    return Response(feed, media_type="application/atom+xml; charset=utf-8")


@router.get("/changes.md")
async def digest(queries: SiteQueries, asked: Annotated[Period, Query()]) -> Response:
    changes = await _newest(queries, asked, MOST_CHANGES + 1)
    text = markdown_digest(changes[:MOST_CHANGES], title=title_for(asked.q, asked.list))
    if len(changes) > MOST_CHANGES:
        text += f"\nThese are the newest {MOST_CHANGES}. `scrapy changes -o FILE.md` writes all.\n"
    return Response(text, media_type="text/markdown")


async def _newest(queries: Queries, asked: Period, limit: int) -> list[ChangeRecord]:
    return await queries.run(
        Catalog.changes, asked.q, since=asked.since, on_list=asked.list, limit=limit
    )

"""Datasette over the catalog: read-only, on loopback, opening on the projects."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson
from datasette import Request, Response
from datasette.app import Datasette
from datasette.filters import FilterArguments
from datasette.plugins import pm
from markupsafe import Markup
from pluggy import HookimplMarker

from crawler.search.index import LABELS, TEXTS, expression, forms_for
from crawler.search.query import matches, parse
from crawler.urls.github import GITHUB
from crawler.web import listening

HOST = "127.0.0.1"
# The index is of things, and would offer every entry of a thing that one list describes so.
IN_ENTRY = "has_words(:words, list, section, title, description, coalesce(repo, url))"
IN_INDEX = """id IN (
    SELECT rowid FROM search WHERE search MATCH :search
    UNION SELECT rowid FROM search_text WHERE search_text MATCH :search_text
)"""
LINKS = " · ".join(
    f'<a href="/catalog/{view}">{view.replace("_", " ").capitalize()}</a>'
    for view in ("projects", "lists", "entries", "site_pages")
)
VIEWS: dict[str, dict[str, Any]] = {
    "projects": {"sort_desc": "score", "facets": ["language", {"array": "topics"}, "archived"]},
    "lists": {"sort_desc": "score", "facets": [{"array": "topics"}]},
    "entries": {"facets": ["list"]},
    "site_pages": {"sort": "url", "facets": ["depth"]},
}
SETTINGS = {
    "sql_time_limit_ms": 20_000,
    "facet_time_limit_ms": 5_000,
    "default_facet_size": 8,
    "default_page_size": 50,
    "suggest_facets": False,
    "truncate_cells_html": 300,
}
hookimpl = HookimplMarker("datasette")


class Plugin:
    """Our hooks into Datasette."""

    __name__ = "awesome-crawler"

    @hookimpl(trylast=True)
    def prepare_connection(self, conn: sqlite3.Connection) -> None:
        conn.create_function("has_words", -1, _has_words, deterministic=True)

    @hookimpl(trylast=True)
    def filters_from_request(self, request: Request, table: str) -> FilterArguments | None:
        """Turn the search box into a condition."""
        if table not in VIEWS:
            return None
        text = request.args.get("_search", "").strip()
        context = {"supports_search": True, "search": text}
        if not text:
            return FilterArguments([], extra_context=context)
        params = {"words": text} | {each: _expression(each, text) for each in (LABELS, TEXTS)}
        where = IN_ENTRY if table == "entries" else IN_INDEX
        return FilterArguments([where], params, [f'search matches "{text}"'], context)

    @hookimpl
    def register_routes(self) -> list[tuple[str, Callable[..., Any]]]:
        return [("^/$", _open_first_view)]

    @hookimpl
    def render_cell(self, value: object, column: str) -> object:
        if column == "repo" and isinstance(value, str):
            return Markup('<a href="{0}/{1}">{1}</a>').format(GITHUB, value)
        if column in ("topics", "section") and isinstance(value, str):
            with suppress(ValueError, TypeError):
                return (", " if column == "topics" else " › ").join(orjson.loads(value)) or " "
        return None


async def _open_first_view(datasette: Datasette) -> Response:
    has_repos = await datasette.get_database().execute("SELECT 1 FROM repos LIMIT 1")
    return Response.redirect("/catalog/projects" if has_repos.rows else "/catalog/site_pages")


def _expression(table: str, text: str) -> str:
    groups = [forms_for("sqlite", table, term) for term in parse(text)]
    return expression("sqlite", [groups]) or '""'


_terms = lru_cache(maxsize=16)(parse)


def _has_words(query: str, *texts: str | None) -> bool:
    terms = _terms(query)
    return bool(terms) and matches(terms, " ".join(filter(None, texts)))


def datasette_for(catalog: Path) -> Datasette:
    if not pm.has_plugin(Plugin.__name__):
        pm.register(Plugin(), Plugin.__name__)
    tables = {name: view | {"description_html": LINKS} for name, view in VIEWS.items()}
    metadata = {"title": "awesome-crawler", "databases": {"catalog": {"tables": tables}}}
    # Datasette can't open a changing file in a read-only folder, and there it can't change.
    fixed = [] if os.access(catalog.parent, os.W_OK) else [catalog]
    return Datasette([catalog], immutables=fixed, metadata=metadata, settings=SETTINGS)


def serve(catalog: Path, port: int) -> None:
    """Serve until interrupted."""
    listening.run(datasette_for(catalog).app(), listening.listen(HOST, port))

"""Puts the site together with its headers and error pages, and starts it."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from http import HTTPStatus
from ipaddress import ip_address
from typing import Any

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crawler import __version__
from crawler.errors import BadUsage, CrawlerError
from crawler.search.names import NotInCatalog
from crawler.storage import Storage
from crawler.web import listening
from crawler.web.serve import api, pages
from crawler.web.serve.parameters import refuse_repeats
from crawler.web.serve.queries import Queries
from crawler.web.serve.rendering import render

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self';"
    " form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def serve(storage: Storage, host: str, port: int) -> None:
    """Serve until interrupted."""
    with listening.listen(host, port) as listener, closing(Queries(storage)) as queries:
        # Or any web page could read the catalog, by pointing a name of its own at loopback.
        is_private = ip_address(listener.getsockname()[0]).is_loopback
        hosts = [*LOOPBACK_NAMES, host, listening.address_of(listener)] if is_private else ["*"]
        listening.run(build_app(queries, hosts), listener)


def build_app(queries: Queries, hosts: Sequence[str] = LOOPBACK_NAMES) -> ASGIApp:
    """Build the site, which answers only under the names in `hosts`."""
    app = FastAPI(
        title="awesome-crawler",
        summary="A catalog of what awesome lists carry. Read-only.",
        version=__version__,
        openapi_url="/api/openapi.json",
        # Both load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        exception_handlers={
            CrawlerError: _catalog_error,
            RequestValidationError: _bad_parameters,
            HTTPException: _no_route,
        },
        dependencies=[Depends(refuse_repeats)],
    )
    app.state.queries = queries
    app.include_router(api.router, prefix="/api")
    app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(packages=[("crawler.web", "static")]))
    return _with_headers(TrustedHostMiddleware(app, hosts, www_redirect=False))


def _with_headers(app: ASGIApp) -> ASGIApp:
    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        # FastAPI's routes don't answer HEAD. The server keeps its own scope, and drops the body.
        as_get = {**scope, "method": "GET"} if scope.get("method") == "HEAD" else scope
        await app(as_get, receive, send_with_headers)

    return wrapped


async def _catalog_error(request: Request, error: CrawlerError) -> Response:
    if isinstance(error, BadUsage):
        return _refusal(request, 400, [error])
    if isinstance(error, NotInCatalog):
        return _refusal(request, 404, [error])
    return _refusal(request, 503, [error])


async def _bad_parameters(request: Request, error: RequestValidationError) -> Response:
    return _refusal(request, 400, [_as_bad_usage(problem) for problem in error.errors()])


async def _no_route(request: Request, error: HTTPException) -> Response:
    causes = {404: f"There is no page at {request.url.path}.", 405: "This site is read-only."}
    cause = causes.get(error.status_code, error.detail)
    response = _refusal(request, error.status_code, [CrawlerError(cause)])
    response.headers.update(error.headers or {})
    return response


def _as_bad_usage(problem: Mapping[str, Any]) -> BadUsage:
    name = problem["loc"][-1]
    if problem["type"] == "extra_forbidden":
        return BadUsage(f"There is no parameter '{name}' here.")
    if problem["type"] == "missing":
        return BadUsage(f"The parameter '{name}' is required.")
    return BadUsage(f"The parameter '{name}' is wrong. {problem['msg']}.", argument=name)


def _refusal(request: Request, status: int, errors: Sequence[CrawlerError]) -> Response:
    """Name the errors: as JSON under /api/, and elsewhere as a page that keeps the form."""
    if request.url.path.startswith("/api/"):
        return JSONResponse({"error": " ".join(map(str, errors))}, status)
    page = render(request, "error.html", heading=HTTPStatus(status).phrase, errors=errors)
    page.status_code = status
    return page

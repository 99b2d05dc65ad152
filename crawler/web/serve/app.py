"""Puts the site together, and starts it."""

import gc
from collections.abc import Sequence
from contextlib import closing
from ipaddress import ip_address

from fastapi import Depends, FastAPI
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import MutableHeaders
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from crawler import __version__
from crawler.storage import Storage
from crawler.web import listening
from crawler.web.serve import api, feeds, pages
from crawler.web.serve.answers import Answers
from crawler.web.serve.errors import HANDLERS
from crawler.web.serve.parameters import refuse_repeats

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
    with listening.listen(host, port) as listener, closing(Answers(storage)) as answers:
        # Or any web page could read the catalog, by pointing a name of its own at loopback.
        is_private = ip_address(listener.getsockname()[0]).is_loopback
        hosts = [*LOOPBACK_NAMES, host, listening.host_of(listener)] if is_private else ["*"]
        app = build_app(answers, hosts)
        # Or each full collection walks all that was imported, and every client waits for it.
        gc.freeze()
        # A long list is thousands of objects, which would set off collections of all kept answers.
        gc.set_threshold(20_000)
        listening.run(app, listener)


def build_app(answers: Answers, hosts: Sequence[str] = LOOPBACK_NAMES) -> ASGIApp:
    app = FastAPI(
        title="awesome-crawler",
        summary="A catalog of what awesome lists carry. Read-only.",
        version=__version__,
        openapi_url="/api/openapi.json",
        # Both load their scripts from another host.
        docs_url=None,
        redoc_url=None,
        exception_handlers=HANDLERS,
        dependencies=[Depends(refuse_repeats)],
    )
    app.state.answers = answers
    app.include_router(api.router, prefix="/api")
    app.include_router(pages.router, include_in_schema=False)
    app.include_router(feeds.router, include_in_schema=False)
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

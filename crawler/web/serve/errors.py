"""Errors as answers that name the cause: JSON under /api/, and elsewhere a page."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from crawler.errors import BadUsage, CrawlerError
from crawler.search.names import NotInCatalog
from crawler.web.serve.rendering import render


async def _catalog_error(request: Request, error: CrawlerError) -> Response:
    status = 400 if isinstance(error, BadUsage) else 404 if isinstance(error, NotInCatalog) else 503
    return _refusal(request, status, str(error))


async def _bad_parameters(request: Request, error: RequestValidationError) -> Response:
    return _refusal(request, 400, " ".join(map(_cause, error.errors())))


async def _no_route(request: Request, error: HTTPException) -> Response:
    causes = {404: f"There is no page at {request.url.path}.", 405: "This site is read-only."}
    cause = causes.get(error.status_code, error.detail)
    return _refusal(request, error.status_code, cause, error.headers)


def _cause(problem: Mapping[str, Any]) -> str:
    name = problem["loc"][-1]
    if problem["type"] == "extra_forbidden":
        return f"There is no parameter '{name}' here."
    if problem["type"] == "missing":
        return f"The parameter '{name}' is required."
    return f"The parameter '{name}' is wrong. {problem['msg']}."


def _refusal(
    request: Request, status: int, cause: str, headers: Mapping[str, str] | None = None
) -> Response:
    if request.url.path.startswith("/api/"):
        return JSONResponse({"error": cause}, status, headers)
    page = render(request, "error.html", heading=HTTPStatus(status).phrase, cause=cause)
    page.status_code = status
    page.headers.update(headers or {})
    return page


HANDLERS: dict[Any, Any] = {
    CrawlerError: _catalog_error,
    RequestValidationError: _bad_parameters,
    HTTPException: _no_route,
}

"""The templates, and what they may call."""

from fastapi import Request
from fastapi.responses import HTMLResponse

from crawler.urls import normalize_url
from crawler.web.serve import addresses, wording
from crawler.web.serve.marking import marked
from crawler.web.serve.parameters import LAST_PAGE
from crawler.web.templating import environment_for

_environment = environment_for(__package__, "templates")
_environment.globals |= {
    "LAST_PAGE": LAST_PAGE,
    "address": addresses.address,
    "page_of": addresses.page_of,
    "page_of_change": addresses.page_of_change,
}
_environment.filters |= {
    "age": wording.age,
    "compact": wording.compact,
    "counted": wording.counted,
    "day": wording.day,
    "http_url": normalize_url,
    "marked": marked,
    # A filter is called in a fraction of the time that a function is.
    "page_of_entry": addresses.page_of_entry,
    "short_url": wording.short_url,
}


def render(request: Request, template: str, /, **values: object) -> HTMLResponse:
    page = _environment.get_template(template)
    return HTMLResponse(page.render(path=request.url.path, **values))

"""How a request says what link it follows."""

from typing import TYPE_CHECKING

from crawler.catalog.results import Outlink

if TYPE_CHECKING:
    from scrapy import Request

OUTLINK = "outlink"
# In an outlink's `data`: nothing says that this sitemap exists.
IS_GUESS = "is_guess"


def outlink_of(request: "Request") -> Outlink:
    """With none in its meta, it is an ordinary link. A middleware may have changed its URL."""
    outlink: Outlink = request.meta.get(OUTLINK) or Outlink(request.url)
    return outlink if outlink.url == request.url else outlink._replace(url=request.url)

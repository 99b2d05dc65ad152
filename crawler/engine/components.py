"""Which components run, and how they find each other."""

from typing import TypeVar

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings

T = TypeVar("T")

# Redirects, retries, depth and scope go through the frontier, which also needs every status.
# These stay on for `scrapy shell` and for spiders that are not ours.
REPLACED_BY_THE_FRONTIER = {
    "DOWNLOADER_MIDDLEWARES": (
        "scrapy.downloadermiddlewares.offsite.OffsiteMiddleware",
        "scrapy.downloadermiddlewares.redirect.MetaRefreshMiddleware",
        "scrapy.downloadermiddlewares.redirect.RedirectMiddleware",
        "scrapy.downloadermiddlewares.retry.RetryMiddleware",
    ),
    "SPIDER_MIDDLEWARES": (
        "scrapy.spidermiddlewares.depth.DepthMiddleware",
        "scrapy.spidermiddlewares.httperror.HttpErrorMiddleware",
        "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware",
        "scrapy.spidermiddlewares.referer.RefererMiddleware",
        "scrapy.spidermiddlewares.start.StartSpiderMiddleware",
        "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware",
    ),
}
COOKIES = "scrapy.downloadermiddlewares.cookies.CookiesMiddleware"


def turn_off_replaced(settings: BaseSettings) -> None:
    for name, paths in REPLACED_BY_THE_FRONTIER.items():
        components = settings.getdict(name) | dict.fromkeys(paths)
        settings.set(name, components, priority="cmdline")
    # Scrapy imports even what is turned off, and this brings in `requests`.
    if not settings.getbool("COOKIES_ENABLED"):
        settings["DOWNLOADER_MIDDLEWARES_BASE"].pop(COOKIES, None)


def extension(crawler: Crawler, kind: type[T]) -> T:
    """An extension that the caller is of no use without, so its absence turns the caller off."""
    if (found := crawler.get_extension(kind)) is None:
        raise NotConfigured
    return found

"""Follows redirects for robots.txt and the shell. A page's redirect goes through the frontier."""

from scrapy import Request
from scrapy.downloadermiddlewares import redirect
from scrapy.http import Response


class RedirectMiddleware(redirect.RedirectMiddleware):
    def handle_referer(self, request: Request, response: Response) -> None:
        """We send no Referer."""

"""Read github.com's pages, and build pages like them from what the API gives."""

from crawler.extract.github.built_pages import build_page, build_sub_page
from crawler.extract.github.pages import read_repository, read_sub_page, read_topic
from crawler.extract.github.rendering import render_markdown, resolve_links

__all__ = [
    "build_page",
    "build_sub_page",
    "read_repository",
    "read_sub_page",
    "read_topic",
    "render_markdown",
    "resolve_links",
]

"""Read github.com's pages, and build pages like them from what the API gives."""

from crawler.extract.lists.rendering import render_markdown, resolve_links
from crawler.github.built_pages import build_page, build_sub_page
from crawler.github.pages import read_repository, read_sub_page, read_topic, readme_element

__all__ = [
    "build_page",
    "build_sub_page",
    "read_repository",
    "read_sub_page",
    "read_topic",
    "readme_element",
    "render_markdown",
    "resolve_links",
]

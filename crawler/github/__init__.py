"""Read github.com's pages and its API's results. Nothing here touches the network."""

from crawler.extract.lists.markup import render_markdown, resolve_links
from crawler.github.pages import (
    build_page,
    build_sub_page,
    read_repository,
    read_sub_page,
    read_topic,
    readme_element,
)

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

"""Read github.com's pages, and build pages like them from what the API gives."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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

# Imported when first used, since `search` needs `keys` but none of the parsers.
_MODULES = ("extract.lists.rendering", "github.built_pages", "github.pages")


def __getattr__(name: str) -> Any:
    for module in _MODULES if name in __all__ else ():
        if found := getattr(import_module(f"crawler.{module}"), name, None):
            return found
    raise AttributeError(f"module 'crawler.github' has no attribute {name!r}")

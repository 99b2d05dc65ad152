"""Optional dependencies, which are imported only when used."""

from collections.abc import Iterator
from contextlib import contextmanager

from crawler.errors import CrawlerError


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise CrawlerError(
            f"{feature} needs the {extra} extra ({error}). "
            f"In a checkout of awesome-crawler: pip install '.[{extra}]'"
        ) from error

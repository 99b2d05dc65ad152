"""The search index and the scores, which follow the catalog at a distance."""

from crawler.db import Database


def refresh(db: Database) -> None:
    """Bring the search index and the scores up to date with the `stale` keys."""

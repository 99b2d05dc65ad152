"""What changed in the catalog, and when."""

from collections import Counter

from crawler.storage.database import Database


def count_changes(db: Database, pass_id: int) -> Counter[str]:
    """A pass's changes, under the names that `status --json` gives them."""
    query = "SELECT change, count(*) FROM changes WHERE pass_id = ? GROUP BY change"
    return Counter(dict(db.rows(query, pass_id)))

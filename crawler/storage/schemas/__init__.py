"""Every stored format, as steps of SQL. A released step is never edited."""

from crawler.storage.database import Schema

CATALOG = Schema(
    "catalog",
    __name__,
    steps=(
        ("catalog.1.sql", "discovery.1.sql", "search.1.{dialect}.sql"),
        (
            "catalog.2.sql",
            "pass_times.2.{dialect}.sql",
            "indexes_made.2.{dialect}.sql",
            "events.2.sql",
            "indexes_dropped.2.{dialect}.sql",
            "visits.2.sql",
            "search.2.common.sql",
            "search.2.{dialect}.sql",
        ),
        ("catalog.3.sql", "history.3.sql", "documents.3.sql", "search.3.sql"),
    ),
    is_slow_to_upgrade=True,
)
FRONTIER = Schema(
    "frontier", __name__, steps=(("frontier.1.sql",), ("frontier.2.sql",)), is_volatile=True
)
HOSTS = Schema("host table", __name__, steps=(("hosts.1.sql",),))

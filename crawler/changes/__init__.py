"""What lists added and dropped, and what became of repositories and pages. Imports no Scrapy."""

from crawler.catalog.events import Change
from crawler.changes.query import (
    ChangeGroup,
    ChangeRecord,
    ChangesPage,
    Selection,
    changes_of_pass,
    read_changes,
    read_changes_page,
)

__all__ = [
    "Change",
    "ChangeGroup",
    "ChangeRecord",
    "ChangesPage",
    "Selection",
    "changes_of_pass",
    "read_changes",
    "read_changes_page",
]

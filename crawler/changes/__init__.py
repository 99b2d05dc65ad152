"""What lists added and dropped, and what became of repositories and pages. Imports no Scrapy."""

from crawler.catalog.events import Change
from crawler.changes.query import ChangeRecord, changes_of_pass, read_changes

__all__ = ["Change", "ChangeRecord", "changes_of_pass", "read_changes"]

"""The items that pipelines and feeds see: the public records of `crawler.catalog.records`."""

from scrapy import Field, Item

from crawler.catalog.records import PAGE_FIELDS, REPO_FIELDS
from crawler.catalog.results import Content
from crawler.engine.lease import Task
from crawler.storage.raw import RawPage


class Record(Item):
    """The underscored attributes are for our own pipelines, and stay out of feeds."""

    _task: Task
    _content: Content
    _raw: RawPage | None


class RepoItem(Record):
    """A `RepoRecord`, and under `links` a dict of a `LinkRecord` for each link of its README."""

    fields = {name: Field() for name in (*REPO_FIELDS, "links")}  # noqa: RUF012


class PageItem(Record):
    """A `PageRecord`."""

    fields = {name: Field() for name in PAGE_FIELDS}  # noqa: RUF012

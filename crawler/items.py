"""The items that pipelines and feeds see: the public records of `crawler.catalog.records`."""

from scrapy import Field, Item

from crawler.catalog.records import PAGE_FIELDS, REPO_FIELDS


class RepoItem(Item):
    """A `RepoRecord`, and under `links` a dict of a `LinkRecord` for each link of its README."""

    fields = {name: Field() for name in (*REPO_FIELDS, "links")}  # noqa: RUF012


class PageItem(Item):
    """A `PageRecord`."""

    fields = {name: Field() for name in PAGE_FIELDS}  # noqa: RUF012

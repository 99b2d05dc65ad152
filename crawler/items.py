"""The items that pipelines and feeds see: the public records of `crawler.catalog.records`."""

from scrapy import Field, Item

from crawler.catalog.results import Content
from crawler.engine.lease import Task
from crawler.storage.raw import RawPage


class Record(Item):
    """The underscored attributes are for our own pipelines, and stay out of feeds."""

    _task: Task
    _content: Content
    _raw: RawPage | None


class RepoItem(Record):
    repo = Field()
    id = Field()
    url = Field()
    depth = Field()
    description = Field()
    homepage = Field()
    stars = Field()
    forks = Field()
    topics = Field()
    language = Field()
    license = Field()
    archived = Field()
    fork_of = Field()
    created_at = Field()
    pushed_at = Field()
    is_list = Field()
    readme_truncated = Field()
    html_sha256 = Field()
    fetched_at = Field()
    extra = Field()
    links = Field()


class PageItem(Record):
    url = Field()
    title = Field()
    depth = Field()
    status = Field()
    html_sha256 = Field()
    fetched_at = Field()
    extra = Field()

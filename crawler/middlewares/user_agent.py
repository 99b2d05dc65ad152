"""Tells site owners who is crawling."""

from typing import Self

from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.useragent import UserAgentMiddleware

from crawler.text import clean


class ContactMiddleware(UserAgentMiddleware):
    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        agent, contact = crawler.settings["USER_AGENT"], crawler.settings["CRAWLER_CONTACT"]
        return cls(f"{agent} (+{clean(contact)})" if contact else agent)

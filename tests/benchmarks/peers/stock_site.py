"""Stock Scrapy with JOBDIR: save each page of a site, note its title, text and links, follow."""

import hashlib
from pathlib import Path

import scrapy
from scrapy.linkextractors import LinkExtractor


class StockSite(scrapy.Spider):
    name = "stock_site"
    allowed_domains = ("127.0.0.1",)
    links = LinkExtractor()

    async def start(self):
        Path("pages").mkdir()
        yield scrapy.Request(self.url)

    def parse(self, response):
        Path(f"pages/{hashlib.sha256(response.body).hexdigest()}.html").write_bytes(response.body)
        urls = {link.url.partition("#")[0] for link in self.links.extract_links(response)}
        title, text = response.css("title::text").get(), response.xpath("string(//body)").get()
        yield {"url": response.url, "title": title, "text": text, "links": sorted(urls)}
        yield from response.follow_all(urls)

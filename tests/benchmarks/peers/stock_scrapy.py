"""Stock Scrapy with JOBDIR: save each page, note its README's repository links, follow them."""

import hashlib
import os
import re
from pathlib import Path

import scrapy

BASE = os.environ["GITHUB_URL"]
REPO = re.compile(r"https://github\.com/([\w-]+/[\w.-]+)")


class Stock(scrapy.Spider):
    name = "stock"

    async def start(self):
        Path("pages").mkdir()
        yield scrapy.Request(f"{BASE}/bench/root")

    def parse(self, response):
        Path(f"pages/{hashlib.sha256(response.body).hexdigest()}.html").write_bytes(response.body)
        hrefs = response.css("article.markdown-body a::attr(href)").getall()
        names = {match[1].lower() for href in hrefs if (match := REPO.match(href))}
        yield {"url": response.url, "links": sorted(names)}
        for name in names:
            yield scrapy.Request(f"{BASE}/{name}")

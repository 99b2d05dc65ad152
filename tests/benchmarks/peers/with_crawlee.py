"""Crawlee for Python, doing what stock_scrapy.py does, with its default on-disk queue."""

import asyncio
import hashlib
import os
import re
from pathlib import Path

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler

BASE = os.environ["GITHUB_URL"]
REPO = re.compile(r"https://github\.com/([\w-]+/[\w.-]+)")


async def handle(context):
    body = await context.http_response.read()
    Path(f"pages/{hashlib.sha256(body).hexdigest()}.html").write_bytes(body)
    hrefs = context.selector.css("article.markdown-body a::attr(href)").getall()
    names = {match[1].lower() for href in hrefs if (match := REPO.match(href))}
    await context.push_data({"url": context.request.url, "links": sorted(names)})
    await context.add_requests([f"{BASE}/{name}" for name in names])


async def main():
    Path("pages").mkdir()
    crawler = ParselCrawler(
        request_handler=handle,
        concurrency_settings=ConcurrencySettings(
            min_concurrency=32, desired_concurrency=32, max_concurrency=32
        ),
        configure_logging=False,
    )
    await crawler.run([f"{BASE}/bench/root"])


if __name__ == "__main__":
    asyncio.run(main())

"""The floor: fetch and inflate every page named in a file, and do nothing with it."""

import asyncio
import sys
from pathlib import Path

import aiohttp


async def fetch_all(session, urls):
    for url in urls:
        async with session.get(url, raise_for_status=True) as response:
            await response.read()


async def main():
    urls = iter(Path(sys.argv[1]).read_text().split())
    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(fetch_all(session, urls) for _ in range(32)))


if __name__ == "__main__":
    asyncio.run(main())

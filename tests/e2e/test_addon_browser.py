"""Someone else's project that uses scrapy-playwright, in Chromium."""

import shutil

from tests.e2e.test_addon_kills import CRAWL, done, paths_of
from tests.e2e.test_render import needs_browser
from tests.e2e.theirs import lines, write
from tests.services import wait_until
from tests.standin import Reply, html

SETTINGS = f"""
JOBDIR = "job"
CONCURRENT_REQUESTS = 1
DOWNLOAD_HANDLERS = {{"http": "scrapy_playwright.handler.ScrapyPlaywrightDownloadHandler"}}
PLAYWRIGHT_LAUNCH_OPTIONS = {{"executable_path": {shutil.which("chromium")!r}}}
"""


@needs_browser
def test_a_request_that_holds_its_page_is_retried(project, server):
    server.pages["/"] = html()
    server.script("/", Reply(status=500, body="busy"))
    body = """
    async def start(self):
        yield scrapy.Request(URL + "/", meta={"playwright": True, "playwright_include_page": True})

    async def parse(self, response):
        page = response.meta["playwright_page"]
        yield {"path": await page.evaluate("location.pathname"), "status": response.status}
        await page.close()
"""
    write(project, server, body, SETTINGS)
    project.run(*CRAWL)
    assert lines(project) == [{"path": "/", "status": 200}]
    assert server.paths().count("/") == 2


@needs_browser
def test_a_resumed_queue_waits_for_a_login_in_the_browser(project, server):
    def members_only(visit):
        is_member = "member=1" in visit.headers.get("Cookie", "")
        return Reply(html(*paths), status=200 if is_member else 404)

    paths = [f"/page-{number}" for number in range(4)]
    server.pages |= dict.fromkeys(["/", *paths], members_only)
    server.pages["/login"] = "<button onclick=\"document.cookie = 'member=1'\">Log in</button>"
    body = """
    async def start(self):
        meta = {"playwright": True, "playwright_include_page": True}
        login = scrapy.Request(URL + "/login", meta=meta)
        page = (await self.crawler.engine.download_async(login)).meta["playwright_page"]
        await page.wait_for_timeout(3000)
        await page.click("button")
        await page.close()
        yield scrapy.Request(URL + "/", meta={"playwright": True})

    def parse(self, response):
        yield {"path": response.url.removeprefix(URL)}
        yield from response.follow_all(css="a", meta={"playwright": True})
"""
    write(project, server, body, SETTINGS)
    server.script("/page-1", Reply(fault="hang"))
    running = project.start(*CRAWL)
    server.wait_for(lambda: "/page-1" in server.paths(), timeout=60)
    wait_until(lambda: done(project) == 2)
    running.kill()
    # With room for a second page, which could be opened before the login is done.
    log = project.run(*CRAWL, CONCURRENT_REQUESTS=2).err
    assert "does not keep the browser's cookies" in log
    assert paths_of(lines(project)) == {"/", *paths}

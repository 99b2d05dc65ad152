"""The report, `serve` and `browse`, in headless Chromium."""

import re
import shutil
import signal
import socket
import time
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from crawler.storage import Storage
from tests.catalog.filling import awesome, entry, failed, fill, gone, renamed, repo
from tests.web.sample import GUIDE, HOSTILE, fill_sample

pytestmark = pytest.mark.slow
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def tab(browser):
    with browser.new_context() as context:
        yield context.new_page()


def two_passes(project):
    storage = Storage(project.data, project.settings.get("DATABASE_URL"))
    kept = ["x/best", entry("x/cxx", "A C++ compiler"), "x/old", "x/dead", "x/slow"]
    best = repo("x/best", stars=50_000, description=HOSTILE, language="Go", topics=["tea"])
    fill(storage, awesome("a/list", [*kept, "x/dropped"]), best, repo("x/dead"), repo("x/old"))
    fresh = repo("x/fresh", stars=20, language="Rust")
    news = [renamed("x/old", "x/new"), gone("x/dead"), failed("x/slow", HOSTILE), fresh]
    fill(storage, awesome("a/list", [*kept, "x/fresh"]), *news, pass_id=2)
    with storage.catalog() as db:
        start = db.now() - 5000
        db.execute("INSERT INTO passes VALUES (1, 'job', 0, 1), (2, 'job', ?, NULL)", start)
        pauses = dict.fromkeys([*range(100, 150), *range(700, 720)], HOSTILE)
        db.execute_values(
            "INSERT INTO samples VALUES {}",
            [(2, start + 5 * n, n, 999 - n, "host", 0.2, 1.0, pauses.get(n)) for n in range(900)],
        )


def test_the_report(any_project, tab):
    two_passes(any_project)
    any_project.run("report", "-o", "out.html")
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    tab.goto((any_project.folder / "out.html").as_uri())

    assert requests == [tab.url]
    assert tab.title().startswith("Crawl report")
    assert tab.locator("img, script").count() == 0
    assert tab.locator("#top a").first.get_attribute("href") == "https://github.com/x/best"
    assert tab.locator("#top small").first.text_content() == HOSTILE
    assert tab.locator("#novel a").first.inner_text() == "x/fresh"
    assert "899 done and 100 queued" in tab.inner_text("#progress")
    assert all(line.bounding_box()["width"] > 300 for line in tab.locator("polyline").all())
    assert (tab.locator("polyline").count(), tab.locator("#pace rect").count()) == (4, 2)
    assert re.search(r"gone\s+HTTP 404\s+1", tab.inner_text("#outcomes"))
    changes = ["1 added", "1 renamed", "1 lost", "1 removed"]
    assert tab.locator("#changes h3").all_inner_texts() == changes
    tab.set_viewport_size({"width": 360, "height": 800})
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


def test_the_report_of_an_empty_catalog(project, tab):
    Storage(project.data).catalog().close()
    project.run("report")
    tab.goto((project.folder / "report.html").as_uri())
    assert "No projects yet" in tab.inner_text("#top")


def announced_url(running, folder):
    for _ in range(1200):
        if found := re.search(r"http://\S+", (folder / "run-0.out").read_text()):
            return found[0]
        assert running.process.poll() is None, running.err
        time.sleep(0.05)
    raise TimeoutError("the server did not start")


def test_browse(project, tab):
    pytest.importorskip("datasette")
    two_passes(project)
    running = project.start("browse", "--port", 0)
    url = announced_url(running, project.folder)
    assert urlsplit(url).hostname == "127.0.0.1"

    def rows_after(action):
        with tab.expect_navigation():
            action()
        return tab.locator("td.col-repo").all_inner_texts()

    def searching(words):
        tab.fill("[name=_search]", words)
        return lambda: tab.press("[name=_search]", "Enter")

    assert rows_after(lambda: tab.goto(url))[0] == "x/best"
    assert tab.locator("td.col-description").first.inner_text() == HOSTILE
    assert rows_after(searching("c++")) == ["x/cxx"]
    assert rows_after(searching('"')) == []
    for facet, expected in (("tea", "x/best"), ("Rust", "x/fresh")):
        tab.goto(url)
        assert rows_after(tab.locator(".facet-info").get_by_text(facet).click) == [expected]
    assert rows_after(tab.get_by_role("link", name="Lists", exact=True).click) == ["a/list"]
    assert "x/new" in rows_after(tab.get_by_role("link", name="Entries", exact=True).click)
    assert tab.goto(f"{url}catalog").ok
    assert tab.goto(f"{url}catalog?sql=delete+from+repos").status == 400
    assert "Traceback" not in running.signal(signal.SIGINT).wait(0).err


SCREENS = [
    *("", "search?q=web+crawler&min_stars=1", "search?q=qqqqzz", "top?kind=all", "rising", "api/"),
    *("project/x/spider", "project/x/evil", f"link?{urlencode({'url': GUIDE})}"),
    *("list/a/list", "changes", "subjects", "search?q=alternative+to+x/spider"),
]
BRIGHTNESS = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"


def test_serve(project, tab):
    fill_sample(project.storage())
    running = project.start("serve", "--port", 0)
    url = announced_url(running, project.folder)
    assert urlsplit(url).hostname == "127.0.0.1"
    requests, complaints = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("console", lambda message: complaints.append(message.text))

    for width, scheme in ((360, "dark"), (1280, "light")):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme=scheme)
        for screen in SCREENS:
            assert tab.goto(url + screen).ok
            assert tab.evaluate("document.documentElement.scrollWidth") == width, screen
            assert (tab.evaluate(BRIGHTNESS) < 128) == (scheme == "dark")
            assert tab.locator("h1").count() == 1
            assert tab.title().endswith("awesome-crawler")

    # From the front page to a project, by keyboard alone.
    tab.goto(url)
    for key in ("Tab", "Enter", "Tab"):
        tab.keyboard.press(key)
    tab.keyboard.type("spider")
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    assert tab.url == f"{url}search?q=spider"
    for key in ("Tab", "Enter", "Tab", "Tab", "Tab", "Tab"):
        tab.keyboard.press(key)
    with tab.expect_navigation():
        tab.keyboard.press("Enter")
    assert tab.inner_text("h1") == "x/spider"

    tab.goto(f"{url}search?q=crawler")
    tab.get_by_text("Filters").click()
    tab.get_by_label("Archived").select_option("Only")
    with tab.expect_navigation():
        tab.get_by_role("button", name="Apply").click()
    assert tab.locator(".name").all_inner_texts() == ["x/small"]
    assert tab.get_by_label("Archived").input_value() == "true"

    assert complaints == []
    assert [each for each in requests if not each.startswith(url)] == []
    assert tab.request.get(url, headers={"Host": "other.example"}).status == 400
    assert running.signal(signal.SIGINT).wait(0).err == ""


@pytest.mark.parametrize("width", [360, 1280])
def test_getting_about_in_a_long_list(project, tab, width):
    entries = [
        entry(f"x/tool-{number}", "A tool", section=(f"Part {number // 10}",))
        for number in range(600)
    ]
    fill(project.storage(), awesome("a/awesome-tools", entries), repo("x/tool-405", stars=9000))
    tab.set_viewport_size({"width": width, "height": 800})
    tab.goto(announced_url(project.start("serve", "--port", 0), project.folder))

    def tap(name):
        tab.get_by_role("link", name=name, exact=True).last.click()

    tap("tools")
    expect(tab.locator("#the-best .name").first).to_have_text("tool-405")
    assert tab.evaluate("document.querySelector('aside nav').scrollWidth") < width
    tap("Contents ↑")
    expect(tab.get_by_placeholder("Search this list")).to_be_in_viewport()
    tap("Part 40 10")
    tap("Stars")
    expect(tab.locator(".entries .name").first).to_have_text("tool-405")
    expect(tab.locator(".entries .name").first).to_be_in_viewport()


def test_a_slip_is_mended_by_keyboard(project, tab):
    fill_sample(project.storage())
    url = announced_url(project.start("serve", "--port", 0), project.folder)
    tab.goto(f"{url}search?q=crawler&topic=scrapping&utm_source=mail")
    tab.locator("[aria-invalid]").focus()
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")
    expect(tab.locator(".name")).to_have_text(["x/spider"])


@pytest.mark.parametrize("command", ["browse", "serve"])
def test_a_port_that_is_taken(project, command):
    Storage(project.data).catalog().close()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Try --port 0" in project.run(command, "-p", taken.getsockname()[1], code=1).err

import json
from pathlib import Path

import pytest

from tests.harness import add_pages
from tests.services import wait_until
from tests.standin import Reply, html, worlds


def test_a_blog_gives_every_post_and_none_of_its_machinery(any_project, server):
    posts = worlds.blog(server, 60)
    ended = any_project.crawl_site(server.url, PAGE_PROCESSORS="crawler.processors.json_ld")
    pages = {page["url"].removeprefix(server.url): page for page in any_project.export("pages")}
    assert {*posts, "/bootcamp/", "/feedback/"} <= set(pages)
    types = [each["@type"] for each in pages[posts[0]]["extra"]["json_ld"]]
    assert "Recipe" in types
    asked = server.paths()
    assert len(asked) == len(set(asked))
    unwanted = ("wp-admin", "wp-json", "wp-login", "/feed/", "replytocom", "share=", "utm_", ".jpg")
    assert not [path for path in asked if any(word in path for word in unwanted)]
    for name in ("skip_wordpress", "skip_feeds", "skip_assets", "drop_tracking", "skip_calendars"):
        assert name in ended.err


def test_show_names_a_page_once(project, server):
    server.pages["/"] = html(title="Sourdough")
    project.crawl_site(server.url)
    assert project.run("show", f"{server.url}/").out.count("Sourdough") == 1


def test_scope_by_default_by_domains_and_blocked(new_project, new_server):
    seed, other, blocked = new_server(), new_server("127.0.0.2"), new_server("127.0.0.3")
    seed.pages["/"] = html(f"{other.url}/", f"{blocked.url}/", "/away")
    seed.pages["/away"] = Reply.redirect(f"{other.url}/landing")
    other.pages["/"] = other.pages["/landing"] = html()
    allowed = {"ALLOWED_PRIVATE_HOSTS": "127.0.0.2,127.0.0.3"}
    new_project("default", **allowed).crawl_site(seed.url)
    assert not other.log and not blocked.log
    project = new_project("listed", **allowed)
    project.crawl_site(seed.url, domains="127.0.0.2,127.0.0.3", BLOCKED_DOMAINS="127.0.0.3")
    assert sorted(other.paths()) == ["/", "/landing"] and not blocked.log
    assert project.outcomes()[f"{blocked.url}/"]["reason"] == "in BLOCKED_DOMAINS"


@pytest.mark.slow
def test_a_seeds_redirect_carries_its_scope_even_across_a_pause(project, new_server):
    # Ports stand in for http and https, and a proxy for the name server.
    proxy = new_server()
    old, new = f"http://blog.localhost:{proxy.port}", f"http://www.blog.localhost:{proxy.port}"
    proxy.pages |= {
        f"{old}/": Reply.redirect(f"{new}/"),
        f"{new}/": html("/a", f"{old}/back", f"http://shop.blog.localhost:{proxy.port}/"),
        f"{new}/a": html(title="a"),
        f"{old}/back": html(f"{new}/b"),
        f"{new}/b": html(title="b"),
    }
    project.env["http_proxy"] = proxy.url
    project.settings["ALLOWED_PRIVATE_HOSTS"] = "www.blog.localhost,shop.blog.localhost"
    project.crawl_site(old, CLOSESPIDER_PAGECOUNT=1)
    project.crawl_site(old)
    assert sorted(proxy.paths()) == sorted(proxy.pages)


@pytest.mark.slow
def test_scope_is_checked_again_when_a_job_resumes(project, server):
    add_pages(server, 3)
    project.crawl_site(server.url, CLOSESPIDER_PAGECOUNT=1)
    project.crawl_site(server.url, BLOCKED_DOMAINS="127.0.0.1")
    assert server.paths() == ["/"]


def test_nofollow_non_html_and_duplicates(any_project, server):
    twin = "<title>Twin</title><p>The same words.</p><!-- {} -->"
    server.pages |= {
        "/": html(
            "/meta", "/header", "/download", "/a/", "/a", "/copy/2", "/copy", "/?p=1", "/?p=2"
        ),
        "/meta": '<meta name="robots" content="nofollow"><a href="/hidden">x</a>',
        "/header": Reply(html("/hidden"), headers={"X-Robots-Tag": "nofollow"}),
        "/download": Reply(bytes(15_000_000), content_type="application/octet-stream"),
        "/a": twin.format(1),
        "/a/": twin.format(2),
        "/copy": html(title="Copied"),
        "/copy/2": html(title="Copied"),
        "/?p=1": html(title="One"),
        "/?p=2": html(title="Two"),
    }
    any_project.run("crawl", "site", "-o", "feed.jl", seeds=server.url)
    urls = [page["url"].removeprefix(server.url) for page in any_project.export("pages")]
    assert urls == ["/", "/?p=1", "/?p=2", "/a", "/copy", "/header", "/meta"]
    assert len((any_project.folder / "feed.jl").read_text().splitlines()) == len(urls)
    outcomes = any_project.outcomes(server.url)
    assert outcomes["/a/"]["reason"] == f"duplicate of {server.url}/a"
    assert "nofollow" in outcomes["/hidden"]["reason"]
    assert "not HTML" in outcomes["/download"]["reason"]
    assert next(visit.written for visit in server.log if visit.path == "/download") < 15_000_000


@pytest.mark.slow
def test_own_filters_and_patterns(project, server):
    paths = ["/keep/", "/keep/draft", "/keep/secret", "/other"]
    server.pages |= {"/": html(*paths), "/keep": Reply.redirect("/keep/"), "/keep/": html()}
    (project.folder / "mine.py").write_text(
        "from crawler.filters import Reject\n"
        "def no_drafts(url):\n"
        "    return Reject('a draft') if 'draft' in url else url\n"
    )
    filters = "mine.no_drafts,crawler.filters.strip_trailing_slash"
    ended = project.crawl_site(server.url, include="/keep", exclude="secret", CRAWL_FILTERS=filters)
    assert server.paths() == ["/", "/keep", "/keep/"]
    assert "1 no_drafts" in ended.err and "1 exclude" in ended.err and "1 include" in ended.err
    assert len(project.export("pages")) == 2


@pytest.mark.slow
def test_connections_are_kept_alive(project, server):
    add_pages(server, 100)
    project.crawl_site(server.url, CONCURRENT_REQUESTS_PER_DOMAIN=4)
    assert len({visit.connection for visit in server.log}) <= 4
    assert max(visit.concurrent for visit in server.log) <= 4


PROCESSOR = """
import os, pathlib, time

def process(page):
    pathlib.Path(f"worker-{os.getpid()}").touch()
    title = page.css("title::text").get()
    print("noise on standard output")
    if title == "raises": raise ValueError("no good")
    if title == "hangs": time.sleep(900)
    if title == "spins": sum(range(10**15))
    if title == "dies": os._exit(3)
    return {"length": len(title)}, ["/found"] if title == "Page" else []
"""


@pytest.mark.slow
def test_a_processor_that_raises_hangs_or_dies_fails_only_its_page(project, server):
    bad = ["raises", "hangs", "dies"]
    server.pages |= {f"/{name}": html(f"/after-{name}", title=name) for name in bad}
    server.pages |= {f"/after-{name}": html(title=f"after {name}") for name in bad}
    server.pages |= {"/": html(*(f"/{name}" for name in bad)), "/found": html(title="Found")}
    (project.folder / "mine.py").write_text(PROCESSOR)
    project.settings |= {"PAGE_PROCESSORS": "mine.process", "PAGE_PROCESSOR_TIMEOUT": 6}
    ended = project.start("crawl", "site", "-o", "-:jl", seeds=server.url).wait(0)
    assert 'mine.py", line 8' in ended.err
    assert len([json.loads(line) for line in ended.out.splitlines()]) == 5
    pages = project.export("pages")
    assert len(pages) == 5
    assert all(page["extra"] == {"length": len(page["title"])} for page in pages)
    outcomes = project.outcomes(server.url)
    for name, cause in zip(bad, ["no good", "timed out", "exit status 3"], strict=True):
        assert outcomes[f"/{name}"]["outcome"] == "failed"
        assert cause in outcomes[f"/{name}"]["reason"]


@pytest.mark.slow
def test_processors_add_fields_and_repositories_on_github_too(project, github):
    github.add("bo/jar", stars=3)
    github.add("gil/gale")
    (project.folder / "mine.py").write_text(
        "def process(page):\n"
        "    return {'double': 2 * page.record['stars']}, ['https://github.com/gil/gale/issues']\n"
    )
    project.use(github).crawl("bo/jar", PAGE_PROCESSORS="mine.process")
    extras = {name: repo["extra"] for name, repo in project.repos().items()}
    assert extras == {"bo/jar": {"double": 6}, "gil/gale": {"double": 0}}


@pytest.mark.slow
def test_the_pool_pushes_back_and_no_worker_outlives_a_kill(project, server):
    paths = add_pages(server, 300)
    server.pages |= {path: html(title="spins", text=path) for path in paths}
    (project.folder / "mine.py").write_text(PROCESSOR)
    running = project.start(
        *("crawl", "site"),
        seeds=server.url,
        PAGE_PROCESSORS="mine.process",
        PAGE_PROCESSOR_WORKERS=2,
        CONCURRENT_REQUESTS=4,
        LOGSTATS_INTERVAL=1,
    )
    wait_until(lambda: running.err.count("queued") >= 3 and len(server.paths()) > 4)
    wait_until(lambda: len(list(project.folder.glob("worker-*"))) >= 2)
    assert len(server.paths()) < 30
    workers = [path.name.partition("-")[2] for path in project.folder.glob("worker-*")]
    assert len(workers) == 2
    running.kill()
    wait_until(lambda: not any(map(is_running, workers)), timeout=10)


def is_running(pid):
    try:
        return " Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False


@pytest.mark.slow
def test_pages_can_be_followed_and_not_recorded_and_one_filter_added(project, server):
    headers = {"ETag": '"1"', "Server-Timing": "db;dur=5", "Set-Cookie": "a=1", "X-Auth-Token": "1"}
    server.pages |= {
        "/": html("/tags/soup", "/photo.jpg", "/posts/draft"),
        "/tags/soup": Reply(html("/posts/borscht", "/posts/page/2"), headers=headers),
        "/posts/page/2": html("/posts/shchi"),
        "/posts/borscht": Reply(html(title="Borscht"), headers=headers),
        "/posts/shchi": html(title="Shchi"),
    }
    (project.folder / "mine.py").write_text(
        "from crawler.filters import Reject\n"
        "def no_drafts(url):\n"
        "    return Reject('a draft') if 'draft' in url else url\n"
        "def headers(page):\n"
        "    return dict(page.headers)\n"
    )
    project.settings["PAGE_PROCESSORS"] = "mine.headers"
    project.crawl_site(server.url, record="/posts/", dont_record="/page/", filters="mine.no_drafts")
    borscht, shchi = project.export("pages")
    assert (borscht["title"], shchi["title"], len(project.raw_pages())) == ("Borscht", "Shchi", 2)
    assert sorted(server.paths()) == sorted(server.pages)
    assert "not recorded" in project.outcomes(server.url)["/tags/soup"]["reason"]
    assert borscht["extra"].keys() & set(map(str.lower, headers)) == {"etag", "server-timing"}

    project.crawl_site(server.url)
    assert len(project.export("pages")) == len(server.pages)

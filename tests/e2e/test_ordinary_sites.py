"""What browsers put up with, the `site` spider puts up with."""

import gzip
import zlib
from base64 import b64encode
from itertools import count
from urllib.parse import quote

import pytest

from tests.harness import robots
from tests.standin import Reply, html


def titles(project):
    return sorted(page["title"] for page in project.export("pages"))


def sitemap(*urls, root="urlset", entry="url"):
    entries = "".join(f"<{entry}><loc>{url}</loc></{entry}>" for url in urls)
    return Reply(f'<?xml version="1.0"?><{root}>{entries}</{root}>', content_type="text/xml")


def needs_cookie(name, page, otherwise):
    return lambda visit: page if f"{name}=" in visit.headers.get("Cookie", "") else otherwise


def sets_cookie(name, location):
    return Reply(status=302, headers={"Location": location, "Set-Cookie": f"{name}=1; Path=/"})


def test_the_way_in_may_need_a_cookie(any_project, server):
    home = html("/members", "/reloads", "/old", "/loop", "/ping", title="home")
    reloading = Reply('<meta http-equiv="refresh" content="0">', headers={"Set-Cookie": "c=1"})
    server.pages |= {
        "/": needs_cookie("a", home, sets_cookie("a", "/")),
        "/members": needs_cookie("b", html(title="members"), Reply.redirect("/gate", 302)),
        "/gate": sets_cookie("b", "/members"),
        "/reloads": needs_cookie("c", html(title="reloaded"), reloading),
        "/old": Reply(html(), headers={"Refresh": "0; url=/new"}),
        "/new": html(title="new"),
        "/loop": sets_cookie("d", "/loop"),
        "/ping": Reply.redirect("/pong", 302),
        "/pong": sets_cookie("e", "/ping"),
    }
    for _ in ("crawl", "refresh"):
        ended = any_project.crawl_site(server.url)
        assert titles(any_project) == ["home", "members", "new", "reloaded"]
        outcomes = any_project.outcomes(server.url)
        assert outcomes["/members"]["outcome"] == "ok"
        assert outcomes["/loop"]["reason"] == outcomes["/ping"]["reason"] == "redirect loop"
    assert "0 pages added, 0 changed, 0 gone" in ended.err


@pytest.mark.slow
def test_cookies_outlive_a_pause_and_can_be_turned_off(new_project, server):
    server.pages["/"] = Reply(html("/a"), headers={"Set-Cookie": "a=1"})
    server.pages["/a"] = needs_cookie("a", html(title="with"), html(title="without"))
    paused, off = new_project("paused"), new_project("off")
    paused.crawl_site(server.url, CLOSESPIDER_PAGECOUNT=1)
    paused.crawl_site(server.url)
    off.crawl_site(server.url, COOKIES_ENABLED=False)
    assert (titles(paused), titles(off)) == (["Page", "with"], ["Page", "without"])


def test_a_cookie_header_of_the_users_own_is_kept(project, server):
    server.pages |= {"/": Reply(html("/a"), headers={"Set-Cookie": "a=1"}), "/a": html()}
    project.crawl_site(server.url, DEFAULT_REQUEST_HEADERS='{"Cookie": "user=ann"}')
    assert {visit.headers["Cookie"] for visit in server.log} == {"user=ann"}


@pytest.mark.slow
def test_a_host_and_its_www_twin_are_one_site(project, new_server):
    proxy = new_server()
    one, two = (f"{name}.localhost:{proxy.port}" for name in ("one", "two"))
    for seed, twin in ((one, f"www.{one}"), (f"www.{two}", two)):
        home = html(f"http://{twin}/", f"http://{twin}/a", f"http://shop.{twin}/", title=seed)
        proxy.pages |= {f"http://{seed}/": home, f"http://{twin}/": home}
        proxy.pages[f"http://{twin}/a"] = html(title=f"{twin}/a")
    project.env["http_proxy"] = proxy.url
    project.crawl_site(f"http://{one},http://www.{two}")
    assert titles(project) == sorted([one, f"www.{one}/a", f"www.{two}", f"{two}/a"])
    assert sorted(proxy.paths()) == sorted(proxy.pages)


SUBCLASS = """
from crawler.spiders.site import SiteSpider

class Mine(SiteSpider):
    name = "mine"

    async def parse(self, response):
        async for output in super().parse(response):
            yield output
        yield response.follow("/hop", self.ignore)

    def ignore(self, response):
        pass
"""


@pytest.mark.slow
def test_a_seeds_password_goes_only_to_its_origin_and_is_kept_nowhere(project, new_server):
    site, other = new_server(), new_server()
    password = "s3cret,p@ss/é"
    token = b64encode(f"ann:{password}".encode()).decode()
    site.intercept = lambda visit: (
        None if visit.headers.get("Authorization") == f"Basic {token}" else Reply(status=401)
    )
    site.pages |= {
        "/": html("/a", "/away", f"{other.url}/linked"),
        "/robots.txt": robots("User-agent: *\nDisallow: /private"),
        "/a": html("/private", title="a"),
        "/away": Reply.redirect(f"{other.url}/landing"),
        "/hop": Reply.redirect("/hopped", 302),
    }
    site.script("/hop", Reply(status=500))
    seed = site.url.replace("//", f"//ann:{quote(password, safe=',@')}@")
    (project.folder / "mine.py").write_text(SUBCLASS)
    project.settings |= {"SPIDER_MODULES": "mine", "LOG_LEVEL": "DEBUG"}
    project.run("crawl", "mine", seeds=seed, domains="127.0.0.1")
    assert titles(project) == ["Page", "a"]
    assert "/hopped" in site.paths() and "/private" not in site.paths()
    assert 401 not in {visit.status for visit in site.log}
    assert sorted(other.paths()) == ["/landing", "/linked"]
    assert not any("Authorization" in visit.headers for visit in other.log)
    for path in filter(lambda path: path.is_file(), project.folder.rglob("*")):
        assert b"s3cret" not in path.read_bytes() and token.encode() not in path.read_bytes(), path


@pytest.mark.slow
def test_session_ids_in_links_make_no_new_pages(project, new_server):
    ids = count(1)

    def add_site(link, *, takes_cookies):
        def answer(visit):
            if visit.path in ("/robots.txt", "/sitemap.xml"):
                return None
            name = "a" if visit.path.startswith("/a") else "home"
            if "Cookie" in visit.headers:
                return html("/", "/a", title=name)
            fresh = link.format(n=next(ids), id=f"{next(ids):032x}".replace("0", "c"))
            cookie = {"Set-Cookie": "visitor=1"} if takes_cookies else {}
            return Reply(html(f"/{fresh}", f"/a{fresh}", title=name, text=link), headers=cookie)

        server = new_server(f"127.0.0.{next(hosts)}")
        server.intercept = answer
        return server

    hosts = count(2)
    sites = [add_site("?sid={n}", takes_cookies=True)]
    for link in ("?sid={id}", "?PHPSESSID={n}", ";jsessionid={id}"):
        sites.append(add_site(link, takes_cookies=False))
    insists = add_site("?PHPSESSID={id}", takes_cookies=False)
    answer = insists.intercept
    insists.intercept = lambda visit: (
        Reply.redirect(f"{visit.path}?PHPSESSID=1", 302)
        if visit.path in ("/", "/a")
        else answer(visit)
    )
    sites.append(insists)
    project.crawl_site(",".join(site.url for site in sites), CLOSESPIDER_PAGECOUNT=100)
    urls = {page["url"] for page in project.export("pages")}
    assert urls == {site.url + path for site in sites for path in ("/", "/a")}


def test_sitemaps_as_seeds_on_a_cdn_and_unnamed(project, new_server):
    seeded, named, unnamed, listed, cdn, store = (new_server(f"127.0.0.{n}") for n in range(2, 8))
    paths = {seeded: "xml gz text moved", named: "named", unnamed: "unnamed", listed: "listed"}
    for site, names in paths.items():
        site.pages |= {f"/{name}": html(title=name) for name in names.split()}
    packed = gzip.compress(sitemap(f"{seeded.url}/gz").data)
    seeded.pages |= {
        "/index": sitemap(f"{seeded.url}/map", root="sitemapindex", entry="sitemap"),
        "/map": sitemap(f"{seeded.url}/xml", f"{cdn.url}/page"),
        "/moved.xml": Reply.redirect(f"{cdn.url}/moved.xml"),
        "/map.xml.gz": Reply(packed, content_type="application/gzip"),
        "/urls.txt": robots(f"\ufeff{seeded.url}/text\r\n" * 100),
    }
    named.pages |= {"/": html(title="home 1"), "/robots.txt": robots(f"Sitemap: {cdn.url}/index")}
    cdn.pages["/index"] = sitemap(f"{cdn.url}/map", root="sitemapindex", entry="sitemap")
    cdn.pages["/map"] = sitemap(f"{named.url}/named", f"{cdn.url}/page")
    unnamed.pages |= {"/": html(title="home 2"), "/sitemap.xml": Reply.redirect("/wp-sitemap.xml")}
    unnamed.pages["/wp-sitemap.xml"] = sitemap(f"{unnamed.url}/unnamed")
    cdn.pages["/moved.xml"] = sitemap(f"{seeded.url}/moved")
    store.pages["/map"] = sitemap(f"{listed.url}/listed")
    seeds = [f"{seeded.url}/{name}" for name in ("index", "map.xml.gz", "urls.txt", "moved.xml")]
    seeds += [named.url, unnamed.url, f"{store.url}/map"]
    project.crawl_site(",".join(seeds), ALLOWED_PRIVATE_HOSTS=f"{cdn.host},{listed.host}")
    assert titles(project) == sorted([*" ".join(paths.values()).split(), "home 1", "home 2"])
    assert sorted(cdn.paths()) == sorted(cdn.pages)


def test_a_guess_at_a_sitemap_that_misses_is_no_failure(project, new_server):
    misses = [
        Reply(status=404),
        Reply(status=403),
        Reply(status=500),
        Reply(fault="reset"),
        Reply(html(title="Any path is a page")),
        Reply.redirect("/welcome", 302),
    ]
    sites = [new_server() for _ in misses]
    for site, miss in zip(sites, misses, strict=True):
        site.pages |= {"/": html("/welcome", title=site.url), "/sitemap.xml": miss}
        site.pages["/welcome"] = html(text=site.url)
    ended = project.crawl_site(",".join(site.url for site in sites), CLOSESPIDER_PAGECOUNT=13)
    assert "URLs: 12 ok, 6 skipped\n" in ended.err


@pytest.mark.slow
def test_sloppy_headers(project, server):
    def page(title, *, coding=None, pack=bytes, **reply):
        body = pack(html(title=title, text="x" * 2000).encode())
        return Reply(body, headers=coding and {"Content-Encoding": coding}, **reply)

    twice = [("Content-Type", "text/html; charset=koi8-r"), ("Content-Type", "text/html")]
    pages = {
        "list": page("list", content_type="text/html, text/html"),
        "last": page("last", content_type="text/plain, TEXT/HTML;charset=UTF-8"),
        "Щи": Reply(html(title="Щи").encode("koi8-r"), headers=twice),
        "invalid": page("invalid", content_type="html"),
        "any": page("any", content_type="*/*"),
        "not gzip": page("not gzip", coding="gzip"),
        "none": page("none", coding="none"),
        "unlabelled": page("unlabelled", pack=gzip.compress),
        "capitals": page("capitals", coding="GZIP", pack=gzip.compress),
        "once": page("once", coding="gzip, gzip", pack=gzip.compress),
        "misnamed": page("misnamed", coding="deflate", pack=gzip.compress),
        "unasked": page("unasked", coding="deflate", pack=zlib.compress),
    }
    others = {
        "/plain": (Reply("Not found", 404, {"Content-Encoding": "gzip"}), "HTTP 404"),
        "/damaged": (Reply(b"\x1f\x8b\x08", 410, {"Content-Encoding": "gzip"}), "HTTP 410"),
        "/data": (page("data", content_type="text/html, application/json"), "not HTML"),
    }
    server.pages |= {f"/{number}": reply for number, reply in enumerate(pages.values())}
    server.pages |= {path: reply for path, (reply, _) in others.items()}
    server.pages["/"] = html(*server.pages, title="home")
    ended = project.crawl_site(server.url)
    assert titles(project) == sorted([*pages, "home"]) and "WARNING" not in ended.err
    outcomes = project.outcomes(server.url)
    assert all(outcomes[path]["reason"].startswith(why) for path, (_, why) in others.items())


@pytest.mark.slow
def test_seeds_that_lead_nowhere_say_why(project, new_server):
    empty, moved, elsewhere = new_server(), new_server(), new_server("127.0.0.2")
    empty.pages["/map.xml"] = sitemap()
    moved.pages["/"] = Reply.redirect(elsewhere.url)
    project.crawl_site(f"{empty.url}/map.xml,{moved.url}", code=1)
    outcomes = project.outcomes()
    assert outcomes[f"{empty.url}/map.xml"]["reason"] == "a sitemap that lists nothing"
    assert "-a domains=127.0.0.2" in outcomes[f"{elsewhere.url}/"]["reason"] and not elsewhere.log

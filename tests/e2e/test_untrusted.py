"""Every address here is a server that the test started on loopback."""

import gzip
import ssl
import subprocess

import pytest

from tests.harness import robots
from tests.standin import Reply, html

ROAM = {"domains": "*", "DEPTH_LIMIT": 2}


def test_links_and_redirects_do_not_lead_to_private_addresses(project, new_server):
    seed, inner, by_name = new_server("127.0.0.2"), new_server("127.0.0.3"), new_server()
    inner.pages["/"] = by_name.pages["/"] = html(title="inside")
    secret = project.folder / "secret.html"
    secret.write_text("<title>secret</title>")
    targets = [f"{inner.url}/", f"http://localhost:{by_name.port}/"]
    seed.pages |= {
        "/robots.txt": robots(f"Sitemap: {inner.url}/map.xml"),
        "/": html(*targets, f"http://0x7f.3:{inner.port}/hex", "/hop", "/file", secret.as_uri()),
        "/hop": Reply.redirect(f"{inner.url}/hop"),
        "/file": Reply.redirect(secret.as_uri()),
    }
    project.crawl_site(seed.url, **ROAM)
    assert not inner.log and not by_name.log
    outcomes = project.outcomes()
    for url in (*targets, f"{inner.url}/hex", f"{inner.url}/hop"):
        assert "private address" in outcomes[url]["reason"]
    assert [page["url"] for page in project.export("pages")] == [f"{seed.url}/"]

    project.crawl_site(seed.url, ALLOWED_PRIVATE_HOSTS="127.0.0.3,localhost", **ROAM)
    assert "/" in inner.paths() and by_name.paths() == ["/"]


@pytest.mark.slow
def test_the_address_connected_to_is_checked_too(project, new_server):
    """As if a name had resolved to a public address for the first check, and then changed."""
    seed, inner = new_server("127.0.0.2"), new_server()
    seed.pages["/"] = html(f"{inner.url}/")
    (project.folder / "unchecked.py").write_text(
        "from crawler.settings import *\n"
        "DOWNLOADER_MIDDLEWARES['crawler.middlewares.boundary.BoundaryMiddleware'] = None\n"
    )
    project.env["SCRAPY_SETTINGS_MODULE"] = "unchecked"
    project.crawl_site(seed.url, ROBOTSTXT_OBEY=False, **ROAM)
    assert not inner.log
    assert "private address" in project.outcomes()[f"{inner.url}/"]["reason"]


@pytest.mark.slow
def test_a_proxy_on_loopback_works_and_is_no_way_round(project, new_server):
    proxy, inner = new_server(), new_server("127.0.0.3")
    seed = new_server("127.0.0.2")
    proxy.pages[f"{seed.url}/"] = html("/next", f"{inner.url}/")
    proxy.pages[f"{seed.url}/next"] = html(title="next")
    project.env["http_proxy"] = proxy.url
    project.crawl_site(seed.url, **ROAM)
    assert proxy.paths() == [f"{seed.url}/", f"{seed.url}/next"]
    assert not seed.log and not inner.log


@pytest.mark.slow
def test_a_page_past_a_limit_fails_alone_with_the_reason(project, server):
    bomb = gzip.compress(bytes(200_000_000), 1)
    pages = {
        "/bomb": Reply(bomb, headers={"Content-Encoding": "gzip"}),
        "/huge": Reply(b"<p>" + b"x" * 17_000_000),
        "/drip": Reply("<p>", fault="drip"),
        "/links": html(*(f"/{number}" for number in range(100_001))),
        "/nested": "<div>" * 5000,
    }
    server.pages |= pages | {"/": html(*pages, "/fine", "/" + "x" * 3000), "/fine": html()}
    project.crawl_site(server.url, DOWNLOAD_TIMEOUT=3, RETRY_ENABLED=False)
    outcomes = project.outcomes(server.url)
    assert [outcomes[path]["outcome"] for path in pages] == ["failed"] * len(pages)
    reasons = [outcomes[path]["reason"] for path in pages]
    words = ["DOWNLOAD_MAXSIZE", "DOWNLOAD_MAXSIZE", "timed out", "100,000 links", "nested"]
    assert all(word in reason for word, reason in zip(words, reasons, strict=True)), reasons
    assert outcomes["/fine"]["outcome"] == "ok"
    assert "longer than URLLENGTH_LIMIT" in [each["reason"] for each in outcomes.values()]


@pytest.mark.slow
def test_control_characters_do_not_reach_the_terminal(project, server):
    server.pages |= {
        "/": html("/a\x1b[2J", "/odd", title="\x1b]0;owned\x07 \x9b31m"),
        "/odd": Reply("<p>", headers={"Content-Encoding": "x\x9b31m"}),
    }
    ended = project.crawl_site(server.url, LOG_LEVEL="DEBUG")
    printed = ended.err + project.run("status").out + project.run("export", "pages").out
    assert "owned" in printed and "31m'" in printed
    assert not set(printed) & set("\x1b\x07\x9b")


@pytest.mark.slow
def test_tls_is_verified(project, new_server):
    key, certificate = project.folder / "key.pem", project.folder / "certificate.pem"
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(
        ["openssl", *request.split(), "-keyout", key, "-out", certificate],
        check=True,
        capture_output=True,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = new_server(ssl_context=context)
    server.pages["/"] = html()
    assert "certificate not trusted" in project.crawl_site(server.url, OUTAGE_TIMEOUT=0, code=1).err
    assert not server.log
    project.env["SSL_CERT_FILE"] = str(certificate)
    project.crawl_site(server.url)
    assert server.paths() == ["/"]


@pytest.mark.parametrize(
    ("spider", "options", "named"),
    [
        ("awesome_lists", {"seed": "a/b"}, "'seed'"),
        ("awesome_lists", {"seeds": "nonsense"}, "nonsense"),
        ("awesome_lists", {"follow": "some"}, "follow"),
        ("awesome_lists", {"seeds_file": "missing.txt"}, "missing.txt"),
        ("awesome_lists", {"seeds_file": "seeds.txt"}, "line 2"),
        ("awesome_lists", {"DEPTH_LIMIT": "two"}, "DEPTH_LIMIT"),
        ("awesome_lists", {"DOWNLOAD_DELAY": "-1"}, "DOWNLOAD_DELAY"),
        ("awesome_lists", {"DELTAFETCH_MAX_AGE": "soon"}, "DELTAFETCH_MAX_AGE"),
        ("awesome_lists", {"CRAWL_WINDOW": "22:00-06:00 Mars/Base"}, "Mars/Base"),
        ("awesome_lists", {"GITHUB_URL": "github"}, "GITHUB_URL"),
        ("awesome_lists", {"DATABASE_URL": "mysql://x"}, "DATABASE_URL"),
        ("awesome_lists", {"PAGE_PROCESSORS": "no.such"}, "no.such"),
        ("site", {}, "seeds"),
        ("site", {"seeds": "ftp://127.0.0.1/"}, "ftp://"),
        ("site", {"seeds": "{url}", "domains": "*"}, "DEPTH_LIMIT"),
        ("site", {"seeds": "{url}", "exclude": "("}, "exclude"),
        ("sight", {}, "sight"),
    ],
)
def test_bad_usage_is_one_line_and_exit_2(project, github, spider, options, named):
    (project.folder / "seeds.txt").write_text("a/b\nwhat is this\n")
    options = {name: value.format(url=github.url) for name, value in options.items()}
    (line,) = project.use(github).run("crawl", spider, code=2, **options).err.splitlines()
    assert named in line
    assert not github.log and not project.data.exists()

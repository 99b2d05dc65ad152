"""A list whose links lead to loopback hosts, some with faults and some only hard to check."""

import itertools
import random
from collections import Counter
from typing import NamedTuple

from tests.harness import robots
from tests.standin import Reply, Server, html

BROKEN, WORKS, HIDDEN = "broken", "works", "broken behind robots.txt"


class Planted(NamedTuple):
    case: str
    truth: str
    url: str
    # What `audit` should say, if anything.
    finding: str | None
    # How the link is written, if not as `[text](url)`.
    markup: str | None = None


class PlantedWeb:
    """`enter` starts a server and later stops it. `each` is how many links each case gets."""

    def __init__(self, github, enter, *, each, plain, slow_seconds, troubled=True):
        self.github, self.each, self.planted = github, each, []
        addresses = (f"127.0.0.{number}" for number in itertools.count(2))
        self.servers = []

        def host():
            self.servers.append(enter(Server(next(addresses))))
            return self.servers[-1]

        self._asked, self._numbers = Counter(), itertools.count()
        self._sites = itertools.cycle([host() for _ in range(max(2, plain // 10))])
        for _ in range(plain):
            self._page("a working page", WORKS, None, html(), times=1)
        self._plant_faults()
        self._plant_broken_markup()
        self._plant_redirects(host)
        if troubled:
            self._plant_hard_cases(host, slow_seconds)
        self._plant_on_github()
        random.Random(1).shuffle(self.planted)

    @property
    def hosts(self):
        return ",".join(server.host for server in self.servers)

    def write(self, folder):
        """Write README.md and the files beside it. Returns what is planted on each line."""
        (folder / "contributing.md").write_text("# How to help\n")
        dead = f"{self.servers[0].url}/only-in-code"
        lines = ["# Planted", "", "```", f"[code]({dead})", "```", f"`{dead}`", "", "## Tools", ""]
        by_line = {}
        for number, planted in enumerate(self.planted):
            entry = f"[tool {number}]({planted.url})"
            if number % 5 == 4 or not planted.url.startswith("http"):
                entry = f"Tool {number}, which is described [elsewhere]({planted.url}) at length"
            if planted.markup:
                entry = planted.markup.format(text=f"tool {number}", url=planted.url)
            lines.append(f"- {entry} - A tool.")
            by_line[len(lines)] = planted
        (folder / "README.md").write_text("\n".join(lines) + "\n")
        return by_line

    def forget_requests(self):
        """So that the next checker meets the same hiccups. Returns how many there were."""
        servers = [*self.servers, self.github, self.github.api]
        count = sum(len(server.log) for server in servers)
        for server in servers:
            server.log.clear()
        self._asked.clear()
        return count

    def _page(self, case, truth, finding, reply, *, on=None, end="", times=None):
        for _ in range(times or self.each):
            server, path = on or next(self._sites), f"/p/{next(self._numbers)}"
            server.pages[path] = reply
            self.planted.append(Planted(case, truth, server.url + path + end, finding))

    def _link(self, case, truth, finding, make_url, markup=None):
        for _ in range(self.each):
            url = make_url(next(self._numbers))
            self.planted.append(Planted(case, truth, url, finding, markup))

    def _plant_faults(self):
        page = '<h2 id="usage">Usage</h2>'
        self._page("404", BROKEN, "gone", Reply(status=404))
        self._page("410", BROKEN, "gone", Reply(status=410))
        self._page("a dead anchor on a site", BROKEN, "gone", page, end="#install")
        self._page("an anchor on a site", WORKS, None, page, end="#usage")
        self._page("a zero-width space", BROKEN, "malformed", html(), end="\u200b")
        self._link("a dead anchor in the list", BROKEN, "gone", lambda n: f"#heading-{n}")
        self._link("an anchor in the list", WORKS, None, lambda n: "#tools")
        self._link("a missing file", BROKEN, "gone", lambda n: f"docs/{n}.md")
        self._link("a file's anchor", WORKS, None, lambda n: "contributing.md#how-to-help")
        self._link("no scheme", BROKEN, "malformed", lambda n: f"www.site.example/{n}")
        site = self.servers[0].url
        self._link("a mistyped scheme", BROKEN, "malformed", lambda n: f"h{site}/{n}")

    def _plant_broken_markup(self):
        def working_page(number):
            self.servers[0].pages[f"/p/{number}"] = html()
            return f"{self.servers[0].url}/p/{number}"

        for case, markup in (
            ("a space before (", "[{text}] ({url})"),
            ("no closing )", "[{text}]({url}"),
            ("swapped brackets", "({text})[{url}]"),
            ("an undefined reference", "[{text}][no-such-label]"),
        ):
            self._link(case, BROKEN, "malformed", working_page, markup)
        self._link("tags in brackets", WORKS, None, working_page, "[{text}]({url}) [Go][MIT]")
        picture = '<picture><source srcset="{url}"></picture>'
        self._link("a missing picture", BROKEN, "gone", lambda n: f"dark-{n}.png", picture)
        self._link("a dead anchor by its folder", BROKEN, "gone", lambda n: f"./#heading-{n}")
        email = f"{self.servers[0].url}/cdn-cgi/l/email-protection"
        self._link("a CDN's link", WORKS, None, lambda n: f"{email}#{n}")

    def _plant_redirects(self, host):
        for server in self.servers:
            server.pages |= {"/": html(), "/login": html(), "/new": html()}

        def moved(fragment="", end=""):
            def make_url(number):
                server = next(self._sites)
                server.pages[f"/p/{number}"] = Reply.redirect(f"/new/{number}{fragment}")
                server.pages[f"/new/{number}"] = '<h2 id="tls">TLS</h2>'
                return f"{server.url}/p/{number}{end}"

            return make_url

        self._link("a permanent redirect", WORKS, "moved", moved())
        self._link("a redirect with a fragment", WORKS, "moved", moved("#tls", "#certs"))
        sold = host()
        sold.pages["/offers"] = html()
        sold.answer = lambda visit: Reply.redirect("/offers")
        self._link("a redirect of every page", BROKEN, "unknown", lambda n: f"{sold.url}/p/{n}")
        self._page("a redirect to a 404", BROKEN, "gone", Reply.redirect("/nowhere"))
        self._page("a temporary redirect", WORKS, None, Reply.redirect("/new", 302))
        self._page("a redirect to a login", WORKS, "unknown", Reply.redirect("/login"))

    def _plant_hard_cases(self, host, slow_seconds):
        for case, reply in (
            ("404 once", Reply(status=404)),
            ("503 once", Reply(status=503)),
            ("a reset once", Reply(fault="reset")),
            ("429 once", Reply(status=429, headers={"Retry-After": "1"})),
        ):
            self._page(case, WORKS, None, self._once(reply), on=host())
        self._page("slow", WORKS, None, Reply(html(), delay=slow_seconds), on=host())
        self._page("never answers", WORKS, "unknown", Reply(fault="hang"), on=host(), times=1)
        self._page("403 to robots", WORKS, "unknown", Reply(status=403), on=host())
        self._page("999 to robots", WORKS, "unknown", Reply(status=999), on=host())
        limited = Reply(status=429, headers={"Retry-After": "3600"})
        self._page("429 for an hour", WORKS, "unknown", limited, on=host(), times=1)
        scripted = '<div id="app"></div><script src="/app.js"></script>'
        self._page("an anchor that a script adds", WORKS, "unknown", scripted, end="#usage")
        self._page("a script's route", WORKS, None, scripted, end="#/guide")
        self._page("a download", WORKS, None, Reply(bytes(10**6), content_type="application/zip"))
        packed = Reply(random.Random(1).randbytes(300_000), content_type="font/ttf", gzip=True)
        self._page("a compressed download", WORKS, None, packed)
        unhurried = host()
        unhurried.pages["/robots.txt"] = robots("User-agent: *\nCrawl-delay: 3600\n")
        self._page("an hour's Crawl-delay", WORKS, "unknown", html(), on=unhurried)
        shy = host()
        shy.pages["/robots.txt"] = robots("User-agent: *\nDisallow: /\n")
        self._page("robots.txt forbids it", WORKS, "unknown", html(), on=shy)
        self._page("404, and robots.txt forbids it", HIDDEN, "unknown", Reply(status=404), on=shy)

    def _once(self, reply):
        def answer(visit):
            self._asked[visit.path] += 1
            return reply if self._asked[visit.path] == 1 else html()

        return answer

    def _plant_on_github(self):
        github = self.github

        files = {"a.md": "A", "docs/a.md": "A"}

        def repo(end=""):
            def make_url(number):
                github.add(f"ann/r{number}", "# Moss\n\n## Usage\n", files=files)
                return f"{github.url}/ann/r{number}{end}"

            return make_url

        def renamed(number):
            github.rename(f"old/r{number}", f"new/r{number}")
            return f"{github.url}/old/r{number}"

        def dotted(number):
            return f"{github.url}/{github.add(f'ann/v{number}.').name}"

        def folder(number):
            github.pages[f"/ann/r{number}/blob/main/docs"] = Reply.redirect(
                f"/Ann/r{number}/tree/main/docs"
            )
            github.pages[f"/Ann/r{number}/tree/main/docs"] = html()
            return repo("/blob/main/docs")(number)

        self._link("a repository's folder", WORKS, None, folder)
        self._link("a repository", WORKS, None, repo())
        self._link("a README's anchor", WORKS, None, repo("#usage"))
        self._link("a repository's file", WORKS, None, repo("/blob/main/a.md"))
        self._link("a renamed repository", WORKS, "renamed", renamed)
        self._link("a deleted repository", BROKEN, "gone", lambda n: f"{github.url}/no/r{n}")
        self._link("a dead file in a repository", BROKEN, "gone", repo("/blob/main/b.md"))
        self._link("a dead anchor in a README", BROKEN, "gone", repo("#install"))
        self._link("a full stop after a name", BROKEN, "malformed", repo("."))
        self._link("a name that ends in a dot", WORKS, None, dotted)

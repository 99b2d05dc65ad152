"""The real command, against loopback servers."""

import json
import re
import subprocess

import pytest

from tests.audit.planted_web import PlantedWeb
from tests.harness import add_list, add_pages, free_port
from tests.standin import Reply, html

GH = "https://github.com"
LIST = "ann/awesome-moss"
# Python imports this at its start. No test asks a real name server.
STUB_RESOLVER = """
import socket

real = socket.getaddrinfo

def getaddrinfo(host, *args, **kwargs):
    if str(host).endswith(".example"):
        error = socket.EAI_NONAME if host == "vanished.example" else socket.EAI_AGAIN
        raise socket.gaierror(error, "stub")
    return real("127.0.0.1" if host == "github.com" else host, *args, **kwargs)

socket.getaddrinfo = getaddrinfo
socket.gethostbyname = lambda host: getaddrinfo(host, None, socket.AF_INET)[0][4][0]
"""


def write_list(project, *urls):
    entries = "".join(f"- [tool{n}]({url}) - A tool.\n" for n, url in enumerate(urls))
    (project.folder / "README.md").write_text(entries)


def found(ended):
    return [(row["line"], row["finding"]) for row in ended.records()]


def test_every_planted_case_gets_its_finding_and_no_other(project, github, cleanup):
    web = PlantedWeb(github, cleanup.enter_context, each=1, plain=2, slow_seconds=0.2)
    planted = web.write(project.folder)
    project.use(github).env["GITHUB_TOKEN"] = ""
    settings = {"ALLOWED_PRIVATE_HOSTS": web.hosts, "DOWNLOAD_TIMEOUT": 2, "RETRY_TIMES": 1}
    ended = project.run("audit", "README.md", "--json", code=1, **settings)
    assert [(planted[line].case, finding) for line, finding in found(ended)] == [
        (each.case, each.finding) for each in planted.values() if each.finding
    ]
    assert "/only-in-code" not in web.servers[0].paths()
    assert web.servers[-1].paths() == []
    assert ended.err == ""
    assert not (project.data / "audits").exists()


@pytest.mark.slow
def test_a_token_asks_in_batches_and_goes_only_to_the_api(project, github):
    github.made_up = True
    github.add("x/idle", pushed_at="2015-01-01T00:00:00Z")
    github.add("x/shelved", archived=True)
    github.add("x/private", private=True)
    github.add("x/mono", files={"packages/a/b.txt": ""})
    github.rename("x/old", "y/new")
    names = ["x/idle", "x/shelved", "x/private", "x/old#readme"]
    names += [f"x/mono/tree/main/packages/{name}" for name in "ab"]
    write_list(project, *(f"{GH}/{name}" for name in names + [f"x/r{n}" for n in range(120)]))
    ended = project.use(github).run("audit", "README.md", "--json", "--fix", code=1)
    assert found(ended) == [(4, "renamed"), (1, "stale"), (2, "archived"), (3, "gone"), (6, "gone")]
    assert f"[tool3]({GH}/y/new#readme)" in (project.folder / "README.md").read_text()
    assert (len(github.api.log), github.paths()) == (3, ["/x/private", "/x/private"])
    assert not any("Authorization" in visit.headers for visit in github.log)


def idle_repositories(project, github, count):
    """Only the API tells that a repository is stale. Returns the findings that it should give."""
    names = [github.add(f"x/r{n}", pushed_at="2015-01-01T00:00:00Z").name for n in range(count)]
    write_list(project.use(github), *(f"{GH}/{name}" for name in names))
    return [(line, "stale") for line in range(1, count + 1)]


@pytest.mark.parametrize("status", [200, 403])
def test_a_secondary_limit_stops_the_queries(project, github, status):
    idle_repositories(project, github, 101)
    body = json.dumps({"errors": [{"message": "You have exceeded a secondary rate limit."}]})
    github.api.script("/graphql", Reply(body, status, content_type="application/json"))
    running = project.start("audit", "README.md")
    github.api.wait_for(1)
    with pytest.raises(subprocess.TimeoutExpired):
        running.process.wait(1.5)
    assert (len(github.api.log), github.paths()) == (1, [])


def test_queries_go_one_at_a_time_and_are_halved_after_a_502(project, github):
    expected = idle_repositories(project, github, 210)
    github.api.max_batch = 60
    github.api.seconds_a_repo = 0.001
    ended = project.run("audit", "README.md", "--json")
    assert (found(ended), ended.err, github.paths()) == (expected, "", [])
    assert github.api.batches == [100, 50, 50, 50, 50, 10]
    assert max(visit.concurrent for visit in github.api.log) == 1


def test_what_a_query_had_no_resources_for_is_asked_again_or_said(project, github):
    expected = idle_repositories(project, github, 6)
    github.api.max_answered = 4
    ended = project.run("audit", "README.md", "--json")
    assert (found(ended), ended.err, github.paths()) == (expected, "", [])
    github.api.max_answered = 0
    assert "so its pages were asked for" in project.run("audit", "README.md").err
    assert len(github.paths()) == 6


def test_enterprise_servers_api_is_found_from_its_rest_path(project, github):
    github.add("x/idle", pushed_at="2015-01-01T00:00:00Z")
    github.api.be_enterprise_server()
    write_list(project, f"{GH}/x/idle")
    url = f"{github.api_url}/api/v3"
    ended = project.use(github).run("audit", "README.md", "--json", GITHUB_API_URL=url)
    assert (found(ended), ended.err, github.paths()) == ([(1, "stale")], "", [])


def test_an_enterprise_runners_token_is_not_used_for_another_github(project, github):
    github.add("x/y")
    write_list(project.use(github), f"{GH}/x/y")
    project.env["GITHUB_SERVER_URL"] = github.api_url
    assert "can't answer for" in project.run("audit", "README.md").err
    assert (github.api.log, github.paths()) == ([], ["/x/y"])


def test_nothing_is_gone_while_pages_that_work_are_missing_too(project, github, server):
    github.intercept = lambda visit: Reply(status=404)
    server.script("/first", Reply(html()))
    # It answers once its first page has.
    server.pages["/second"] = Reply(status=404, delay=0.3)
    write_list(project.use(github), f"{GH}/x/y", f"{server.url}/first", f"{server.url}/second")
    project.env["GITHUB_TOKEN"] = ""
    ended = project.run("audit", "README.md", "--json", ALLOWED_PRIVATE_HOSTS=server.host)
    assert found(ended) == [(1, "unknown"), (3, "unknown")]
    assert ended.out.count("so is a page that is known to work") == 2


def test_fix_writes_only_an_address_that_is_the_page_for_every_reader(project, server):
    mended = {
        "/ssl#certs": ("/guide#tls", "/guide#tls"),
        "/old": ("/app/#/tools", "/app/#/tools"),
        "/shop#top": ("/store;jsessionid=1F?utm_source=old", "/store#top"),
        "/faq": ("/guide#none", "/faq"),
        **{f"/post/{number}": ("/offers", f"/post/{number}") for number in range(4)},
    }
    for path, (target, _) in mended.items():
        server.pages[path.partition("#")[0]] = Reply.redirect(target)
    server.pages["/help"] = Reply(
        status=301, headers={"Location": "/app/", "Vary": "Accept-Language"}
    )
    for path in ("/guide", "/app/", "/store;jsessionid=1F?utm_source=old", "/offers"):
        server.pages[path] = '<h2 id="tls">TLS</h2>'
    write_list(project, *(server.url + path for path in [*mended, "/help"]))
    ended = project.run("audit", "README.md", "--json", "--fix", ALLOWED_PRIVATE_HOSTS=server.host)
    assert [finding for _, finding in found(ended)] == ["moved"] * 3 + ["unknown"] * 5
    written = re.findall(rf"{server.url}(.*?)\)", (project.folder / "README.md").read_text())
    assert written == [new for _, new in mended.values()] + ["/help"]


def test_offline_makes_no_request_and_ignore_leaves_a_kind_out(project, github):
    write_list(project.use(github), f"{GH}/x/none", f"{GH}/x/none", "#nowhere")
    ended = project.run("audit", "README.md", "--offline", "--ignore", "duplicate", code=1)
    assert "3 links; 1 gone; 1 ignored\nOffline: 2 links to the web not checked." in ended.out
    project.run("audit", "README.md", "--offline", "--ignore", "duplicate,Gone")
    assert (github.log, github.api.log, project.data.exists()) == ([], [], False)
    assert "not 'dead'" in project.run("audit", "README.md", "--ignore", "dead", code=2).err
    assert "Choose one" in project.run("audit", LIST, "--offline", "--check", code=2).err


def test_a_bad_token_is_said_and_pages_are_asked_for(project, github):
    write_list(project, f"{GH}/x/none")
    project.use(github).env["GITHUB_TOKEN"] = "wrong"
    project.settings["DATA_DIR"] = "100% of é"
    ended = project.run("audit", "README.md", code=1)
    assert "HTTP 401" in ended.err
    assert f"README.md:1 gone       {GH}/x/none HTTP 404" in ended.out


@pytest.mark.slow
def test_only_a_vanished_host_is_gone_and_a_private_one_is_not_asked(project, new_server):
    (project.folder / "sitecustomize.py").write_text(STUB_RESOLVER)
    project.env["PYTHONPATH"] += f":{project.folder}"
    private, allowed = new_server("127.0.0.2"), new_server("127.0.0.3")
    allowed.pages["/in"] = Reply.redirect(f"{private.url}/secret")
    urls = ["http://vanished.example/a", "http://vanished.example/b", "http://unsure.example/"]
    urls += [f"http://127.0.0.3:{free_port()}/", f"{private.url}/secret", f"{allowed.url}/in"]
    write_list(project, *urls)
    ended = project.run("audit", "README.md", "--json", code=1, ALLOWED_PRIVATE_HOSTS=allowed.host)
    assert [finding for _, finding in found(ended)] == ["gone"] * 2 + ["unknown"] * 4
    assert private.log == []


def test_strict_fails_on_unknown_until_it_is_accepted(project, server):
    server.pages["/shy"] = Reply(status=403)
    write_list(project, f"{server.url}/shy")
    project.settings["ALLOWED_PRIVATE_HOSTS"] = server.host
    assert "HTTP 403" in project.run("audit", "README.md", "--strict", code=1).out
    assert "1 accepted" in project.run("audit", "README.md", "--strict", "--accept").out


@pytest.mark.slow
def test_a_killed_audit_goes_on_where_it_stopped(project, github, server):
    paths = add_pages(server, 30, delay=0.05)
    server.pages[paths[0]] = server.pages[paths[-1]] = Reply(status=410)
    write_list(project, f"{GH}/x/none", *(server.url + path for path in paths))
    project.use(github).settings["ALLOWED_PRIVATE_HOSTS"] = server.host
    first = project.start("audit", "README.md")
    server.wait_for(20)
    first.kill()
    assert not any(
        github.token.encode() in file.read_bytes()
        for file in project.data.rglob("*")
        if file.is_file()
    )
    ended = project.run("audit", "README.md", "--json", code=1)
    assert found(ended) == [(1, "gone"), (2, "gone"), (31, "gone")]
    assert len(server.paths()) < 32 + 15


def test_a_published_list_from_the_catalog_and_now(project, github):
    listed = add_list(github, LIST, "bo/jar", "cy/fern", "di/dart")
    listed.readme += (
        f"- [stop]({GH}/bo/jar.) - A stop.\n- [bare](www.site.example/tool) - No scheme.\n\n"
        "See [more](more.md), [lost](lost.md), [tools](#tools) and [nowhere](#nowhere).\n"
    )
    listed.files["more.md"] = f"# More\n\n- [elm]({GH}/ed/elm) - Trees.\n"
    github.add("ed/elm")
    project.use(github).crawl(LIST, DEPTH_LIMIT=1)
    github.remove("ed/elm")

    def findings(*options):
        rows = project.run("audit", LIST, "--json", *options, code=1).records()
        rows = [row for row in rows if row["finding"] != "duplicate"]
        return {(row["finding"], row["url"].rpartition("/")[2]): row["line"] for row in rows}

    asked = len(github.log)
    stored = findings()
    assert len(github.log) == asked
    expected = {
        ("malformed", "jar."),
        ("malformed", "tool"),
        ("gone", "#nowhere"),
        ("gone", "lost.md"),
    }
    assert stored.keys() == expected
    with_lines = findings("--check")
    assert with_lines.keys() == expected | {("gone", "elm")}
    assert with_lines["gone", "elm"] == 3
    project.env["GITHUB_TOKEN"] = ""
    assert findings("--check").keys() == with_lines.keys()


def test_a_sites_broken_links_come_with_every_page_that_holds_them(project, server, new_server):
    other = new_server("127.0.0.2")
    paths = add_pages(server, 3)
    for path in paths:
        server.pages[path] = html("/dead#part", "/cdn-cgi/l/email-protection#1f", title=path)
    server.pages["/"] = html(*paths, "/dead?utm_source=x", "/old", "/fine", f"{other.url}/out")
    server.pages |= {"/old": Reply.redirect("/dead"), "/fine": Reply.redirect(paths[0])}
    project.crawl_site(server.url)

    def broken(*options, **settings):
        rows = project.run("audit", server.url, "--json", *options, code=1, **settings).records()
        return {
            row["url"].removeprefix(server.url): [p.removeprefix(server.url) for p in row["pages"]]
            for row in rows
        }

    expected = {"/dead": paths, "/dead?utm_source=x": ["/"], "/old": ["/"]}
    assert broken() == expected
    assert broken("--check", ALLOWED_PRIVATE_HOSTS=other.host) == expected | {
        f"{other.url}/out": ["/"]
    }

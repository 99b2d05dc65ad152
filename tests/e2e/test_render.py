"""`crawl site -a render=...`, in Chromium. A browser is slow to start, so each test checks much."""

import json
import re
import shutil
import signal
from importlib.util import find_spec

import psutil
import pytest

from tests.harness import free_port, robots
from tests.services import wait_until
from tests.standin import Reply, html

ROUTER = """
fetch(`/text${location.hash.slice(1) || "/home"}`).then(async response => {
    app.innerHTML = response.ok ? await response.text() : "<h1>Not found</h1><a href='#/'>Back</a>"
})"""


def needs_browser(test):
    is_missing = not (find_spec("scrapy_playwright") and shutil.which("chromium"))
    skip = pytest.mark.skipif(is_missing, reason="needs the render extra, and chromium on PATH")
    return pytest.mark.slow(skip(test))


def shell(script="", head=""):
    return f"<!doctype html><title>App</title>{head}<div id=app></div><script>{script}</script>"


def show(text):
    return f"app.innerHTML = `<p>{text}</p><a href='/'>Home</a>`;"


def unchanging(body):
    def answer(visit):
        is_known = visit.headers.get("If-None-Match") == '"1"'
        return Reply(status=304) if is_known else Reply(body, headers={"ETag": '"1"'})

    return answer


def texts(project, server):
    documents = project.run("export", "documents").records()
    return {each["url"].removeprefix(server.url): each["markdown"] for each in documents}


def outcomes(project, server):
    found = project.outcomes(server.url)
    return {path: (each["outcome"], each["reason"]) for path, each in found.items()}


def browser_processes(running):
    """The driver and Chromium's processes, among those that this crawl started."""
    started = psutil.Process(running.process.pid).children(recursive=True)
    return [each for each in started if is_alive(each) and "python" not in each.name()]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_without_render_a_shell_gets_a_hint_and_no_browser_code_is_loaded(project, server):
    server.pages["/"] = unchanging(shell(ROUTER))
    project.env["PYTHONPROFILEIMPORTTIME"] = "1"
    for _ in range(2):
        err = project.crawl_site(server.url).err
        assert "Empty without JavaScript: 1 of 1 ok. To run it, add -a render=auto." in err
        assert "crawler.spiders" in err
        assert "playwright" not in err
        assert "crawler.render" not in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"render": "yes"}, "render='yes' must be auto or always"),
        ({"render": "auto", "PLAYWRIGHT_LAUNCH_OPTIONS": "{oops"}, "must be a JSON object"),
    ],
)
def test_bad_input_is_refused_before_any_request(project, server, options, message):
    assert message in project.crawl_site(server.url, code=2, **options).err
    assert server.log == []


@needs_browser
def test_a_missing_browser_stops_the_crawl_and_keeps_the_page(project, server):
    server.pages["/"] = shell(ROUTER)
    options = json.dumps({"executable_path": str(project.folder / "absent")})
    ended = project.crawl_site(server.url, render="auto", PLAYWRIGHT_LAUNCH_OPTIONS=options, code=1)
    assert "Chromium did not start" in ended.err
    assert outcomes(project, server)["/"][0] == "queued"


@needs_browser
def test_hash_routes_are_pages_and_a_refresh_sees_their_changes(project, server):
    server.pages["/"] = unchanging(shell(head="<script type=module src=/latest></script>"))
    server.pages["/latest"] = Reply.redirect("/v1/main.js")
    server.pages["/v1/main.js"] = Reply("import './app.js'", content_type="text/javascript")
    server.pages["/v1/app.js"] = Reply(ROUTER, content_type="text/javascript", gzip=True)
    links = ("#/", "#/tea", "#/tea#brewing", "/old#/milk", "#top", "/plain")
    server.pages["/text/home"] = html(*links, text="Home")
    server.pages["/text/tea"] = html("#/", text="Thé vert")
    server.pages["/text/milk"] = html("#/", text="Milk")
    server.pages["/old"] = Reply.redirect("/")
    server.pages["/plain"] = unchanging(html(text="Plain") + "<script>fetch('/ran')</script>")

    err = project.crawl_site(server.url, render="auto").err
    assert not re.search("Empty without|WARNING|ERROR", err), err
    found = texts(project, server)
    assert set(found) == {"/", "/#/tea", "/#/milk", "/plain"}
    assert "Thé vert" in found["/#/tea"]
    assert server.paths().count("/v1/app.js") == 1
    assert "/ran" not in server.paths()

    server.pages["/text/tea"] = html("#/", text="Black tea")
    del server.pages["/text/milk"]
    server.log.clear()
    assert "1 changed, 1 gone" in project.crawl_site(server.url, render="auto").err
    assert "Black tea" in texts(project, server)["/#/tea"]
    assert [visit.status for visit in server.log if visit.path == "/plain"] == [304]


@needs_browser
def test_the_browser_keeps_to_the_crawls_rules(project, server, new_server):
    unnamed, allowed = new_server("127.0.0.2"), new_server("127.0.0.3")
    allowed.pages["/open"] = Reply("shared", headers={"Access-Control-Allow-Origin": "*"})
    allowed.pages["/closed"] = "private"
    socket = "new WebSocket('{}/socket'.replace('http', 'ws'));"
    worker = f"fetch('{unnamed.url}/worker'); {socket.format(unnamed.url)}"
    server.pages |= {
        "/robots.txt": robots("User-agent: *\nDisallow: /forbidden"),
        "/bounce": Reply.redirect(f"{unnamed.url}/bounced"),
        "/worker.js": Reply(worker, content_type="text/javascript"),
        "/": shell(
            f"""fetch("{unnamed.url}/fetch"); fetch("/bounce"); new Worker("/worker.js");
            open("{unnamed.url}/popup"); navigator.sendBeacon("{unnamed.url}/beacon");
            {socket.format(unnamed.url)} {socket.format(allowed.url)}
            const read = url => fetch(url).then(each => each.text(), () => "refused");
            Promise.all(["{allowed.url}/open", "{allowed.url}/closed"].map(read))
                .then(answers => {{ {show("${answers}")} }})""",
            head=f"<script src={unnamed.url}/script.js></script><img src={unnamed.url}/image>"
            f"<script src=http://127.0.0.3:{free_port()}/down.js></script>"
            f"<link rel=prefetch href={unnamed.url}/next><object data={unnamed.url}/o></object>",
        ),
        "/detour.js": Reply.redirect(f"{unnamed.url}/detour.js"),
        "/detour": shell(head="<script src=/detour.js></script>"),
        "/leave": shell(f"location = '{unnamed.url}/left'"),
        "/barred": shell(head="<script src=/forbidden.js></script>"),
    }
    seeds = ",".join(server.url + path for path in ("/", "/detour", "/leave", "/barred"))
    project.crawl_site(seeds, render="always", ALLOWED_PRIVATE_HOSTS="127.0.0.3")

    assert unnamed.log == []
    assert {"/bounce", "/worker.js"} <= set(server.paths())
    assert "/socket" in allowed.paths()
    assert "shared,refused" in texts(project, server)["/"]
    found = outcomes(project, server)
    assert found["/detour"][1].startswith("not rendered: private address")
    assert found["/leave"] == ("moved", f"redirects to {unnamed.url}/left")
    reason = f"not rendered: disallowed by robots.txt, for {server.url}/forbidden.js"
    assert found["/barred"] == ("failed", reason)
    assert {visit.headers["User-Agent"].split("/")[0] for visit in server.log} == {
        "awesome-crawler"
    }


@needs_browser
def test_a_page_that_hangs_or_a_browser_that_dies_costs_no_other_page(project, server):
    server.pages["/"] = html("/hangs", "/slow", "/flaky", "/throws", "/late")
    server.pages["/throws"] = shell("throw Error('no WebGL')")
    component = "app.attachShadow({mode: 'open'}).innerHTML = '<p>Café</p><a href=/>Home</a>'"
    late = shell(f"setTimeout(() => {component}, 1500)", head="<meta charset=latin1>")
    server.pages["/late"] = Reply(late.encode("latin-1"), content_type="text/html")
    server.pages["/hangs"] = shell("while (true);")
    for path in ("/slow", "/flaky"):
        server.pages[path] = shell(
            f"fetch('{path}.txt').then(r => r.text()).then(text => {{ {show('${text}')} }})"
        )
        server.pages[f"{path}.txt"] = f"All of {path}"
    server.script("/slow.txt", Reply("All of /slow", delay=1))
    server.script("/flaky.txt", Reply("Out of order", status=500))
    running = project.start("crawl", "site", seeds=server.url, render="auto", DOWNLOAD_TIMEOUT=8)
    server.wait_for(lambda: "/slow.txt" in server.paths(), timeout=60)
    next(each for each in browser_processes(running) if "chrom" in each.name()).kill()

    assert "Traceback" not in running.wait().err
    reason = "not rendered: its scripts ran past DOWNLOAD_TIMEOUT"
    assert outcomes(project, server)["/hangs"] == ("failed", reason)
    found = texts(project, server)
    assert "All of /slow" in found["/slow"]
    assert "Café" in found["/late"]
    assert outcomes(project, server)["/throws"][1] == "not rendered: its script threw no WebGL"
    assert "All of /flaky" in found["/flaky"]


@needs_browser
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_browser_outlives_the_crawl_and_its_page_stays_queued(project, server, number):
    server.pages["/"] = shell(head="<script src=/never.js></script>")
    server.pages["/never.js"] = Reply(fault="hang")
    running = project.start("crawl", "site", seeds=server.url, render="auto", DOWNLOAD_TIMEOUT=600)
    server.wait_for(lambda: "/never.js" in server.paths(), timeout=60)
    processes = browser_processes(running)
    assert processes

    assert "Traceback" not in running.signal(number).wait(timeout=30).err
    wait_until(lambda: not any(map(is_alive, processes)))
    assert outcomes(project, server)["/"][0] == "queued"

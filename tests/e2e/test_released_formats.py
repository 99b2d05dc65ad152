"""What each release's own code stored opens whole, and its unfinished jobs finish."""

import json
import signal
import subprocess

import pytest

from tests.harness import ROOT, Project, assert_same
from tests.standin import GitHub, Reply, Server, html, worlds

pytestmark = pytest.mark.slow

RELEASES = {"format 1": "d9ab554", "format 2": "b590dbb"}
JSON_LD = "crawler.processors.json_ld"
KINDS = ("repos", "links", "pages")
LISTS = {"seeds": "awesome/root", "DEPTH_LIMIT": 3}
# One process for all kinds, since each start costs a second.
EXPORT = """
import contextlib, sys
from scrapy.cmdline import execute
for kind in sys.argv[1].split(","):
    with contextlib.suppress(SystemExit):
        execute(["scrapy", "export", kind, "-o", f"{kind}.jsonl", *sys.argv[2:]])
"""


@pytest.fixture(scope="module", params=RELEASES.values())
def release(request, tmp_path_factory):
    """A folder with a released `crawler` package."""
    commit = request.param
    archive = subprocess.run(["git", "archive", commit, "crawler"], cwd=ROOT, capture_output=True)
    if archive.returncode:
        pytest.skip(f"this copy has no git history back to the release, {commit}")
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def github():
    with GitHub() as github:
        worlds.generated(github, 80, 1)
        yield github


@pytest.fixture(scope="module")
def site():
    with Server() as site:
        site.pages["/"] = html("/old", "/missing", "/logo.png", *(f"/{n}/" for n in range(10)))
        site.pages["/old"] = Reply.redirect("/new")
        for path in ("/new", *(f"/{n}/" for n in range(10))):
            site.pages[path] = html(f"{path}more", "/", title=path, text=f"All about {path}")
            site.pages[f"{path}more"] = html(title=f"More of {path}", text="Café")
        yield site


@pytest.fixture(scope="module")
def clean(tmp_path_factory, github, site):
    """Today's crawls from nothing, and the paths that they asked for."""
    project = Project(tmp_path_factory.mktemp("clean")).use(github)
    project.crawl(**LISTS)
    project.crawl_site(site.url)
    return project, asked_of(github), set(site.paths())


def asked_of(github):
    """In lower case, since a name is spelled as in whichever list was read first."""
    return sorted(path.lower() for path in github.paths())


def store_with_the_release(project, release, github, site):
    """Pause one job and kill the other with a request in flight. Returns the release's exports."""
    project.env["PYTHONPATH"] = str(release)
    assert "Paused" in project.crawl(**LISTS, CLOSESPIDER_PAGECOUNT=30).err
    site.script("/5/", Reply(fault="hang"))
    running = project.start("crawl", "site", seeds=site.url, CONCURRENT_REQUESTS_PER_DOMAIN=1)
    site.wait_for(lambda: "/5/" in site.paths(), timeout=60)
    running.kill()
    python, _, _, *options = project.command()
    command = [python, "-c", EXPORT, ",".join(KINDS), *options]
    subprocess.run(command, cwd=project.folder, env=project.env, check=True, capture_output=True)
    project.env["PYTHONPATH"] = str(ROOT)
    files = {kind: (project.folder / f"{kind}.jsonl").read_text() for kind in KINDS}
    return {kind: list(map(json.loads, text.splitlines())) for kind, text in files.items()}


def test_the_releases_catalog_opens_and_its_jobs_finish(release, clean, any_project, github, site):
    clean_project, github_paths, site_paths = clean
    github.log.clear()
    site.log.clear()
    project = any_project.use(github)
    released = store_with_the_release(project, release, github, site)

    jobs = project.run("status", "--json").records()
    assert sorted(job["spider"] for job in jobs) == ["awesome_lists", "site"]
    assert not [job for job in jobs if job["state"] == "finished" or not job["queued"]]
    for kind, exported in released.items():
        # These are not stored facts: the index works them out anew, by today's rules.
        fields = exported[0].keys() - {"score", "lists"}
        records = [{name: record[name] for name in fields} for record in exported]
        assert [{name: new[name] for name in fields} for new in project.export(kind)] == records

    project.crawl(**LISTS)
    project.crawl_site(site.url)
    assert asked_of(github) == github_paths, "a page was lost, or asked for again"
    assert set(site.paths()) == site_paths and site.paths().count("/") == 1
    assert_same(project.snapshot("outcomes"), clean_project.snapshot("outcomes"))
    # What today's extractors add to the release's records comes from its raw pages.
    project.run("reparse")
    assert_same(project.snapshot(*KINDS), clean_project.snapshot(*KINDS))
    used = {record["html_sha256"] for kind in ("repos", "pages") for record in project.export(kind)}
    assert used <= set(project.raw_pages())


@pytest.mark.parametrize("release", [RELEASES["format 2"]], indirect=True)
def test_a_refresh_that_was_paused_with_responses_held_back_finishes(release, project, server):
    server.pages["/"] = html("/emptied", "/edited", "/gone", "/last", title="Home")
    for path in ("/emptied", "/edited", "/gone", "/last"):
        server.pages[path] = html(title=path, text="Some words. " * 30)
    project.settings |= {"CONCURRENT_REQUESTS_PER_DOMAIN": 1, "PAGE_PROCESSORS": JSON_LD}
    project.env["PYTHONPATH"] = str(release)
    project.start("crawl", "site", seeds=server.url).wait(0)
    server.pages["/emptied"] = html(title="Oops")
    server.pages["/edited"] = html(title="New", text="Some more words. " * 30)
    del server.pages["/gone"]
    server.script("/last", Reply(fault="hang"))
    running = project.start("crawl", "site", seeds=server.url)
    server.wait_for(lambda: server.paths().count("/last") == 2, timeout=60)
    assert "Waiting: 2 " in running.signal(signal.SIGTERM).wait(0).err

    project.env["PYTHONPATH"] = str(ROOT)
    ended = project.crawl_site(server.url)
    assert "1 changed, 1 gone" in ended.err and "Unconfirmed: 1 " in ended.err
    assert "replaced 1 record" in project.crawl_site(server.url, CONFIRM_LOSS_AFTER="1s").err

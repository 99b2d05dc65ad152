import shutil
import signal
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

from tests.benchmarks.soak import soak
from tests.harness import add_list, add_pages, assert_same
from tests.services import wait_until
from tests.standin import Reply, html, worlds

LIST = "ann/awesome-things"
NAMES = [f"owner/project-{number}" for number in range(40)]


def start(project, **options):
    return project.start("crawl", "awesome_lists", seeds=LIST, **options)


@pytest.mark.slow
def test_kills_at_random_moments_change_nothing(tmp_path):
    assert soak(tmp_path, pages=400, kills=8, seed=1).kills == 8


@pytest.mark.slow
def test_kills_during_start_up_are_not_held_against_the_seed(project, github):
    add_list(github, LIST, "bo/jar")
    github.script("/robots.txt", *[Reply(fault="hang")] * 6)
    for kills in range(1, 7):
        running = start(project.use(github))
        github.wait_for(lambda kills=kills: len(github.log) == kills)
        running.kill()
    project.crawl(LIST)
    assert sorted(project.repos()) == [LIST, "bo/jar"]


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.parametrize(
    "hold_up", [Reply(fault="hang"), Reply(status=429, headers={"Retry-After": "900"})]
)
def test_one_signal_pauses_whatever_is_being_waited_for(project, github, number, hold_up):
    add_list(github, LIST, "bo/jar")
    github.script("/bo/jar", hold_up)
    running = start(project.use(github), DOWNLOAD_TIMEOUT=900)
    github.wait_for(2)
    assert "same command again to continue" in running.signal(number).wait(0, timeout=30).err
    assert project.outcomes(github.url)["/bo/jar"]["outcome"] == "queued"


def test_a_double_interrupt_loses_nothing(project, github):
    add_list(github, LIST, *NAMES)
    github.script(f"/{NAMES[5]}", Reply(fault="hang"))
    running = start(project.use(github), LOG_LEVEL="INFO")
    github.wait_for(10)
    running.signal(signal.SIGINT)
    wait_until(lambda: "shutting down" in running.err)
    assert "Traceback" not in running.signal(signal.SIGINT).wait().err
    project.crawl(LIST)
    assert len(project.repos()) == len(project.raw_pages()) == 41


def test_the_page_count_pauses_exactly_and_the_next_run_continues(any_project, github):
    add_list(github, LIST, *NAMES)
    project = any_project.use(github)
    for total in (17, 34):
        ended = project.crawl(LIST, CLOSESPIDER_PAGECOUNT=17, CONCURRENT_REQUESTS_PER_DOMAIN=16)
        assert len(github.paths()) == len(project.repos()) == total
        assert "Paused at CLOSESPIDER_PAGECOUNT" in ended.err
    assert "Finished" in project.crawl(LIST, CLOSESPIDER_PAGECOUNT=7).err
    assert len(set(github.paths())) == len(github.paths()) == 41


@pytest.mark.slow
def test_a_shorter_path_that_comes_late_still_counts(any_project, github):
    add_list(github, "x/shared", "y/child")
    add_list(github, "a/long-2", "x/shared")
    add_list(github, "a/long-1", "a/long-2")
    add_list(github, "b/short", "x/shared")
    add_list(github, LIST, "a/long-1", "b/short")

    def late(visit):
        return None if "/x/shared" in github.paths() else Reply(status=500, delay=0.3)

    github.pages["/b/short"] = late
    any_project.use(github).crawl(LIST, DEPTH_LIMIT=3, RETRY_TIMES=30)
    repos = any_project.repos()
    assert (repos["x/shared"]["depth"], repos["y/child"]["depth"]) == (2, 3)
    assert github.paths().count("/x/shared") == 1


@pytest.mark.slow
def test_a_paused_job_follows_a_changed_depth_limit(any_project, github):
    depths = worlds.generated(github, 60)
    project = any_project.use(github)
    project.crawl("awesome/root", DEPTH_LIMIT=1, CLOSESPIDER_PAGECOUNT=3)
    project.crawl("awesome/root", DEPTH_LIMIT=3, CLOSESPIDER_PAGECOUNT=3)
    project.crawl("awesome/root", DEPTH_LIMIT=2)
    assert set(project.repos()) == {name for name, depth in depths.items() if depth <= 2}


@pytest.mark.slow
def test_other_seeds_are_another_job_that_reuses_projects(any_project, github):
    add_list(github, LIST, "bo/jar", *NAMES)
    add_list(github, "cy/awesome", "bo/jar", "di/dart")
    project = any_project.use(github)
    project.crawl(LIST, CLOSESPIDER_PAGECOUNT=2)
    project.crawl("cy/awesome")
    assert github.paths() == [f"/{LIST}", "/bo/jar", "/cy/awesome", "/di/dart"]
    states = sorted(job["state"] for job in project.run("status", "--json").records())
    assert states == ["finished", "paused"]


@pytest.mark.slow
def test_a_jobdir_does_not_carry_its_queue_to_other_seeds_or_catalogs(project, github):
    add_list(github, LIST, *NAMES)
    add_list(github, "cy/awesome", "di/dart", "ed/elm")
    project.use(github).settings["JOBDIR"] = "elsewhere"
    project.crawl(LIST, CLOSESPIDER_PAGECOUNT=1)
    project.crawl("cy/awesome", CLOSESPIDER_PAGECOUNT=2)
    assert project.outcomes(github.url)["/ed/elm"]["outcome"] == "queued"
    shutil.rmtree(project.data)
    project.crawl("cy/awesome")
    assert sorted(project.repos()) == ["cy/awesome", "di/dart", "ed/elm"]
    assert not any("project" in path for path in github.paths())


@pytest.mark.slow
def test_a_page_that_always_kills_the_crawl_fails_alone(project, server):
    paths = add_pages(server, 12, delay=0.2)
    runs = []
    server.pages["/page-3"] = lambda visit: runs[-1].process.kill()
    for _ in range(10):
        runs.append(
            project.start("crawl", "site", seeds=server.url, CONCURRENT_REQUESTS_PER_DOMAIN=8)
        )
        if runs[-1].wait().code == 0:
            break
    assert len(runs) == 6
    outcomes = project.outcomes(server.url)
    assert "died" in outcomes.pop("/page-3")["reason"]
    assert outcomes.pop("/sitemap.xml")["outcome"] == "skipped"
    assert [each["outcome"] for each in outcomes.values()] == ["ok"] * len(paths)


def test_a_second_crawl_is_refused_and_readers_are_not(project, github):
    add_list(github, LIST, "bo/jar")
    github.script("/bo/jar", Reply(fault="hang"))
    start(project.use(github))
    github.wait_for(2)
    assert "Another crawl is already using" in project.crawl(LIST, code=1).err
    assert list(project.repos()) == [LIST]
    assert project.run("status", "--json").records()[0]["state"] == "running"


def overwrite_header(path):
    path.write_bytes(b"not a database at all" + path.read_bytes()[21:])


def overwrite_middle(path):
    content = path.read_bytes()
    path.write_bytes(content[:8192] + b"\xff" * 16384 + content[8192 + 16384 :])


def make_newer(path):
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 999")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["catalog.db", "frontier.db"])
def test_a_damaged_or_newer_database_is_refused_and_left_alone(project, github, name):
    add_list(github, LIST, *NAMES)
    project.use(github).crawl(LIST, CLOSESPIDER_PAGECOUNT=3)
    (path,) = project.data.rglob(name)
    sound = path.read_bytes()
    for spoil, word in [
        (overwrite_header, "damaged"),
        (overwrite_middle, "damaged"),
        (make_newer, "newer release"),
    ]:
        path.write_bytes(sound)
        spoil(path)
        spoiled = path.read_bytes()
        (line,) = project.crawl(LIST, code=1).err.splitlines()
        assert name in line and word in line
        assert path.read_bytes() == spoiled
    assert "newer release" in project.run("status", code=1).err
    assert len(github.paths()) == 3


@pytest.mark.slow
def test_a_folder_that_cannot_be_written_is_one_line(project, github):
    (project.folder / "file").touch()
    for setting in ("DATA_DIR", "JOBDIR", "RAW_HTML_STORE"):
        (line,) = project.use(github).crawl(LIST, code=1, **{setting: "file/x"}).err.splitlines()
        assert line.startswith("Error: Can't write") and "file" in line
    assert not github.log


@pytest.mark.slow
def test_a_full_disk_stops_the_crawl_and_costs_nothing(new_project, github, small_disk):
    worlds.generated(github, 300)
    folder, resize = small_disk
    clean = new_project("clean").use(github)
    clean.crawl("awesome/root", DEPTH_LIMIT=3)
    project = new_project("cramped", DATA_DIR=folder).use(github)
    project.data = folder
    for size in ("64k", "600k", "1m", "2m"):
        resize(size)
        lines = project.crawl("awesome/root", DEPTH_LIMIT=3, code=1).err.splitlines()
        assert len(lines) <= 2 and lines[-1].startswith(f"Error: Can't write {folder}")
    assert project.repos()
    resize("64m")
    project.crawl("awesome/root", DEPTH_LIMIT=3)
    assert_same(project.snapshot(), clean.snapshot())
    assert len(project.raw_pages()) == len(clean.raw_pages())


@pytest.mark.slow
def test_raw_pages_then_the_catalog_then_the_frontier_are_synced(project, server):
    """What makes a power cut safe: the order of the system calls."""
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    server.pages["/"] = html(text="the only page")
    trace = project.folder / "trace"
    project.prefix = ["strace", "-f", "-y", "-o", trace, "-e", "fsync,fdatasync,/^rename"]
    project.crawl_site(server.url)
    marks = [".part>", "rename", "/pages/", "catalog.db-wal", "frontier.db-wal"]
    steps = [next((m for m in marks if m in line), None) for line in trace.read_text().splitlines()]
    steps = [step for step in steps[steps.index(".part>") :] if step]
    assert list(Counter(steps)) == marks


@pytest.mark.slow
def test_an_older_catalog_or_a_clock_set_back_under_a_paused_job(project, github):
    add_list(github, LIST, *NAMES)
    catalog, backup = project.data / "catalog.db", project.folder / "backup.db"
    project.use(github).crawl(LIST, CLOSESPIDER_PAGECOUNT=2)
    shutil.copy(catalog, backup)
    assert "older" not in project.crawl(LIST, CLOSESPIDER_PAGECOUNT=3).err
    shutil.copy(backup, catalog)
    assert "older than this job's queue" in project.crawl(LIST, CLOSESPIDER_PAGECOUNT=2).err
    with project.storage().catalog() as db:
        for _, frontier in project.storage().frontiers(db):
            with frontier:
                query = "UPDATE urls SET not_before = ? WHERE state = 'queued'"
                assert frontier.execute(query, db.now() + 86400)
    project.crawl(LIST)
    assert len(project.repos()) == len(NAMES) + 1

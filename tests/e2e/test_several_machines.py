import pytest

from crawler.engine.passes import LEASE_SECONDS
from tests.benchmarks.cluster import crawl_together
from tests.harness import add_list, add_pages, assert_same, gaps
from tests.services import PASSWORD, PostgresServer, wait_until
from tests.standin import Reply, html, worlds

pytestmark = pytest.mark.slow


def test_workers_outlast_a_kill_and_a_database_restart(tmp_path, postgres):
    # A server of its own, since other tests use the shared one.
    with PostgresServer() as restartable:
        run = crawl_together(tmp_path, restartable, pages=400, hosts=3, delay=0.05)
    assert run.workers_that_fetched == 3


def test_workers_give_one_host_the_pace_of_one_and_share_a_pause(new_project, postgres, server):
    paths = add_pages(server, 80, delay=0.15)
    url = postgres.new_database()
    workers = [new_project(f"worker-{number}", DATABASE_URL=url) for number in range(3)]

    def limit_once(visit):
        agents = {each.headers["User-Agent"] for each in server.log if "page" in each.path}
        if len(agents) == 3 and not any(each.status == 429 for each in server.log):
            return Reply(status=429, headers={"Retry-After": "3"})
        return None

    server.intercept = limit_once
    runs = [
        worker.start(
            *("crawl", "site"),
            seeds=server.url,
            DOWNLOAD_DELAY=0.1,
            CONCURRENT_REQUESTS_PER_DOMAIN=1,
            CRAWLER_CONTACT=worker.folder.name,
        )
        for worker in workers
    ]
    for running in runs:
        assert "Finished" in running.wait(0).err
    assert len(server.paths()) == len(paths) + 2
    assert max(visit.concurrent for visit in server.log) == 1
    refused = next(index for index, visit in enumerate(server.log) if visit.status == 429)
    assert gaps(server.log)[refused] >= 3

    assert "Refreshing" in workers[0].crawl_site(server.url, CLOSESPIDER_PAGECOUNT=1).err


def test_a_slow_worker_keeps_its_lease_and_the_others_wait_for_it(new_project, postgres, server):
    server.pages |= {"/": Reply(html("/next"), delay=LEASE_SECONDS + 4), "/next": html()}
    url = postgres.new_database()
    runs = [
        new_project(name, DATABASE_URL=url).start("crawl", "site", seeds=server.url)
        for name in ("one", "two")
    ]
    for running in runs:
        assert "2 ok" in running.wait(0).err
    assert server.paths() == ["/", "/next"]


def test_a_wrong_or_malformed_database_url_never_shows_its_password(project, postgres):
    wrong = postgres.new_database().replace(PASSWORD, "guess-1")
    malformed = ["postgresql://me:guess-2@x@127.0.0.1:1/db", "postgresql://me:guess-3%zz@[/db"]
    for url, code in [(wrong, 1), *((each, 2) for each in malformed)]:
        ended = project.crawl(DATABASE_URL=url, LOG_LEVEL="DEBUG", code=code)
        assert "Error: " in ended.err and "guess" not in ended.err


def test_a_sqlite_crawl_moves_to_postgresql_and_goes_on(new_project, postgres, github):
    worlds.generated(github, 100)
    clean, project = new_project("clean").use(github), new_project("moved").use(github)
    clean.crawl("awesome/root")
    github.log.clear()
    project.crawl("awesome/root", CLOSESPIDER_PAGECOUNT=40)
    before = project.export("repos"), project.export("links"), project.export("outcomes")

    project.settings["DATABASE_URL"] = postgres.new_database()
    project.run("migrate")
    assert (project.export("repos"), project.export("links"), project.export("outcomes")) == before
    assert "Resuming" in project.crawl("awesome/root").err
    assert_same(project.snapshot(), clean.snapshot())
    assert len(github.paths()) == len(set(github.paths()))
    assert project.run("search", "generated", "--json").records()
    assert "already" in project.run("migrate", code=1).err


def test_s3_holds_the_raw_pages_through_an_outage(project, s3, github):
    def stored():
        listed = s3.client().list_objects_v2(Bucket="pages", Prefix="raw/")["Contents"]
        return {each["Key"] for each in listed}

    def recorded():
        hashes = [repo["html_sha256"] for repo in project.export("repos")]
        return {f"raw/html/{sha256[:2]}/{sha256}.html.gz" for sha256 in hashes}

    add_list(github, "ann/awesome", *(f"owner/project-{number}" for number in range(60)))
    project.use(github).settings |= s3.settings | {"RAW_HTML_STORE": "s3://pages/raw/html"}
    for _ in range(2):  # The second page replaces the first.
        project.crawl("owner/project-0")
    assert stored() == recorded() and len(recorded()) == 1

    running = project.start("crawl", "awesome_lists", seeds="ann/awesome", DOWNLOAD_DELAY=0.05)
    wait_until(lambda: len(github.paths()) > 20)
    s3.stop()
    wait_until(lambda: "Waiting for storage" in running.err)
    acknowledged = recorded()
    s3.start()
    running.wait(0, timeout=240)
    assert acknowledged < recorded() <= stored()
    assert len(recorded()) == 61 and len(github.paths()) == 62

    assert not (project.data / "pages").exists()
    assert "Read 61 pages" in project.run("reparse").out
    project.run("export", "warc", "-o", "pages.warc")
    assert (project.folder / "pages.warc").read_bytes().count(b"WARC-Type: response") == 61
    assert "s3://no-such" in project.crawl("a/b", RAW_HTML_STORE="s3://no-such", code=1).err

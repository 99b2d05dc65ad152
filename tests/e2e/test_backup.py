"""`backup` and `restore` around real crawls. tests/catalog/test_backup.py has the bad files."""

import pytest

from tests.harness import add_list, add_pages, assert_same, listing
from tests.standin import html, worlds

LIST = "ann/awesome-things"
KINDS = ("repos", "links", "pages", "outcomes")


def test_a_colleague_restores_a_catalog_and_refreshes_it(project, new_project, github):
    add_list(github, LIST, "bo/jar", "cy/dropped")
    github.repos["bo/jar"].readme = "Uses [gale](https://github.com/gil/gale)."
    project.use(github).crawl(LIST, DEPTH_LIMIT=1)
    assert "with no raw pages" in project.run("backup", "catalog.zip").err
    assert "own database" in project.run("backup", "data/catalog.db", code=2).err

    colleague = new_project("colleague").use(github)
    file = project.folder / "catalog.zip"
    assert "made by release" in colleague.run("restore", file).err
    assert [colleague.export(kind) for kind in KINDS] == [project.export(kind) for kind in KINDS]
    assert colleague.run("top", "--json").out == project.run("top", "--json").out
    assert "--replace" in colleague.run("restore", file, code=1).err

    github.add("di/new")
    github.repos[LIST].readme = listing("bo/jar", "di/new")
    github.log.clear()
    assert "1 entries added, 1 removed" in colleague.crawl(LIST, DEPTH_LIMIT=1).err
    assert github.paths() == [f"/{LIST}", "/di/new"]


@pytest.mark.slow
def test_a_backup_from_the_middle_of_a_crawl_is_finished(
    project, new_project, database_url, github
):
    worlds.generated(github, 80)
    project.use(github)
    running = project.start("crawl", "awesome_lists", seeds="awesome/root", DOWNLOAD_DELAY=0.05)
    github.wait_for(lambda: len(github.paths()) > 15, timeout=60)
    project.run("backup", "middle.zip", "--pages")
    running.wait(0)

    copy = new_project("copy", DATABASE_URL=database_url).use(github)
    copy.run("restore", project.folder / "middle.zip")
    assert 0 < len(copy.repos()) < len(project.repos())
    assert {repo["html_sha256"] for repo in copy.repos().values()} <= copy.raw_pages().keys()
    copy.crawl("awesome/root")
    assert_same(copy.snapshot(), project.snapshot())


@pytest.mark.slow
def test_a_restored_site_gets_its_raw_pages_and_finds_what_was_unlinked(
    project, new_project, server
):
    kept, deleted = add_pages(server, 2)
    project.crawl_site(server.url, JOBDIR="my-job")
    project.run("backup", "site.zip")
    copy = new_project("copy")
    assert "lacks 3 raw pages" in copy.run("restore", project.folder / "site.zip").err
    del server.pages[deleted]
    server.pages["/"] = html(kept)
    assert "1 gone" in copy.crawl_site(server.url).err
    assert len(copy.raw_pages()) == 2

"""Real refreshes that meet bad answers. tests/catalog/test_losses.py has each rule."""

import pytest

from tests.benchmarks import refresh_soak
from tests.harness import add_list
from tests.standin import Reply, html

LIST = "ann/awesome-things"


def publish(server, count):
    """Posts at depth 2 with no validators, which a plain refresh does not ask for."""
    paths = [f"/post-{number}" for number in range(count)]
    server.pages |= {"/": html("/all", title="Home"), "/all": html(*paths, title="All")}
    server.pages |= {path: html(title=path, text=f"About {path}") for path in paths}
    return paths


@pytest.mark.slow
def test_an_outage_changes_nothing_and_the_next_pass_asks_again(any_project, server):
    paths, project = publish(server, 40), any_project
    server.pages["/login"] = html("/sign-up", title="Log in")
    project.crawl_site(server.url)
    before = project.snapshot("pages"), project.raw_pages()

    bad = [html(title="Back soon"), html(title="Back soon", text="Sorry"), Reply("")]
    for number, path in enumerate(paths):
        server.script(path, [*bad, Reply.redirect("/login", 302)][number % 4])
    ended = project.crawl_site(server.url, DELTAFETCH_RESET=True, code=1)
    assert "with unconfirmed losses" in ended.err and "40 failed" in ended.err
    assert (project.snapshot("pages"), project.raw_pages()) == before
    (status,) = project.run("status", "--json").records()
    assert status["unconfirmed"] == 40 and not any(status["changes"].values())

    server.log.clear()
    assert "nconfirmed" not in project.crawl_site(server.url).err
    assert set(paths) < set(server.paths())
    assert (project.snapshot("pages"), project.raw_pages()) == before


@pytest.mark.slow
def test_a_page_that_was_deleted_and_unlinked_is_found_out(project, server):
    publish(server, 6)
    server.pages["/post-0"] = html("/deep", title="Leads deeper")
    server.pages["/post-1"] = html("/behind-a-filter", title="To be filtered")
    server.pages |= {"/deep": html("/deeper"), "/deeper": html(title="Deeper")}
    server.pages["/behind-a-filter"] = html(title="Behind")
    project.crawl_site(server.url, DEPTH_LIMIT=3)
    assert "0 pages added" in project.crawl_site(server.url, DEPTH_LIMIT=4).err

    del server.pages["/post-5"]
    server.pages["/all"] = html("/post-0", "/post-1", "/post-2", "/post-3", title="All")
    (project.folder / "mine.py").write_text(
        "from crawler.filters import Reject\n"
        "def no_ones(url):\n"
        "    return Reject('a one') if url.endswith('-1') else url\n"
    )
    server.log.clear()
    ended = project.crawl_site(server.url, DEPTH_LIMIT=3, CRAWL_FILTERS="mine.no_ones")
    asked = [path for path in server.paths() if "sitemap" not in path]
    assert sorted(asked) == ["/", "/all", "/post-4", "/post-5"]
    assert "1 gone" in ended.err and "Reused: 4 of those" in ended.err
    statuses = {page["url"]: page["status"] for page in project.export("pages")}
    assert [url for url, status in statuses.items() if status != 200] == [f"{server.url}/post-5"]


@pytest.mark.slow
def test_a_lasting_login_redirect_keeps_the_records_and_leaves_no_trace(project, server):
    server.pages |= {"/": html("/mine", title="Home"), "/mine": html(title="Mine")}
    server.pages["/login"] = html(title="Log in")
    project.crawl_site(server.url)
    server.script("/mine", *[Reply.redirect("/login", 302)] * 2)
    for line, titles in [
        ("Unconfirmed: 1 ", {"Home", "Mine"}),
        ("Kept: the records of 1 ", {"Home", "Mine", "Log in"}),
        ("0 pages added, 0 changed, 0 gone", {"Home", "Mine"}),
    ]:
        assert line in project.crawl_site(server.url).err
        assert {page["title"] for page in project.export("pages")} == titles
        assert len(project.raw_pages()) == len(titles)


def test_an_emptied_list_keeps_its_entries_until_that_holds(project, github):
    add_list(github, LIST, "cy/awesome")
    members = add_list(github, "cy/awesome", *(f"x/{number}" for number in range(8)))
    project.use(github).crawl(LIST)
    before = project.export("links"), project.repos()["cy/awesome"]

    members.readme = None
    ended = project.crawl(LIST)
    assert "Unconfirmed: 1 " in ended.err
    assert "9 ok, 1 failed" in ended.err  # its entries, by the stored links
    assert (project.export("links"), project.repos()["cy/awesome"]) == before
    assert before[1]["html_sha256"] in project.raw_pages()
    project.crawl(LIST)
    assert [link["target"] for link in project.export("links")] == ["cy/awesome"]


@pytest.mark.parametrize("world", ["Blog", "Lists"])
@pytest.mark.slow
def test_after_one_clean_pass_the_catalog_is_a_clean_runs(tmp_path, request, world):
    server = request.getfixturevalue("server" if world == "Blog" else "github")
    filled = getattr(refresh_soak, world)(server, 20, seed=1)
    assert len(refresh_soak.soak(tmp_path, filled, rounds=2, seed=1)) >= 3

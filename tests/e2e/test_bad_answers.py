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


def test_a_new_page_is_found_though_a_bad_answer_linked_to_it_first(project, server):
    server.pages |= {"/": html("/mine", "/a"), "/mine": html(title="Mine"), "/a": html("/b")}
    server.pages |= {"/b": html("/c"), "/c": html(title="C"), "/new": html(title="New")}
    project.crawl_site(server.url)

    server.pages |= {"/mine": Reply.redirect("/login", 302), "/c": html("/new", title="C")}
    server.pages["/login"] = html("/new", title="Log in")
    project.crawl_site(server.url, DELTAFETCH_RESET=True)
    urls = {page["url"].removeprefix(server.url) for page in project.export("pages")}
    assert "/new" in urls and "/login" not in urls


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
    project.settings["CONFIRM_LOSS_AFTER"] = 0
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


@pytest.mark.slow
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
    project.crawl(LIST, CONFIRM_LOSS_AFTER=0)
    assert [link["target"] for link in project.export("links")] == ["cy/awesome"]


def publish_manual(server, version, edited=0):
    paths = [f"/chapter-{number}" for number in range(30)]
    title = f"Acme docs 1.{version}"
    server.pages["/"] = html(*paths, title=title, text="Welcome")
    for number, path in enumerate(paths):
        text = f"What chapter {number} has to say. " + "It was revised." * (number < edited)
        server.pages[path] = html("/", title=title, text=text)


@pytest.mark.slow
def test_a_maintenance_page_is_not_believed_until_it_has_lasted(project, server):
    def documents():
        return len(project.run("export", "documents").records())

    def maintenance(visit):
        return None if "." in visit.path else html(title="Back soon", text="We are upgrading.")

    publish_manual(server, 1)
    project.crawl_site(server.url)
    server.intercept = maintenance
    for _ in range(2):
        assert "Unconfirmed: 31 " in project.crawl_site(server.url, code=1).err
    assert documents() == 31
    server.intercept = None
    assert "0 pages added, 0 changed, 0 gone" in project.crawl_site(server.url).err

    server.intercept = maintenance
    project.crawl_site(server.url, code=1)
    with project.storage().catalog() as db:
        db.execute("UPDATE held_answers SET since = since - 12 * 3600")
    assert "has replaced 31 records" in project.crawl_site(server.url).err
    assert project.run("status", "--json").records()[0]["accepted"] == 31


def test_a_release_that_retitles_every_page_shows_in_one_pass(project, server):
    publish_manual(server, 1)
    project.crawl_site(server.url)
    publish_manual(server, 2, edited=1)
    assert "nconfirmed" not in project.crawl_site(server.url).err
    assert {page["title"] for page in project.export("pages")} == {"Acme docs 1.2"}


@pytest.mark.slow
def test_two_jobs_do_not_confirm_each_other_and_a_list_that_ends_is_told(project, github):
    shared = add_list(github, "cy/awesome", *(f"x/{number}" for number in range(50)))
    jobs = ["ann/awesome", "bo/awesome"]
    project.use(github).settings["DEPTH_LIMIT"] = 1
    for name in jobs:
        add_list(github, name, "cy/awesome")
        project.crawl(name)

    shared.readme = "This list has ended."
    for name in jobs:
        assert "Unconfirmed: 1 " in project.crawl(name).err
    assert len(project.export("links")) == 52

    ended = project.crawl(jobs[0], CONFIRM_LOSS_AFTER="0.1s")
    assert "50 removed" in ended.err and "cy/awesome: 0 links where it had 50" in ended.err
    changes = project.run("changes", "--json").records()
    assert [change["change"] for change in changes] == ["removed"] * 50


def test_the_report_does_not_call_lists_that_failed_unchanged(project, github):
    lists = [add_list(github, f"{owner}/awesome", "x/1").name for owner in "abcd"]
    project.use(github).crawl(",".join(lists))
    github.pages |= {f"/{name}": Reply(status=400) for name in lists[1:]}
    project.crawl(",".join(lists))
    report = project.run("report", "-o", "-").out
    assert "could not read 3 of its URLs" in report and "Nothing changed" not in report
    assert "could not read 3 of its URLs" in project.run("changes").err


@pytest.mark.slow
@pytest.mark.parametrize("world", ["Blog", "Lists"])
def test_after_one_clean_pass_the_catalog_is_a_clean_runs(tmp_path, request, world):
    server = request.getfixturevalue("server" if world == "Blog" else "github")
    filled = getattr(refresh_soak, world)(server, 20, seed=1)
    assert len(refresh_soak.soak(tmp_path, filled, rounds=2, seed=1)) >= 3

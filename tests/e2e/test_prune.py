"""Data that a changed crawl leaves behind: it is named, and there is a way out."""

import re

import pytest

from tests.standin import Reply, html

PATHS = ["/docs/a", "/docs/b", "/blog/a"]


@pytest.fixture
def site(server):
    server.pages["/"] = html(*PATHS, "/missing", title="Home")
    server.pages["/docs/b"] = Reply(html("/blog/deep", title="B"), headers={"ETag": '"1"'})
    for path in ("/docs/a", "/blog/a", "/blog/deep"):
        server.pages[path] = Reply(html(title=path), headers={"ETag": '"1"'})
    return server


def paths(project, site):
    urls = [page["url"] for page in project.export("pages")]
    return {url.removeprefix(site.url) for url in urls if url.startswith(f"{site.url}/")}


def advice(ended):
    return re.search(r"To delete them: \S+ (prune[^,\n]*)", ended.err)[1].split()


@pytest.mark.parametrize(
    "database_url", ["sqlite", pytest.param("postgres", marks=pytest.mark.slow)], indirect=True
)
def test_a_narrowed_crawl_names_the_command_that_deletes_the_rest(any_project, site, new_server):
    project, other = any_project, new_server()
    other.pages["/"] = html(title="Another site")
    project.crawl_site(other.url)
    assert "prune" not in project.crawl_site(site.url).err
    ended = project.crawl_site(site.url, include="/docs/")
    assert "Outside this crawl: 2 stored pages" in ended.err
    assert "and 0 pages" in project.run("prune").err
    assert "no job" in project.run("prune", "jobs/typo", code=2).err
    listed = project.run(*advice(ended), "--dry-run").out.split()
    assert listed == [f"{site.url}/blog/a", f"{site.url}/blog/deep"]
    assert len(paths(project, site)) == 5

    assert "Deleted 1 job and 2 pages" in project.run(*advice(ended)).err
    assert paths(project, site) == {"/", "/docs/a", "/docs/b"}
    assert len(project.raw_pages()) == len(project.run("export", "documents").records()) == 4
    since = project.run("export", "documents", "--since", "1h").records()
    assert [each["url"] for each in since if each["gone"]] == listed
    outcomes = project.outcomes(site.url)
    assert outcomes["/blog/a"]["outcome"] == outcomes["/missing"]["outcome"] == "skipped"
    found = project.run("search", "blog", "--json").records()
    assert {each["title"] for each in found} == {"Home", "B"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("narrowing", "left"),
    [
        ({"DEPTH_LIMIT": 1}, {"/", *PATHS}),
        ({"exclude": "/blog/"}, {"/", "/docs/a", "/docs/b"}),
        ({"record": "/docs/"}, {"/docs/a", "/docs/b"}),
    ],
)
def test_other_ways_to_narrow_a_crawl(project, site, narrowing, left):
    project.crawl_site(site.url)
    project.run(*advice(project.crawl_site(site.url, **narrowing)))
    assert paths(project, site) == left
    assert "prune" not in project.crawl_site(site.url, **narrowing).err


@pytest.mark.slow
def test_a_pass_that_stopped_short_or_a_missing_job_costs_no_page(project, site):
    project.crawl_site(site.url)
    assert "prune" not in project.crawl_site(site.url, CLOSESPIDER_PAGECOUNT=1).err
    project.run("prune")
    next(project.data.glob("jobs/*/frontier.db")).unlink()
    assert "is missing" in project.run("prune", code=1).err
    assert len(paths(project, site)) == 5


@pytest.mark.slow
def test_a_paused_refresh_keeps_the_pages_of_a_site_that_it_has_yet_to_reach(
    project, site, new_server
):
    other = new_server()
    other.pages["/"] = html(title="Another site")
    site.pages["/blog/deep"] = html(f"{other.url}/")
    domains = ",".join(url.removeprefix("http://") for url in (site.url, other.url))
    project.crawl_site(site.url, domains=domains)
    assert len(project.export("pages")) == 6
    project.crawl_site(site.url, domains=domains, CLOSESPIDER_PAGECOUNT=1)
    assert "and 0 pages" in project.run("prune").err


@pytest.mark.slow
def test_a_processor_whose_code_changed_is_named_until_reparse_has_run(project, site):
    def write(value):
        (project.folder / "mine.py").write_text(f"def mark(page):\n    return {{'v': {value}}}\n")

    project.settings["PAGE_PROCESSORS"] = "mine.mark"
    write(1)
    project.crawl_site(site.url)
    write(22)
    ended = project.crawl_site(site.url)
    assert "`extra` of 4 records is from another version of mine.mark" in ended.err
    project.run("reparse")
    assert [page["extra"] for page in project.export("pages")] == [{"v": 22}] * 5
    assert "reparse" not in project.crawl_site(site.url).err
    assert "DELTAFETCH_RESET" in project.crawl_site(site.url, PAGE_PROCESSORS=None).err

import pytest

from tests.harness import add_list, add_pages, gaps, robots

LIST = "ann/awesome-things"


def stored(project):
    return {path: path.read_bytes() for path in project.folder.glob("[dj]*/**/*") if path.is_file()}


@pytest.mark.slow
def test_shell_fetch_and_parse_touch_no_job_or_catalog(project, github):
    add_list(github, LIST, "bo/jar", "cy/moss")
    github.rename("old/name", LIST)
    project.use(github).settings["JOBDIR"] = "job"
    project.crawl(LIST, CLOSESPIDER_PAGECOUNT=1)
    before, url = stored(project), f"{github.url}/old/name"
    (saved,) = project.data.glob("pages/*/*.html.gz")
    (project.folder / "saved-page.html.gz").write_bytes(saved.read_bytes())

    code = "repository().repo, links()[0].description, response.css('h2::text').get()"
    for target in (url, "saved-page.html.gz"):
        assert (
            project.run("shell", target, "-c", code).out
            == f"('{LIST}', 'About bo/jar.', 'Tools')\n"
        )
    assert "About cy/moss" in project.run("fetch", url).out
    parsed = project.run("parse", "--nocolour", "--pipelines", url)
    assert "'target': 'bo/jar'" in parsed.out and f"<GET {github.url}/cy/moss>" in parsed.out
    assert parsed.err == ""
    assert "'title': " in project.run("parse", "--nocolour", "--spider=site", url).out
    assert stored(project) == before
    assert "/bo/jar" not in github.paths()


@pytest.mark.slow
def test_a_plain_spider_in_the_project_is_polite_too(project, server):
    add_pages(server, 2)
    server.pages["/robots.txt"] = robots("User-agent: *\nDisallow: /page-1\nCrawl-delay: 0.3")
    (project.folder / "plain.py").write_text(
        "import scrapy\n"
        "class Plain(scrapy.Spider):\n"
        f"    name, start_urls = 'plain', ['{server.url}/']\n"
        "    def parse(self, response):\n"
        "        yield {'url': response.url}\n"
        "        yield from response.follow_all(css='a')\n"
    )
    assert len(project.run("runspider", "plain.py", "-o", "-:jl").records()) == 2
    assert server.paths() == ["/", "/page-0"] and min(gaps(server.log)) > 0.25
    assert not project.data.exists()


def test_a_missing_saved_page_is_bad_usage(project):
    assert "no file nothing.html.gz" in project.run("shell", "nothing.html.gz", code=2).err

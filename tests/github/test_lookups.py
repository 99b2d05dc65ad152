import json

import parsel
import pytest

from crawler.extract.model import Repository
from crawler.github import read_repository
from crawler.github.api import endpoints
from crawler.github.lookups import Lookup, page_for
from tests.harness import listing

RST = """Jar
===

.. image:: https://img.example/ci.svg
   :target: https://github.com/ci/service

Like `Oak <https://github.com/bo/oak>`_ or (https://github.com/bo/elm). Is 1 <b> 2?
"""


def kept_markdown(page):
    return json.loads(parsel.Selector(page.decode()).css("script::text").get()).get("markdown")


def page(repo, path, text, **facts):
    file = f"main/{path}"
    return page_for(Lookup(repo, Repository(repo, 1, readme_file=file, **facts), file, text))


def test_a_project_in_another_format_keeps_its_words_and_mentions():
    readme = read_repository(page("bo/jar", "README.rst", RST)).readme
    assert [link.target for link in readme.links] == ["bo/oak", "bo/elm"]
    assert readme.text == "Jar Like Oak or (https://github.com/bo/elm). Is 1 <b> 2?"
    org = page("bo/jar", "README.org", "See [[https://github.com/bo/oak][Oak]].")
    assert read_repository(org).readme.text == "See Oak."


@pytest.mark.parametrize(
    ("repo", "text", "facts"),
    [
        ("bo/awesome-jars", RST, {}),
        ("bo/jars", RST, {"description": "A curated list of jars"}),
        ("bo/jars", ".. image:: https://awesome.re/badge.svg\n", {}),
        ("bo/jars", "".join(f"* https://jar{n}.example/\n" for n in range(30)), {}),
    ],
)
def test_what_may_be_a_list_is_left_to_github(repo, text, facts):
    assert page(repo, "README.rst", text, **facts) is None


def test_markdown_is_kept_for_lists_and_their_sub_pages():
    source = listing("bo/oak", "bo/elm") + "</script>\r\n"
    assert kept_markdown(page("bo/awesome", "README.md", source)) == source
    assert kept_markdown(page_for(Lookup("bo/awesome", None, "main/more.md", source))) == source
    assert kept_markdown(page("bo/jar", "README.md", "# Jar")) is None


@pytest.mark.parametrize("path", ["/api", "/api/v3", "/api/graphql"])
def test_either_of_enterprise_servers_paths_gives_both(path):
    host = "https://git.example"
    assert endpoints(host + path) == (f"{host}/api/v3", f"{host}/api/graphql")


@pytest.mark.parametrize("base", ["https://api.github.com", "http://api", "http://a.example/gh"])
def test_elsewhere_graphql_is_under_the_base(base):
    assert endpoints(base) == endpoints(f"{base}/graphql") == (base, f"{base}/graphql")

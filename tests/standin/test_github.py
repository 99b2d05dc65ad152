import http.client
import json
from contextlib import closing

import pytest
from parsel import Selector

from tests.standin import SHARED, GitHub, Server, graph, worlds

QUERY = """
query($name: String!) {
  a: repository(owner: "ann", name: $name) {
    nameWithOwner databaseId isPrivate repositoryTopics(first: 5) { nodes { topic { name } } }
    readme: object(expression: "HEAD:README.md") { ... on Blob { text isTruncated } }
    root: object(expression: "HEAD:") { ... on Tree { entries { name type } } }
  }
  b: repository(owner: "no", name: "such") { nameWithOwner }
  rateLimit { remaining }
}
"""


@pytest.fixture
def github():
    with GitHub() as github:
        readme = "# Acorn\n[more](docs/more.md) ![logo](logo.png)"
        github.add("Ann/Acorn", readme, topics=["trees"], files={"docs/more.md": "[up](../a.md)"})
        yield github


def ask(server, path, body=None, headers=None):
    with closing(http.client.HTTPConnection(server.host, server.port, timeout=60)) as client:
        client.request("POST" if body else "GET", path, body, headers or {})
        response = client.getresponse()
        response.text = response.read().decode(errors="replace")
        return response


def ask_api(github, path="/graphql", query=QUERY, name="acorn"):
    body = json.dumps({"query": query, "variables": {"name": name}}) if path == "/graphql" else None
    headers = {"Authorization": f"Bearer {github.token}", "Accept": "application/vnd.github.html"}
    return ask(github.api, path, body, headers)


def embedded(response):
    script = Selector(response.text).css("[data-target='react-app.embeddedData']::text").get()
    return json.loads(script)["payload"]


def test_a_home_page_has_rewritten_links_fresh_facts_and_a_nonce(github):
    github.find("ann/acorn").stars = 7
    page = ask(github, "/ANN/acorn")
    assert Selector(page.text).css("article a::attr(href)").getall() == [
        "#acorn",
        "/Ann/Acorn/blob/main/docs/more.md",
        "/Ann/Acorn/blob/main/logo.png",
    ]
    assert embedded(page)["sidebarAbout"]["stargazerCount"] == 7
    assert page.text != ask(github, "/ANN/acorn").text


def test_a_long_readme_is_whole_on_its_blob_page_only(github):
    github.add("a/long", "word " * 110_000 + "FINIS")
    assert "FINIS" not in ask(github, "/a/long").text
    blob = embedded(ask(github, "/a/long/blob/HEAD/README.md"))["codeViewBlobRoute"]
    assert "FINIS" in blob["richText"]


def test_renamed_removed_private_and_made_up(github):
    github.rename("ann/acorn", "Bo/Oak")
    github.remove("a/blocked", 451)
    github.add("a/private", private=True)
    assert ask(github, "/ann/acorn").getheader("Location") == f"{github.url}/Bo/Oak"
    assert ask(github, "/a/unknown").status == 404
    github.made_up = True
    paths = ["/bo/oak", "/a/blocked", "/a/private", "/a/unknown"]
    assert [ask(github, path).status for path in paths] == [200, 451, 404, 200]


@pytest.mark.parametrize("small_schema", [True, False])
def test_graphql(github, small_schema, monkeypatch):
    if small_schema:
        schema = graph.graphql.build_schema(graph.SMALL_SCHEMA.read_text())
        monkeypatch.setattr(graph, "schema", lambda: schema)
    elif not graph.REAL_SCHEMA.exists():
        pytest.skip("needs GitHub's schema in ../shared")
    repo = github.rename("ann/old", "Ann/Acorn")
    github.api.max_blob_size = 7
    result = json.loads(ask_api(github, name="old").text)
    assert result["data"] == {
        "a": {
            "nameWithOwner": "Ann/Acorn",
            "databaseId": repo.id,
            "isPrivate": False,
            "repositoryTopics": {"nodes": [{"topic": {"name": "trees"}}]},
            "readme": {"text": "# Acorn", "isTruncated": True},
            "root": {
                "entries": [{"name": "README.md", "type": "blob"}, {"name": "docs", "type": "tree"}]
            },
        },
        "b": None,
        "rateLimit": {"remaining": 4999},
    }
    assert [(error["type"], error["path"]) for error in result["errors"]] == [("NOT_FOUND", ["b"])]
    assert "data" not in json.loads(ask_api(github, query=QUERY.replace("isPr", "pr")).text)
    github.api.max_batch = 1
    assert ask_api(github).status == 502


def test_the_api_checks_token_and_quota(github):
    assert ask(github.api, "/graphql", "{}").status == 401
    github.api.quota.set(remaining=0)
    response = ask_api(github)
    assert (response.status, response.getheader("x-ratelimit-remaining")) == (200, "0")
    assert json.loads(response.text)["errors"][0]["type"] == "RATE_LIMITED"
    assert github.log == []


def test_rest_leaves_relative_links_as_written(github):
    readme = Selector(ask_api(github, "/repos/ann/acorn/readme").text)
    assert readme.css("#readme[data-path='README.md'] p a::attr(href)").get() == "docs/more.md"
    page = Selector(ask_api(github, "/repos/ann/acorn/contents/docs/more.md").text)
    assert page.css("#file article a::attr(href)").get() == "../a.md"


def test_every_demo_page_is_served():
    with GitHub() as github:
        worlds.demo(github)
        assert [ask(github, f"/{name}").status for name in github.repos] == [200] * 129


@pytest.mark.parametrize("size", [1, 2, 5, 300])
def test_a_generated_graph_has_its_size_within_depth_three(size):
    github, again = GitHub(), GitHub()
    depths = worlds.generated(github, size, seed=1)
    worlds.generated(again, size, seed=1)
    assert len(depths) == len(github.repos) == size
    assert max(depths.values()) <= 3
    assert repr(github.repos) == repr(again.repos)


def test_the_blog_links_most_posts_and_has_an_endless_calendar():
    with Server() as server:
        posts = worlds.blog(server, 12)
        listings = ask(server, "/").text + ask(server, "/page/2/").text
        assert [post for post in posts if post not in listings] == [posts[4]]
        assert posts[4] in ask(server, "/sitemap-1.xml").text
        assert ask(server, "/?p=1").getheader("Location") == server.url + posts[0]
        assert "3000-01" in ask(server, "/calendar/?month=2999-12").text


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the real READMEs in ../shared")
def test_real_readmes_and_pages_are_served(github):
    github.add_shared(SHARED, pages=True)
    for name in ("sindresorhus/awesome", "scrapy/scrapy", "microsoft/playwright"):
        assert len(Selector(ask(github, f"/{name}").text).css("article a")) > 5
    assert github.find("lorien/awesome-web-scraping").files

"""Which READMEs are lists, and which files belong to them."""

import pytest

from crawler.extract.model import Repository
from crawler.github import build_page, read_repository, render_markdown
from tests.extract.github.samples import GH, LIST_BADGE, REPO, SHARED, read_markdown, shared_index

MANUAL = "## Install\n```\nmake install\n```\n"
PROSE = "This toolkit draws icons for the web, and is loved by many who make sites.\n\n" * 5
# Links with a doubled prefix or no scheme, which the index does not count.
REPAIRED_LINKS = {"Lissy93/awesome-privacy": 2, "PuerkitoBio/goquery": 1}


def bullets(count, site="GH/a"):
    return "".join(f"- [tool {n}]({site}/t{n}) - Does thing {n}.\n" for n in range(count))


@pytest.mark.parametrize(
    ("repo", "topics", "markdown", "expected"),
    [
        ("me/awesome-go", [], bullets(2), True),
        ("me/awesome-talks", [], bullets(3, "https://talks.example"), True),
        ("me/awesome-split", [], "- [Go](go.md)\n- [C](c.md)", True),
        ("me/things", ["awesome"], bullets(3), True),
        ("me/things", [], f"{LIST_BADGE}\n{bullets(12)}{MANUAL}", True),
        ("me/things", [], bullets(25), True),
        ("me/Icons-Awesome", [], PROSE + bullets(6, "https://icons.example"), False),
        ("me/awesome-checker", ["awesome-list"], PROSE + MANUAL + bullets(3), False),
        ("me/tool", [], "![m](https://awesome.re/mentioned-badge.svg)\n" + bullets(3), False),
        ("me/tool", [], PROSE * 10 + MANUAL + bullets(60), False),
        ("me/papers", [], bullets(30, "https://papers.example"), True),
        ("me/tool", [], PROSE * 10 + bullets(30, "https://docs.example"), False),
        ("me/tool", [], MANUAL + bullets(30, "https://docs.example"), False),
        ("me/tools", ["list"], MANUAL + bullets(30, "https://tools.example"), True),
        ("me/tools", [], MANUAL + bullets(100, "https://tools.example"), True),
        ("me/tool", [], PROSE * 20 + MANUAL + bullets(100, "https://docs.example"), False),
        ("me/awesome-empty", [], "Soon.", False),
    ],
    ids=range(17),
)
def test_is_list(repo, topics, markdown, expected):
    assert read_markdown(markdown, repo, topics=topics).is_list is expected


def test_a_project_has_no_sub_pages_or_entries_without_a_repository():
    markdown = "- [Guide](guide.md)\n- [Site](https://s.example)\n- [a](GH/a/a) - Related."
    readme = read_markdown(markdown, "me/tool").readme
    assert [(link.target, link.kind) for link in readme.links] == [("a/a", "entry")]
    assert readme.sub_pages == []


def test_words_before_a_link_are_a_sentence_in_a_project():
    markdown = "- Needs [a](GH/a/a)"
    assert [link.kind for link in read_markdown(markdown, "me/tool").readme.links] == ["mention"]


def test_sub_pages():
    pages = ["go.md#top", "./go.md", "/more/a%20b.md", "c/README.md", f"GH/{REPO}/blob/dev/x.md"]
    others = ["CONTRIBUTING.md", "LICENSE.md", "code-of-conduct.md", "CHANGELOG.md", "README.md"]
    others += [".github/PULL_REQUEST_TEMPLATE.md", "README.zh-CN.md", "ja/README.md", "logo.png"]
    others += ["GH/ann/other/blob/main/y.md", "GH/me/unrelated/blob/main/z.md"]
    readme = read_markdown("".join(f"- [p]({url})\n" for url in pages + others)).readme
    assert readme.sub_pages == ["main/go.md", "main/more/a b.md", "main/c/README.md", "dev/x.md"]


def test_sub_pages_under_an_old_name():
    readme = read_markdown(
        "".join(f"- [{n}](GH/me/stuff/blob/main/{n}.md)\n" for n in "abc")
    ).readme
    assert readme.sub_pages == ["main/a.md", "main/b.md", "main/c.md"]
    assert [(link.target, link.kind) for link in readme.links] == [("me/stuff", "mention")]


def test_near_misses():
    urls = [f"{GH}/sponsors/a", f"{GH}/a", "https://gist.github.com/a/1", "https://gihub.com/a/b"]
    markdown = " ".join(f"[x]({url})" for url in [*urls, "https://a.github.io/b"])
    assert read_markdown(f"{markdown} [![i](i.png)](GH/avatar)").readme.near_misses == urls


@pytest.mark.parametrize("item", shared_index("readmes", lambda item: "repos_linked" in item))
def test_real_readme(item):
    repo, file = item["repo"], f"main/{item['path_in_repo']}"
    source = (SHARED / "readmes" / repo / item["file"]).read_text(encoding="utf-8")
    found = read_repository(build_page(Repository(repo, 1), render_markdown(source, repo, file)))
    targets = {link.target.lower() for link in found.readme.links if link.target}
    assert len(targets) == item["repos_linked"] + REPAIRED_LINKS.get(repo, 0)
    assert found.is_list == item["is_list"]

import re
from dataclasses import replace
from functools import partial

import pytest

from crawler.errors import BrokenBody, LimitExceeded, UnreadablePage, WrongPage
from crawler.extract.limits import MAX_LINKS_PER_PAGE, MAX_NESTING, MAX_TEXT_CHARS
from crawler.extract.model import Readme, Repository
from crawler.github import (
    build_page,
    build_sub_page,
    read_repository,
    read_sub_page,
    read_topic,
    readme_element,
    render_markdown,
    resolve_links,
)
from crawler.github.document import read_readme_document
from crawler.github.pages import read_home_page
from crawler.github.parts import sliced_parts, whole_parts
from tests.extract.github.samples import (
    FILE,
    GH,
    REPO,
    SHARED,
    article,
    json_page,
    page,
    render,
    shared_index,
    sidebar_page,
)
from tests.standin.pages import home_page
from tests.standin.repo import Repo

README = render("# Things\n## Birds\n- [wren](GH/a/wren) - Sings.\n- [owl](GH/a/owl) - Hoots.")
LOOK_ALIKES = {"not_found", "profile", "topic", "blob", "tree", "releases", "login", "marketing"}
LICENSES = {"View license": "Other", "Apache License 2.0": "Apache-2.0"}


def real(*kinds):
    return pytest.mark.parametrize(
        "item", shared_index("github-pages", lambda i: i["kind"] in kinds)
    )


def html_of(item):
    return (SHARED / "github-pages" / item["file"]).read_bytes()


@real("repo")
def test_real_page(item):
    html = html_of(item)
    found = read_repository(html)
    for name in ("repo", "stars", "forks", "topics", "language", "archived", "fork_of"):
        assert getattr(found, name) == item[name]
    assert found.id == item["repository_id"]
    assert found.description == (item["description"] and item["description"].strip())
    wording = LICENSES.get(item["license"], item["license"])
    assert found.license == (wording and re.split(" [Ll]icense", wording)[0])
    assert bool(found.readme.text) == (item["readme_location"] != "none")
    assert found.is_list == (item["repo"] == "sindresorhus/awesome")
    assert not found.readme_truncated

    whole = read_home_page(whole_parts(html))
    assert found == whole and found.readme.digest == whole.readme.digest
    if item["date"] >= "2022":
        assert found == read_home_page(sliced_parts(html))
    if item["readme_location"] == "both":
        assert found == read_repository(re.sub(rb"(?s)<article.*</article>", b"", html))
    if b'"sidebarAbout"' in html:
        assert found == read_repository(html.replace(b"-counter", b"-gone"))


@real(*LOOK_ALIKES)
def test_real_look_alike(item):
    with pytest.raises(WrongPage):
        read_repository(html_of(item))


@real("topic")
def test_real_topic(item):
    assert len(read_topic(html_of(item))) == 20


@real("blob")
def test_real_blob(item):
    assert read_sub_page(html_of(item), REPO).text


@pytest.mark.parametrize(
    "item", shared_index("readmes", lambda i: "over-400kB" in i["style_tags"] and i["is_list"])
)
def test_real_list_grown_to_the_limit_may_be_cut(item):
    source = (SHARED / "readmes" / item["repo"] / item["file"]).read_bytes()
    readme = render_markdown((source * 2)[:510_000].decode(errors="ignore"), REPO, FILE)
    assert read_repository(sidebar_page(readme)).readme_file == "HEAD/README.md"


DOCUMENT = """# Things
![logo](docs/logo.png) ![badge](https://shields.example/b.svg)

A *small* `tool`. See [the guide](docs/guide.md).

- one
  - two
- three
- [ ] four

3. five

| a b | c |
|---|---|

```python
if x:
    y()
```
"""


def digest_of(html):
    return read_repository(html).readme.digest


def test_a_readme_is_the_same_document_from_its_page_and_from_the_api():
    repo = Repo(REPO, readme=DOCUMENT, id=7)
    from_page = home_page(repo).encode()
    file = f"{repo.branch}/README.md"
    from_api = build_page(
        Repository(REPO, 7, readme_file=file), render_markdown(DOCUMENT, REPO, file)
    )
    assert digest_of(from_page) == digest_of(from_api)
    documents = [read_readme_document(html, REPO, f"{GH}/{REPO}") for html in (from_page, from_api)]
    assert documents[0] == documents[1]
    assert digest_of(json_page(None)) == digest_of(build_page(Repository(REPO, 7), None)) == ""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("small", "tiny"),
        ("*small*", "**small**"),
        ("`tool`", "tool"),
        ("guide.md", "manual.md"),
        ("See [the guide]", "[See the guide]"),
        ("logo.png", "logo.svg"),
        ("![logo]", "![icon]"),
        ("# Things", "## Things"),
        ("- three", "  - three"),
        ("    y()", "y()"),
        ("python", "ruby"),
        ("[ ]", "[x]"),
        ("3. five", "4. five"),
        ("a b | c", "a | b c"),
        ("|---|---|", "|---|--:|"),
        ("`. See", "`.  \nSee"),
        ("`. See", "`.\u200b See"),
    ],
)
def test_an_edit_changes_the_digest(old, new):
    edited = DOCUMENT.replace(old, new)
    assert digest_of(json_page(render(DOCUMENT))) != digest_of(json_page(render(edited)))


def test_what_github_makes_anew_for_each_request_does_not_change_the_digest():
    readme = (
        '<section data-identity="{0}"><img src="https://images.example/1.png?jwt={0}"></section>'
    )
    assert digest_of(json_page(readme.format("a.1"))) == digest_of(json_page(readme.format("b.2")))


def test_newest_layout():
    about = {
        "description": " Some\x1b\u202e\nthings ",
        "website": "",
        "stargazerCount": 0,
        "forksCount": 2**63,
        "topics": [{"name": "birds"}, None],
        "repo": {"isArchived": True, "license": {"spdxId": "NOASSERTION"}},
    }
    found = read_repository(json_page(README, about=about))
    assert [link.target for link in found.readme.links] == ["a/wren", "a/owl"]
    assert replace(found, readme=Readme()) == Repository(
        REPO,
        7,
        description="Some things",
        stars=0,
        topics=["birds"],
        license="Other",
        archived=True,
        fork_of="ann/things",
        is_list=True,
        readme_file=FILE,
    )


@pytest.mark.parametrize(
    "html",
    [
        json_page(None),
        sidebar_page(None),
        page("<h3>This repository is empty.</h3>"),
        page("", {"sidebarAbout": {}, "codeViewLayoutRoute": {"repo": {"isEmpty": True}}}),
    ],
    ids=range(4),
)
def test_no_readme_is_fine(html):
    assert read_repository(html).readme == Readme()


@pytest.mark.parametrize(
    "html",
    [
        b"\xff\x00",
        b"<html><body><p>Hello</p></body></html>",
        page(article(README)),
        page('<span id="repo-stars-counter-star" title="1"></span>'),
        page("", {"sidebarAbout": {"stargazerCount": 1}}),
        json_page(README, about={"stars": 5}),
        json_page(README, richText=None),
        json_page(README, timedOut=True),
        sidebar_page(README).replace(b"article", b"section"),
    ],
    ids=range(9),
)
def test_unknown_layout(html):
    with pytest.raises(UnreadablePage):
        read_repository(html)


@pytest.mark.parametrize(
    ("read", "html"),
    [
        (read_repository, json_page(README, article(README))),
        (read_repository, sidebar_page(README)),
        (read_repository, build_page(Repository(REPO, 1), README)),
        (partial(read_sub_page, repo=REPO), page(article(README))),
        (partial(read_sub_page, repo=REPO), build_sub_page(README)),
        (read_topic, page("<title>a · GitHub Topics</title><article><h3><a href=/a/b>")),
    ],
    ids=range(6),
)
def test_a_page_cut_anywhere_is_broken(read, html):
    assert read(html)
    for end in [0, *range(len("<html"), len(html.rstrip()))]:
        with pytest.raises(BrokenBody):
            read(html[:end])


def test_a_cut_readme_is_broken_though_the_page_was_closed():
    html = json_page(README, article(README))
    with pytest.raises(BrokenBody):
        read_repository(html[: html.rindex(b"Hoots")] + b"</body></html>")


@real("repo")
def test_real_page_cut_short(item):
    html = html_of(item)
    for end in range(0, len(html) - 20, len(html) // 20):
        with pytest.raises(BrokenBody):
            read_repository(html[:end])


@pytest.mark.parametrize(
    "renamed",
    ["preferredFileType", "readme", "overviewFiles", "overview", "codeViewRepoRoute", "payload"],
)
def test_json_of_an_unknown_shape_never_means_no_readme(renamed):
    def changed(body):
        counters = '<span id="repo-stars-counter-star" title="1"></span><div><h2>About</h2></div>'
        return json_page(README, counters + body).replace(f'"{renamed}"'.encode(), b'"other"')

    assert len(read_repository(changed(article(README))).readme.links) == 2
    with pytest.raises(UnreadablePage):
        read_repository(changed(""))


def test_another_tab_is_not_the_readme():
    html = json_page(README, article(README), preferredFileType="license", path="LICENSE")
    assert read_repository(html).readme == Readme()


@pytest.mark.parametrize("escape", ["", "</article></div>", "<article>x</article>"])
def test_a_readme_cannot_spoof_facts(escape):
    spoof = (
        '<meta name="octolytics-dimension-repository_id" content="9">'
        '<span id="repo-stars-counter-star" title="9"></span>'
        '<div class="flash-warn">archived by the owner</div>'
        '<div><h2>About</h2><p class="f4">No.</p><a class="topic-tag">no</a></div>'
        "<h2>Languages</h2><ul><li><span>No</span></li></ul>"
        '<script data-target="a.embeddedData">{"payload":{"sidebarAbout":{"repo":9}}}</script>'
    )
    found = read_repository(sidebar_page(escape + spoof))
    assert replace(found, readme=Readme()) == read_repository(sidebar_page(""))


def test_links_outside_the_readme_do_not_count():
    other = f'<a href="{GH}/a/other">other</a>'
    html = json_page(README, f"{other}{article(README)}{other}<article>{other}</article>")
    assert len(read_repository(html).readme.links) == 2


def test_text_is_visible_and_bounded():
    html = "<p>a<br>b</p>\n<!-- no --><style>no</style>" + "c " * MAX_TEXT_CHARS
    text = read_repository(json_page(html)).readme.text
    assert text.startswith("a b c c")
    assert MAX_TEXT_CHARS - 1 <= len(text) <= MAX_TEXT_CHARS


def test_a_big_readme_may_be_cut():
    found = read_repository(json_page("<p>" + "word " * 100_000))
    assert (found.readme_truncated, found.readme_file) == (True, FILE)


@pytest.mark.parametrize("make_page", [json_page, sidebar_page])
@pytest.mark.parametrize(
    "readme",
    ["<div>" * (MAX_NESTING + 1), "<div>" * 5_000, '<a href="x"></a>' * (MAX_LINKS_PER_PAGE + 1)],
    ids=["deep", "past libxml2's depth", "links"],
)
def test_limits(make_page, readme):
    with pytest.raises(LimitExceeded):
        read_repository(make_page(readme))


def test_nesting_within_the_limit_is_read():
    readme = "<ul><li>label" * (MAX_NESTING // 2 - 5) + f'<a href="{GH}/a/a">a</a>'
    assert read_repository(json_page(readme)).readme.links[0].target == "a/a"


@pytest.mark.parametrize(
    "html",
    [
        page(article(README)),
        page("", {"codeViewBlobRoute": {"richText": article(README)}}),
        page("", {"blob": {"richText": article(README)}}),
        build_sub_page(README),
    ],
    ids=range(4),
)
def test_sub_page(html):
    assert read_sub_page(html, REPO).links[0].section == ("Things", "Birds")
    assert read_sub_page(html, REPO, is_readme=True) == read_repository(json_page(README)).readme


@pytest.mark.parametrize(
    "html", [page(""), page("", {"blob": {"richText": README, "richTextTruncated": True}})]
)
def test_unreadable_sub_page(html):
    with pytest.raises(UnreadablePage):
        read_sub_page(html, REPO)


@pytest.mark.parametrize(
    ("html", "file"),
    [
        (json_page(README), FILE),
        (build_page(Repository(REPO, 1, readme_file=FILE), README), FILE),
        (page("", {"blob": {"richText": article(README)}}), None),
        (build_sub_page(README), None),
    ],
    ids=range(4),
)
def test_readme_element(html, file):
    element, found_file = readme_element(html, is_sub_page=file is None)
    assert ([a.text for a in element.iter("a")], found_file) == (["wren", "owl"], file)


def test_topic():
    title = "<title>birds · GitHub Topics · GitHub</title>"
    card = '<article><h3><a href="/a">a</a> / <a href="/a/wren">wren</a></h3></article>'
    assert read_topic(f'{title}<a href="/a/nav">x</a>{card}'.encode()) == ["a/wren"]
    for html in (title, card):
        with pytest.raises(UnreadablePage):
            read_topic(html.encode())


@pytest.mark.parametrize(
    "junk", ["", "</div></article></body></html>", "<script>", "<article><textarea><div>"]
)
def test_a_built_page_reads_back(junk):
    facts = Repository(
        REPO,
        2**62,
        description="</script><article>",
        topics=["birds"],
        language="C",
        pushed_at="2020-01-02T03:04:05Z",
        readme_truncated=True,
        readme_file="dev/README.rst",
    )
    found = read_repository(build_page(facts, junk + README))
    assert replace(found, readme=Readme(), is_list=False) == facts
    assert found.readme.links == read_repository(json_page(README)).readme.links
    assert read_repository(build_page(facts, None)) == facts


def test_relative_links_resolve_as_on_github():
    hrefs = ["a.md", "./b.md?x=1&amp;y=2", "/c.md", "#top", "https://s.example/", "mailto:a@b"]
    html = "".join(f"<a class=x href='{href}'>" for href in hrefs)
    resolved = resolve_links(html, "a/b", "main/docs/README.md")
    assert re.findall("href=.(.*?).>", resolved) == [
        "/a/b/blob/main/docs/a.md",
        "/a/b/blob/main/docs/b.md?x=1&amp;y=2",
        "/a/b/blob/main/c.md",
        *hrefs[3:],
    ]

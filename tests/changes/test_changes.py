import re
import time
from datetime import date, timedelta

import feedparser
import pytest
from markdown_it import MarkdownIt

from crawler.changes import Change, ChangeRecord
from crawler.changes.formats import atom_feed, markdown_digest
from crawler.errors import BadUsage, CrawlerError
from crawler.extract.lists.markup import markdown_to_html
from crawler.library.catalog import Catalog
from crawler.storage import Storage
from tests.catalog.filling import awesome, entry, gone, outside, renamed, repo
from tests.catalog.passes import run_pass

HOSTILE = "<b>x</b> [a](https://e.example) *c* `d` &amp; ]]> \\"
ODD = ChangeRecord(
    "2026-01-02T03:04:05Z",
    Change.ADDED,
    "a/list",
    None,
    "https://s.example/a (1)",
    HOSTILE,
    HOSTILE + "\x1b\n",
    [HOSTILE],
)


def three_passes(db):
    rust, go = ["r/kept", "r/old"], ["g/kept"]
    first = [
        awesome("a/awesome-rust", rust),
        awesome("a/go", go),
        repo("r/old", id=1),
        repo("g/kept"),
    ]
    run_pass(db, first, at=1000)
    rust.append(entry("r/parser", "Parses JSON"))
    run_pass(db, awesome("a/awesome-rust", rust), at=time.time() - 10 * 86400)
    go.append(outside("https://book.example/", "A book", "On parsing"))
    news = [renamed("r/old", "r/new"), repo("r/new", id=1, archived=True), gone("g/kept")]
    run_pass(db, awesome("a/go", go), *news)


@pytest.fixture
def catalog(storage, db):
    with Catalog(storage.data_dir, storage.database_url) as opened:
        yield opened


def test_changes_are_narrowed_by_time_kind_list_and_words(db, catalog):
    def found(*args, **options):
        return [f"{r.change} {r.repo or r.title}" for r in catalog.changes(*args, **options)]

    three_passes(db)
    recent = ["added A book", "renamed r/new", "archived r/new", "gone g/kept"]
    assert (
        found() == found(since="2w") == found(since=date(1960, 1, 1)) == [*recent, "added r/parser"]
    )
    assert found(since=" 7D") == found(since=timedelta(days=1)) == recent
    assert found(since="2999-01-01T00:00+02:00") == found("github") == []
    assert found(on_list="https://github.com/A/Awesome-Rust") == [*recent[1:3], "added r/parser"]
    assert found("parser") == ["added A book", "added r/parser"]
    assert found("rust json") == ["added r/parser"]
    assert found("parser", limit=1) == found(limit=1) == ["added A book"]
    assert found(since="1mo") == found(since="1y") == found()
    assert found(kinds="Gone, renamed") == found(kinds=["renamed", "gone"]) == recent[1::2]
    assert found(limit=2, offset=1) == recent[1:3]
    for kinds in ("", "added,new"):
        with pytest.raises(BadUsage, match="one of added, changed"):
            catalog.changes(kinds=kinds)
    for since in ("7", "", "last week", "01/02/2026", "2026-13-01", "-7d"):
        with pytest.raises(BadUsage, match="such as 12h"):
            catalog.changes(since=since)
    with pytest.raises(BadUsage, match="no word"):
        catalog.changes("???")
    with pytest.raises(CrawlerError, match="not in the catalog"):
        catalog.changes(on_list="no/such")


def test_words_and_filters_mean_what_they_do_to_a_search(db, catalog):
    run_pass(db, awesome("a/list", [entry("x/dropped", "Crawls sites")]))
    new = [
        repo("x/go", description="A web crawler", language="Go"),
        repo("x/rust", text="This crawler is quick.", language="Rust"),
        repo("x/other", description="A parser", language="Go"),
    ]
    run_pass(db, awesome("a/list", ["x/go", "x/rust", "x/other"]), new)
    for words, filters in [("crawler", {}), ("crawler", {"language": "go"}), ("crawlre", {})]:
        searched = {hit.repo for hit in catalog.search(words, **filters)}
        assert "x/go" in searched
        assert {c.repo for c in catalog.changes(words, kinds="added", **filters)} == searched
    assert [change.repo for change in catalog.changes("sites")] == ["x/dropped"]
    assert [change.repo for change in catalog.changes(language="rust")] == ["x/rust"]


def test_a_page_leads_with_additions_and_counts_what_it_leaves_out(db, catalog):
    def shown(page):
        return [(group.name, group.counts, len(group.changes)) for group in page.groups]

    noon = time.time() // 86400 * 86400 - 43200
    run_pass(db, awesome("a/first", ["x/1", "x/2"]), awesome("b/second", ["x/3"]), at=1000)
    run_pass(db, awesome("b/second", ["y/4", "y/5"]), at=noon)
    run_pass(db, awesome("a/first", []), at=noon + 60)
    second = {"added": 2, "removed": 1}
    page = catalog.changes_page(limit=2)
    assert shown(page) == [("b/second", second, 2)]
    assert [change.repo for change in page.groups[0].changes] == ["y/4", "y/5"]
    assert (page.counts, page.has_more) == ({"added": 2, "removed": 3}, True)
    page = catalog.changes_page("tools", limit=3, offset=2)
    assert shown(page) == [("b/second", second, 1), ("a/first", {"removed": 2}, 2)]
    assert (page.counts, page.has_more) == ({"added": 2, "removed": 3}, False)


def test_other_peoples_text_stays_text():
    script = ODD._replace(url="javascript:alert(1)")
    feed = feedparser.parse(
        atom_feed([ODD, script], title=HOSTILE, links={"self": "http://h.ex/f"})
    )
    assert (feed.bozo, feed.version, feed.feed.title) == (False, "atom10", HOSTILE)
    assert feed.entries[0].content[0].value == f"{HOSTILE} ({HOSTILE})"
    assert feed.entries[0].content[0].type == "text/plain"
    assert [len(each.get("links", [])) for each in feed.entries] == [1, 0]

    tokens = MarkdownIt().parse(markdown_digest([ODD, script], title=HOSTILE))
    inline = [child for token in tokens for child in token.children or ()]
    links = [token.attrs["href"] for token in inline if token.type == "link_open"]
    assert links == ["https://s.example/a%20%281%29"]
    assert "".join(token.content for token in inline if token.type == "text").count(HOSTILE) == 7


def test_github_links_no_bare_address_in_a_digest():
    record = ODD._replace(description="See www.a.example, (www.b.example) or ann@a.example")
    assert markdown_to_html(markdown_digest([record], title="Changes")).count("<a ") == 1


def test_an_empty_feed_is_valid():
    feed = feedparser.parse(atom_feed([], title="Changes"))
    assert (feed.bozo, feed.entries) == (False, [])
    assert feed.feed.id and feed.feed.updated_parsed and feed.feed.author


def test_the_command(project):
    def feed_ids(*args):
        project.run("changes", *args, "-o", "news.atom")
        return [each.id for each in feedparser.parse(project.folder / "news.atom").entries]

    with Storage(project.data).catalog() as db:
        three_passes(db)
    table = project.run("changes").out
    assert table.startswith("2 added, 1 renamed, 1 archived, 1 gone\n")
    assert re.search(r"a/awesome-rust\nadded +r/parser +Parses JSON\n", table)
    assert re.search(r"renamed +r/new +from r/old\n", table)
    (record,) = project.run("changes", "book", "--since", "7d", "--json").records()
    assert list(record) == [
        "at",
        "change",
        "list",
        "repo",
        "url",
        "title",
        "description",
        "section",
        "note",
        "old_url",
    ]
    assert (record["repo"], record["section"]) == (None, ["Tools"])
    ids = feed_ids()
    assert len(set(ids)) == 5
    assert feed_ids("--list", "a/go") == [ids[0], ids[3]]
    digest = project.run("changes", "-o", "-").out
    assert "- **Added** [r/parser](https://github.com/r/parser) (Tools): Parses JSON" in digest
    ended = project.run("changes", "--kind", "added", "--kind", "gone", "-n", "1", "--since", "3m")
    assert ended.out.startswith("1 added, 1 gone\n")
    assert "These are 1 of 2" in ended.err
    assert "write 3mo" in ended.err
    assert "two formats" in project.run("changes", "--json", "-o", "news.atom", code=2).err

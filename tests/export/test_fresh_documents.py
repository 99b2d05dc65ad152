"""`changes`, `--since`, `--under` and folders, over passes that are written as a crawl's are."""

import json
import random
from hashlib import sha256
from pathlib import PurePosixPath
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scrapy.settings import Settings

from crawler.catalog.documents import note_documents
from crawler.catalog.results import FetchResult
from crawler.catalog.writer import CatalogWriter
from crawler.changes import changes_of_pass
from crawler.errors import BadUsage, CrawlerError
from crawler.export import export
from crawler.export.folder import INDEX, file_of
from crawler.extract.model import DocumentRules, Repository
from crawler.github import build_page, render_markdown
from crawler.parsing.parse import ParseInput, read
from crawler.storage.raw import FolderStore, RawPage
from crawler.text.times import iso
from crawler.urls import normalize_url
from tests.catalog.filling import FETCHED_AT, gone
from tests.extract.test_frame import article

SITE = "https://x.test"
DAY = 86400


class Daily:
    """Crawls once a day, and keeps a dataset by applying each day's export."""

    def __init__(self, storage, db, monkeypatch, folder):
        self.db = db
        self.folder = folder
        self.raw = FolderStore(storage.data_dir / "pages", gzipped=True)
        self.settings = {"DATA_DIR": storage.data_dir, "DATABASE_URL": storage.database_url}
        self.notes = []
        self.show_progress = Mock()
        self.dataset = {}
        self.live = set()
        self.now = 100 * DAY
        monkeypatch.setattr(db, "now", lambda: self.now)

    def crawl(self, pages, finish=True):
        """`pages` is the whole site, by path, and any READMEs' pages, by OWNER/NAME."""
        self.now += DAY
        query = "INSERT INTO passes (job, started_at, finished_at) VALUES ('', 0, 0) RETURNING id"
        self.pass_id = self.db.value(query)
        results = [gone(*key_and_kind(name)) for name in self.live - pages.keys()]
        raw_pages = {}
        for name, html in pages.items():
            key, kind = key_and_kind(name)
            url = key if kind == "page" else f"https://github.com/{key}"
            parsed = read(ParseInput(kind, url, 1, FETCHED_AT, html.encode()), keep_raw=True)
            results.append(FetchResult(key, kind, 1, outcome="ok", content=parsed.content))
            digest = parsed.content.html_sha256
            raw_pages[digest] = RawPage(digest, parsed.gzipped)
        self.live = set(pages)
        writer = CatalogWriter(self.db, self.raw, "test", self.pass_id)
        writer.write(results, raw_pages.values())
        if finish:
            note_documents(writer, self.db, self.raw, DocumentRules(), self.show_progress)
        return self._apply_todays_export()

    def _apply_todays_export(self):
        """Returns the names in it, with "-" before those that are gone."""
        rows = self.rows(since=iso(self.now))
        for row in rows:
            self.dataset.pop(row["url"], None)
            if not row["gone"]:
                self.dataset[row["url"]] = row
        assert self.dataset == {row["url"]: row for row in self.rows()}
        return {"-" * row["gone"] + (row["repo"] or row["url"][len(SITE) :]) for row in rows}

    def changed(self):
        records = changes_of_pass(self.db, self.pass_id)
        return {each.url[len(SITE) :] for each in records if each.change == "changed"}

    def export(self, name, since=None, under=None, what="documents", **settings):
        settings = Settings(self.settings | settings)
        export(what, f"{self.folder}/{name}", settings, self.notes.append, since=since, under=under)
        return self.folder / name

    def rows(self, **options):
        return list(map(json.loads, self.export("d.jsonl", **options).read_bytes().splitlines()))


def key_and_kind(name):
    return (SITE + name, "page") if name.startswith("/") else (name, "repo")


@pytest.fixture
def daily(storage, db, monkeypatch, tmp_path):
    return Daily(storage, db, monkeypatch, tmp_path)


def manual(count, top="<div>Acme manual</div>"):
    return {f"/{n}": f"<title>Topic {n}</title>{top}<div>{article(n)}</div>" for n in range(count)}


def files_in(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_page_has_changed_exactly_when_its_document_has(daily):
    edits = {
        "/indented": ("<pre>a\nb</pre>", "<pre>a\n  b</pre>"),
        "/relinked": ("<a href=1.zip>Get</a>", "<a href=2.zip>Get</a>"),
        "/retitled": ("<title>Old</title>", "<title>New</title>"),
        "/byline": ("<p class=byline>1 hour ago", "<p class=byline>2 hours ago"),
        "/nonce": ("<script nonce=1></script>", "<script nonce=2></script>"),
        "/restyled": ("<p><b>Hot</b>", "<p class=new><strong>Hot</strong>"),
    }
    for version in (0, 1):
        named = daily.crawl(
            {
                path: article(len(path)) + path + "<hr>" + each[version]
                for path, each in edits.items()
            }
        )
    assert daily.changed() == named == {"/indented", "/relinked", "/retitled"}
    daily.show_progress.assert_called_with(len(edits), len(edits))
    # The old raw pages were kept only until they were compared.
    assert len(list((daily.settings["DATA_DIR"] / "pages").glob("*/*"))) == len(edits)


def test_a_first_crawl_makes_no_document(daily, monkeypatch):
    monkeypatch.setattr(Daily, "_apply_todays_export", lambda self: None)
    monkeypatch.setattr(FolderStore, "get_as_stored", lambda *_: pytest.fail("read a raw page"))
    daily.crawl(manual(5))


def test_a_new_frame_is_no_change(daily):
    daily.crawl(manual(8))
    pages = manual(8, top="<p>Sale!</p><section>Acme, the manual</section>")
    pages["/3"] = pages["/3"].replace("</h1>", "</h1>Edited.")
    assert daily.crawl(pages) == daily.changed() == {"/3"}
    assert not any("Sale" in row["markdown"] for row in daily.dataset.values())


def test_learning_more_of_the_frame_is_no_change_but_reaches_the_dataset(daily):
    daily.crawl(manual(2))
    assert "Acme" in daily.dataset[f"{SITE}/0"]["markdown"]
    daily.crawl(manual(8))
    assert daily.changed() == set()
    assert "Acme" not in daily.dataset[f"{SITE}/0"]["markdown"]
    assert daily.crawl(manual(9)) == {"/8"}


def test_stubs_and_copies_are_left_out_for_as_long_as_they_are_that(daily):
    def naming(url):
        return f"<link rel=canonical href={url}>Names {url}"

    pages = {"/": "Home", "/a": "A", "/a/print": naming("/a"), "/b": "B", "/b/same": "B"}
    pages |= {"/old": "<meta http-equiv=refresh content='0; url=/a'>Moved"}
    pages |= {"/live": "<meta http-equiv=refresh content=30>Scores", "/mistaken": naming("/")}
    pages |= {"/staged": naming("https://y.test/"), "/x": naming("/y"), "/y": naming("/x")}
    assert daily.crawl(pages) == pages.keys() - {"/a/print", "/b/same", "/old"}
    del pages["/a"], pages["/b"]
    pages["/live"] = pages["/old"]
    assert daily.crawl(pages) == {"-/a", "/a/print", "-/b", "/b/same", "-/live"}


def test_readmes_are_named_only_when_they_change(daily):
    def home(name, readme, stars):
        html = render_markdown(readme, name, "HEAD/README.md")
        return build_page(Repository(name, ord(name[-1]), stars=stars), html).decode()

    before = {"a/b": "Same", "a/c": "Old", "a/d": "Lost", "a/e": "Emptied", "a/f": ""}
    after = {"a/b": "Same", "a/c": "New", "a/e": "", "a/f": ""}
    daily.crawl({name: home(name, text, stars=1) for name, text in before.items()})
    named = daily.crawl({name: home(name, text, stars=2) for name, text in after.items()})
    assert named == {"a/c", "-a/d", "-a/e"}


def test_random_days_add_up_to_a_full_export(daily):
    draws = random.Random(0)
    pages = manual(12)
    daily.crawl(pages)
    for day in range(8):
        edited, lost, copied = draws.sample(sorted(pages), 3)
        pages[edited] += f"<p>Day {day}"
        pages[f"/{day}" + "x" * draws.randrange(2)] = pages[copied]
        del pages[lost]
        daily.crawl(pages, finish=day % 3 != 1)
        daily.export("daily/", since=iso(daily.now) if day else None)
        assert files_in(daily.folder / "daily") == files_in(daily.export(f"full-{day}/"))


def test_under_takes_whole_segments(daily):
    paths = ["/docs", "/docs-old", "/docs/a", "/docs?page=2", "/docs_"]
    daily.crawl({path: path for path in paths})
    for under, expected in {"/docs": [0, 2, 3], "/docs/": [2], "": [0, 1, 2, 3, 4]}.items():
        found = {row["url"] for row in daily.rows(under=SITE + under)}
        assert found == {SITE + paths[n] for n in expected}
    with pytest.raises(CrawlerError, match="no page under"):
        daily.rows(under=f"{SITE}/doc")


def test_a_folder_loses_only_the_files_that_exports_wrote(daily):
    daily.crawl({"/": "Home", "/a/b.html": "B", "/c/": "C"})
    folder = daily.export("out/")
    (folder / "x.test/mine.md").write_text("Mine")
    daily.crawl({"/": "New home"})
    daily.export("out/", under=f"{SITE}/a")
    assert (folder / "x.test/c/index.md").read_text() == "C"
    assert not (folder / "x.test/a").exists()

    files = files_in(daily.export("out"))
    [row] = map(json.loads, files.pop(INDEX).splitlines())
    assert files == {"x.test/index.md": "New home", "x.test/mine.md": "Mine"}
    assert (row["url"], row["file"]) == (f"{SITE}/", "x.test/index.md")
    assert row["sha256"] == sha256(b"New home").hexdigest()


@settings(derandomize=True, database=None, deadline=None)
@given(
    st.sets(
        st.lists(
            st.sampled_from([*"/?.a_~é", "index", ".md", "%2F", "%2e", "%61", "%00", "茶" * 90]),
            max_size=6,
        ).map(lambda parts: normalize_url(f"{SITE}/{''.join(parts)}")),
        min_size=20,
    )
)
def test_each_url_has_a_safe_file_of_its_own(urls):
    files = {PurePosixPath(file_of(url)) for url in urls}
    assert len(files) == len(urls)
    for file in files:
        assert files.isdisjoint(file.parents) and file.parts[0] == "x.test"
        assert all(part[0] != "." and len(part.encode()) < 256 for part in file.parts)


@pytest.mark.parametrize("name", ["d.jsonl", "out/", "w.warc"])
def test_an_export_that_can_read_nothing_leaves_the_old_one(daily, name):
    daily.crawl(manual(3))
    what = "warc" if "warc" in name else "documents"
    daily.export(f"exports/{name}", what=what)
    before = files_in(daily.folder / "exports")
    with pytest.raises(CrawlerError, match=r"left as it was.*RAW_HTML_STORE"):
        daily.export(f"exports/{name}", what=what, RAW_HTML_STORE=daily.folder / "unmounted")
    assert files_in(daily.folder / "exports") == before


def test_a_selector_that_misses_or_is_wrong_is_named(daily):
    daily.crawl({"/a": "<p>Out<div>In<i>Ad</i></div>", "/b": "<p>All"})
    rows = daily.rows(DOCUMENT_SELECTOR="div", DOCUMENT_DROP=["b", "i"])
    assert [row["markdown"] for row in rows] == ["In", "All"]
    assert "DOCUMENT_SELECTOR matches nothing" in daily.notes[-1]
    with pytest.raises(BadUsage, match="DOCUMENT_DROP='a\\[' must be CSS"):
        daily.rows(DOCUMENT_DROP="a[")

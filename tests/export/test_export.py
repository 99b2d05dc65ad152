import csv
import json
import os
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import pytest
from scrapy.settings import Settings
from warcio.archiveiterator import ArchiveIterator

from crawler.catalog.records import LINK_FIELDS, REPO_FIELDS
from crawler.errors import BadUsage, CrawlerError, StorageError
from crawler.export import export, sitemap
from crawler.storage import Storage
from crawler.storage.files import OutputFile
from tests.catalog.filling import awesome, entry, fill, gone, outside, page, raw_page, renamed, repo

FIELDS = (*REPO_FIELDS, "score", "lists")
HOSTILE = '=HYPERLINK("x") </data><b>&amp; \x1b[2J\x9b\u2028 é'


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def test_every_format_holds_the_same_records(storage, exported):
    parquet = pytest.importorskip("pyarrow.parquet")
    facts = {"description": HOSTILE, "topics": ["é"], "archived": True, "extra": {"k": [1]}}
    fill(storage, repo("b/Two", **facts), repo("a/one", stars=None))
    records = read_lines(exported("repos", "r.jsonl"))
    assert [(tuple(each), each["repo"]) for each in records] == [
        (FIELDS, "a/one"),
        (FIELDS, "b/Two"),
    ]
    assert {name: records[1][name] for name in facts} == facts
    assert records[0]["archived"] is False
    assert "\x9b" not in exported("repos", "r.jl").read_text("utf-8")
    assert json.loads(exported("repos", "r.JSON").read_bytes()) == records

    rows = parquet.read_table(exported("repos", "r.parquet")).to_pylist()
    assert [row | {"extra": json.loads(row["extra"])} for row in rows] == records

    with exported("repos", "r.csv").open(encoding="utf-8", newline="") as file:
        one, two = csv.DictReader(file)
    assert (tuple(one), one["stars"], one["archived"]) == (FIELDS, "", "false")
    assert (two["description"], json.loads(two["topics"])) == (f"'{HOSTILE}", ["é"])


def test_what_is_only_deprecated_or_a_sponsor_is_not_recommended(storage, exported):
    old = [entry(name, section=["Deprecated"]) for name in ("x/old", "x/disputed")]
    sponsor = outside("https://tea.example/", "Tea")._replace(section=("Sponsors",))
    lists = [awesome("a/list", [*old, sponsor]), awesome("b/list", ["x/disputed"])]
    fill(storage, *lists, repo("x/unlisted"))
    rows = read_lines(exported("recommended", "r.jsonl"))
    assert {row["repo"]: row["lists"] for row in rows} == {"x/disputed": 1, "x/unlisted": 0}


def test_an_empty_catalog_gives_valid_files(db, exported):
    assert json.loads(exported("pages", "p.json").read_bytes()) == []
    assert exported("links", "l.csv").read_text().strip() == ",".join(LINK_FIELDS)
    assert len(ElementTree.parse(exported("sitemap", "s.xml")).getroot()) == 0


def test_links_are_in_the_lists_order_under_current_names(storage, exported):
    fill(storage, awesome("b/list", ["z/z", "x/dropped"]))
    fill(storage, awesome("a/list", ["x/old"]), awesome("b/list", ["y/y", "z/z"]))
    fill(storage, renamed("x/old", "X/New"))
    links = read_lines(exported("links", "l.ndjson"))
    assert [(link["source"], link["target"], link["section"]) for link in links] == [
        ("a/list", "X/New", ["Tools"]),
        ("b/list", "y/y", ["Tools"]),
        ("b/list", "z/z", ["Tools"]),
    ]


def test_the_graph_has_a_node_for_each_end_of_each_edge(storage, exported):
    again = entry("x/UNFETCHED", section=["Again"])
    fill(
        storage,
        awesome("a/list", ["x/unfetched", again, "x/fetched"], description=HOSTILE),
        repo("x/Fetched", ["x/unfetched"]),
    )
    root = ElementTree.parse(exported("graph", "g.graphml")).getroot()
    nodes = {n.get("id"): {d.get("key"): d.text for d in n} for n in root.iterfind(".//{*}node")}
    assert [(e.get("source"), e.get("target")) for e in root.iterfind(".//{*}edge")] == [
        ("a/list", "x/Fetched"),
        ("a/list", "x/UNFETCHED"),
        ("x/Fetched", "x/UNFETCHED"),
    ]
    assert list(nodes) == ["a/list", "x/Fetched", "x/UNFETCHED"]
    assert nodes["x/UNFETCHED"] == {"fetched": "false"}
    assert "</data><b>&amp;" in nodes["a/list"]["description"]


def test_a_sitemap_holds_live_distinct_pages_and_is_split_at_its_limit(
    storage, exported, notes, monkeypatch
):
    texts = {"a?x=1&y=<é>": "a", "b": "b", "b/copy": "b", "c": "c", "lost": "lost"}
    fill(storage, repo("a/b"), *(page(f"http://x.test/{p}", "", t) for p, t in texts.items()))
    fill(storage, gone("http://x.test/lost", "page"))
    urls = ["http://x.test/a?x=1&y=%3C%C3%A9%3E", "http://x.test/b", "http://x.test/c"]
    assert exported("sitemap", "s.txt").read_text().splitlines() == urls

    monkeypatch.setattr(sitemap, "MAX_URLS", 2)
    first = exported("sitemap", "s.xml")
    parts = [ElementTree.parse(path) for path in (first, first.with_name("s-2.xml"))]
    assert [[loc.text for loc in part.iterfind(".//{*}loc")] for part in parts] == [
        urls[:2],
        urls[2:],
    ]
    assert "s-2.xml" in notes[-1]
    with pytest.raises(BadUsage, match="more than one sitemap"):
        exported("sitemap", os.devnull)


def test_a_warc_has_every_raw_page_that_is_still_there(storage, exported, notes, tmp_path):
    results = [repo("a/b"), page("http://x.test/", "Home"), page("http://x.test/lost", "Lost")]
    headers = {"Content-Type": "text/html; charset=latin-1", "Content-Encoding": "gzip"}
    pages = [raw_page(each, b"\xe9 " + each.key.encode(), headers) for each in results]
    fill(storage, *results, pages=pages)
    next(storage.data_dir.glob(f"pages/*/{pages[2].sha256}*")).unlink()
    with pytest.raises(CrawlerError, match="could not be read: 1"):
        exported("warc", "w.warc.gz")
    assert notes[0].startswith("http://x.test/lost: ")
    with (tmp_path / "w.warc.gz").open("rb") as file:
        responses = {
            record.rec_headers["WARC-Target-URI"]: record.content_stream().read()
            for record in ArchiveIterator(file, check_digests="raise")
            if record.rec_type == "response"
        }
    assert responses == {
        "https://github.com/a/b": b"\xe9 a/b",
        "http://x.test/": b"\xe9 http://x.test/",
    }


def test_memory_does_not_grow_with_the_catalog(tmp_path):
    def peak(links):
        storage = Storage(tmp_path / str(links))
        fill(storage, awesome("a/list", [f"x/p{number}" for number in range(links)]))
        tracemalloc.start()
        for what, name in (("links", "l.json"), ("links", "l.csv"), ("graph", "g.graphml")):
            export(what, str(tmp_path / name), Settings({"DATA_DIR": storage.data_dir}), print)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    assert peak(6000) < 1.5 * peak(1500)


def test_a_file_is_replaced_only_once_complete(tmp_path):
    file, link = tmp_path / "out.csv", tmp_path / "link.csv"
    file.write_text("old")
    file.chmod(0o600)
    link.symlink_to(file)
    with pytest.raises(StorageError, match="No space"), OutputFile(str(link)).open() as out:
        out.write(b"half")
        raise OSError(28, "No space left on device")
    assert (file.read_text(), set(tmp_path.iterdir())) == ("old", {file, link})
    with OutputFile(str(link)).open() as out:
        out.write(b"new")
    assert (file.read_text(), file.stat().st_mode & 0o777, link.is_symlink()) == (
        "new",
        0o600,
        True,
    )


def test_a_fifo_is_written_to_and_not_replaced(tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    with ThreadPoolExecutor() as threads:
        received = threads.submit(fifo.read_bytes)
        with OutputFile(str(fifo)).open() as out:
            out.write(b"row")
    assert (received.result(), fifo.is_fifo()) == (b"row", True)

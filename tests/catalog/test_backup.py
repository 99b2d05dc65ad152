"""`backup` and `restore`, with no crawl. tests/e2e/test_backup.py runs the commands."""

import bz2
import gzip
import json
import os
import random
import shutil
import zipfile
from dataclasses import replace

import pytest

from crawler.catalog import backup
from crawler.catalog.copying import select_sql, tables_of
from crawler.catalog.prune import prune
from crawler.catalog.restore import restore
from crawler.engine.passes import Membership
from crawler.errors import BadUsage, CrawlerError, StorageError
from crawler.search.derived import refresh
from crawler.storage import Storage, locations
from crawler.storage.files import lock_folder
from crawler.storage.raw import FolderStore
from crawler.storage.schemas import CATALOG
from crawler.web.report import render_report
from tests.catalog.filling import awesome, entry, fill, outside, page, raw_page, renamed, repo
from tests.catalog.passes import run_pass

URL = "https://blog.example/"
ARGUMENTS = '{"seeds":["https://blog.example/"],"seed_count":1,"include":["é{2}"]}'


def store(storage):
    return FolderStore(storage.data_dir / "pages", gzipped=True)


def add_page(storage, text):
    result = page(URL, "Café\u2028\n'; --", text)
    fill(storage, result, pages=[raw_page(result, text.encode(), {})])


def write(storage, path, raw=None):
    with path.open("wb") as out:
        return backup.write_backup(storage, out, raw)


def load(path, storage, may_replace=False):
    return restore(path, storage, store(storage), may_replace=may_replace)


def content(storage):
    with storage.catalog() as db:
        refresh(db)
        tables = {
            name: db.rows(select_sql(name, each)) for name, each in tables_of(CATALOG).items()
        }
        tables["ranked"] = db.rows("SELECT key, kind, lists, round(score * 1000) FROM ranked")
    return {name: sorted(rows, key=repr) for name, rows in tables.items()}


def filled(storage):
    links = [entry("x/old"), entry("x/unfetched"), outside("https://tool.example/", "Tool")]
    with storage.catalog() as db:
        db.execute("INSERT INTO jobs VALUES ('jobs/site-abc', 'site', ?)", ARGUMENTS)
        run_pass(db, awesome("a/list", ["x/dropped"]), job="jobs/site-abc")
        run_pass(db, awesome("a/list", links), renamed("x/old", "x/new"), repo("x/new"), job="b")
        db.execute("UPDATE links SET listed_at = '2020-01-01', homepage = 'https://x.example/'")
        db.execute("UPDATE events SET note = 'Add it', old_url = 'https://old.example/'")
        db.execute("INSERT INTO document_versions VALUES ('u', '', 'u', 1, '', '', '{}', NULL)")
        db.execute("INSERT INTO histories VALUES (1, 'c0ffee', '[]', 5)")
        db.execute("INSERT INTO listing_days VALUES (1, 'x/old', '2020-01-01')")
        db.execute("INSERT INTO pending_entries VALUES (99, 1, 99, 0, 1)")
        db.execute("INSERT INTO site_frames VALUES ('https://blog.example', '[]', '[]')")
    with storage.frontier("jobs/site-abc") as frontier:
        frontier.execute("INSERT INTO job VALUES ('id', 'abc', 1, 0, 0, 0)")
        frontier.execute("INSERT INTO state VALUES ('cookies', 'SECRET')")
        frontier.execute_values(
            "INSERT INTO urls (key, url, request, kind, lane, depth, barred, state) VALUES {}",
            [
                (URL, f"{URL}?sid=SECRET", "SECRET", "page", "", 0, 0, "queued"),
                ("fingerprint", f"{URL}?token=SECRET", "SECRET", "request", "", 0, 0, "queued"),
            ],
        )
    add_page(storage, "First")
    return storage


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return filled(Storage(tmp_path_factory.mktemp("source")))


@pytest.fixture(scope="module")
def file(source):
    write(source, source.data_dir / "backup.zip", store(source))
    return source.data_dir / "backup.zip"


def test_a_catalog_goes_to_either_database_and_back_whole(source, file, storage, tmp_path):
    assert load(file, storage).pages == 1
    assert content(storage) == content(source)
    write(storage, tmp_path / "again.zip", store(storage))
    load(tmp_path / "again.zip", Storage(tmp_path / "third"))
    assert content(Storage(tmp_path / "third")) == content(source)
    with storage.catalog() as db:
        assert run_pass(db, awesome("a/list", ["x/new", "x/next"]))[0] == ("added", "x/next")


def test_a_backup_holds_no_secret_of_its_jobs(tmp_path):
    storage = filled(Storage(tmp_path))
    arguments = json.dumps(json.loads(ARGUMENTS) | {"password": "SECRET"})
    with storage.catalog() as db:
        db.execute("UPDATE jobs SET arguments = ?", arguments)
        db.execute("UPDATE site_passes SET crawl = ?", f"members{arguments}")
    write(storage, tmp_path / "b.zip")
    with zipfile.ZipFile(tmp_path / "b.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".bz2")]
        text = b"".join(bz2.decompress(archive.read(name)) for name in names)
    assert URL.encode() in text and b"members{" in text and b"SECRET" not in text


def test_a_backup_is_of_one_moment_though_a_refresh_replaces_pages(storage, tmp_path, monkeypatch):
    filled(storage)
    write_table = backup._write_table
    edits = {"jobs/0/job": "Second", "catalog/meta": "Too late"}

    def overtaken(archive, name, *rest):
        write_table(archive, name, *rest)
        if name in edits:
            add_page(storage, edits[name])

    monkeypatch.setattr(backup, "_write_table", overtaken)
    assert write(storage, tmp_path / "b.zip", store(storage)).missing_pages == 0
    copy = Storage(tmp_path / "copy")
    load(tmp_path / "b.zip", copy)
    assert (URL, "Second") in content(copy)["texts"]
    (stored,) = (copy.data_dir / "pages").rglob("*.gz")
    assert gzip.decompress(stored.read_bytes()) == b"Second"


def test_a_backup_that_can_read_no_raw_page_fails(source, tmp_path):
    with pytest.raises(StorageError, match="No raw page"):
        write(source, tmp_path / "b.zip", FolderStore(tmp_path / "unmounted", gzipped=True))


def test_a_catalog_with_no_crawl_is_not_backed_up(storage, tmp_path):
    storage.catalog().close()
    with pytest.raises(StorageError, match="holds no crawl"):
        write(storage, tmp_path / "b.zip")


def test_a_backup_can_be_written_to_a_stream_that_only_appends(source, tmp_path):
    with (tmp_path / "b.zip").open("ab") as out:
        backup.write_backup(source, out, store(source))
    assert load(tmp_path / "b.zip", Storage(tmp_path / "copy")).pages == 1


def test_a_pipe_is_refused_by_its_cause(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(BadUsage, match="Save it to a file"):
        load(tmp_path / "pipe", Storage(tmp_path / "data"))


def test_prune_does_not_guess_what_a_restored_spider_of_ones_own_reached(file, tmp_path):
    storage = Storage(tmp_path / "data")
    own = altered(file, tmp_path / "own.zip", with_value("catalog/jobs", "spider", "mine"))
    load(own, storage)
    with pytest.raises(CrawlerError, match="pages of jobs/mine-abc are unknown"):
        prune(storage, store(storage), [], dry_run=True)


def test_a_restored_url_is_no_link_in_the_report_unless_it_is_http(tmp_path):
    storage = Storage(tmp_path)
    fill(storage, awesome("a/list", ["x/1", "x/2"]), repo("x/1", url="javascript:a()"), repo("x/2"))
    with storage.catalog() as db:
        refresh(db)
        report = render_report(storage, db)
    assert "x/1" in report and 'href="https://github.com/x/2"' in report
    assert "javascript:" not in report


def test_a_catalog_is_replaced_only_if_asked_and_idle(source, file, storage):
    filled(storage)
    fill(storage, repo("only/here"))
    add_page(storage, "Newer")
    before = content(storage)
    with pytest.raises(StorageError, match=r"already holds a crawl\. Add --replace"):
        load(file, storage)
    with (
        storage.frontier("jobs/site-abc") as frontier,
        lock_folder(storage.data_dir / "jobs/site-abc"),
    ):
        crawl = Membership(frontier, "worker")
        crawl.beat()
        with pytest.raises(StorageError, match=r"crawl is .*using"):
            load(file, storage, may_replace=True)
        crawl.leave()
    assert content(storage) == before

    with storage.catalog() as reader:
        load(file, storage, may_replace=True)
        assert not reader.rows("SELECT 1 FROM repos WHERE key = 'only/here'")
    assert content(storage) == content(source)
    assert len(list((storage.data_dir / "pages").rglob("*.gz"))) == 1


@pytest.mark.parametrize("start", [0, 10_000])
def test_a_damaged_catalog_is_kept_beside_the_one_that_replaces_it(source, file, tmp_path, start):
    storage = filled(Storage(tmp_path))
    with storage.catalog_path.open("r+b") as damaged:
        damaged.seek(start)
        damaged.write(b"\xff" * 30_000)
    load(file, storage, may_replace=True)
    assert content(storage) == content(source)
    assert (tmp_path / "catalog.db.damaged").exists()


def test_a_backup_of_an_older_format_is_upgraded(tmp_path):
    old = Storage(tmp_path / "old")
    schema = replace(CATALOG, steps=CATALOG.steps[:2])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(locations, "CATALOG", schema)
        patch.setattr(backup, "CATALOG", schema)
        with old.catalog() as db:
            db.execute("INSERT INTO jobs VALUES ('job', 'site', ?)", ARGUMENTS)
            db.execute("INSERT INTO passes VALUES (1, 'job', 500, NULL)")
            db.execute(
                "INSERT INTO held_answers (key, pass_id, state, kind, detail, likeness, former)"
                " VALUES ('a/b', 1, 'unconfirmed', 'emptied', '', 'x', '')"
            )
        write(old, tmp_path / "b.zip")
    load(tmp_path / "b.zip", Storage(tmp_path / "new"))
    with Storage(tmp_path / "new").catalog() as db:
        assert db.rows("SELECT kind, likeness, since FROM held_answers") == [("sudden", "", 500)]


def altered(file, path, changes):
    """Copy a backup. `changes` maps the start of a member's name to a function of its bytes."""
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            change = next((changes[start] for start in changes if name.startswith(start)), bytes)
            new.writestr(name, change(old.read(name)))
    return path


def with_fields(**fields):
    return {"manifest": lambda text: json.dumps(json.loads(text) | fields)}


def with_value(table, column, value):
    def change(packed):
        columns, *rows = map(json.loads, bz2.decompress(packed).splitlines())
        rows[0][columns.index(column)] = value
        return bz2.compress("\n".join(map(json.dumps, [columns, *rows])).encode())

    return {f"{table}.": change}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (with_fields(format="other"), "is not an awesome-crawler backup"),
        (with_fields(version=2), "newer release"),
        (with_fields(catalog_format=99), "newer release"),
        (with_fields(catalog_format="3"), "damaged"),
        (with_value("catalog/repos", "stars", "many"), "repos.stars"),
        (with_value("catalog/repos", "topics", "{"), "damaged"),
        (with_value("catalog/repos", "key", "../.."), "repos.key"),
        (with_value("catalog/repos", "repo", None), "NOT NULL"),
        (with_value("catalog/pages", "html_sha256", "../../catalog.db"), "pages.html_sha256"),
        (with_value("catalog/jobs", "spider", "../../site"), "jobs.spider"),
        (with_value("catalog/jobs", "arguments", "[]"), "damaged"),
        (with_value("catalog/visits", "outcome", "fine"), "visits.outcome"),
        (with_value("catalog/visits", "kind", "blob"), "visits.kind"),
        (with_value("catalog/events", "change", "burnt"), "events.change"),
        (with_value("catalog/events", "section", "7"), "events.section"),
        (with_value("catalog/histories", "pages", "7"), "histories.pages"),
        (with_value("catalog/site_frames", "names", "7"), "site_frames.names"),
        (with_value("catalog/document_versions", "headers", "7"), "document_versions.headers"),
        (with_value("jobs/0/job", "digest", "/../../x"), "job.digest"),
        ({"catalog/meta": lambda _: bz2.compress(b'["name); DROP TABLE repos"]')}, "columns"),
        ({"catalog/links": lambda packed: packed[:-9]}, "damaged"),
        ({"pages/": lambda _: gzip.compress(b"Another")}, "another page"),
    ],
)
def test_a_bad_file_is_refused_before_anything_is_written(file, tmp_path, changes, message):
    with pytest.raises(BadUsage, match=message):
        load(altered(file, tmp_path / "bad.zip", changes), Storage(tmp_path / "data"))
    assert not (tmp_path / "data").exists()


def test_a_row_past_the_limit_is_refused(file, tmp_path, monkeypatch):
    monkeypatch.setattr("crawler.catalog.restore.MAX_BYTES", 1000)
    bad = altered(file, tmp_path / "bad.zip", with_value("catalog/texts", "text", "a" * 2_000_000))
    with pytest.raises(BadUsage, match="damaged"):
        load(bad, Storage(tmp_path / "data"))


def test_a_table_that_would_fill_the_disk_is_refused(file, tmp_path, monkeypatch):
    def swell(packed):
        return packed + bz2.compress(b"[1,1,1,1,null,null,null,null]\n" * 40_000)

    monkeypatch.setattr("crawler.catalog.restore.MAX_BYTES", 1000)
    with pytest.raises(BadUsage, match="inflates too far"):
        load(
            altered(file, tmp_path / "bad.zip", {"catalog/samples": swell}), Storage(tmp_path / "a")
        )


def test_a_job_never_lands_where_the_file_says(file, tmp_path):
    elsewhere = str(tmp_path / "elsewhere")
    changes = with_value("catalog/jobs", "location", elsewhere) | with_fields(jobs=[elsewhere])
    storage = Storage(tmp_path / "data")
    load(altered(file, tmp_path / "odd.zip", changes), storage)
    assert [row[0] for row in content(storage)["jobs"]] == ["jobs/site-abc"]
    assert not (tmp_path / "elsewhere").exists()


def test_a_cut_or_flipped_file_is_refused_or_restores_the_same(source, file, tmp_path):
    good, rng = file.read_bytes(), random.Random(1)
    for _ in range(15):
        at = rng.randrange(len(good))
        for bad in (good[:at], good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :]):
            (tmp_path / "bad.zip").write_bytes(bad)
            storage = Storage(tmp_path / "data")
            try:
                load(tmp_path / "bad.zip", storage)
            except BadUsage as error:
                assert "\n" not in str(error) and not storage.data_dir.exists()
            else:
                assert len(bad) == len(good) and content(storage) == content(source)
                shutil.rmtree(storage.data_dir)

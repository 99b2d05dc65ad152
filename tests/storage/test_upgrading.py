"""Opening a catalog of format 1. tests/catalog/test_format_1_history.py checks its content."""

import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from crawler.errors import StorageError
from crawler.search.derived import current_catalog
from crawler.storage import Storage, locations, sqlite
from crawler.storage.schemas import CATALOG
from crawler.storage.sqlite import SQLite


def write_format_1(storage, changes):
    """One list, each of whose entries was added to a sub-page in the second pass."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(locations, "CATALOG", replace(CATALOG, steps=CATALOG.steps[:1]))
        db = storage.catalog()
    names = [f"x/{number}" for number in range(changes)]
    with db, db.transaction():
        db.execute("INSERT INTO passes VALUES (2, 'job', 86400, 87000)")
        db.execute(
            "INSERT INTO repos (id, key, repo, url, depth, topics, archived, is_list,"
            " readme_truncated, fetched_at, extra, first_pass)"
            " VALUES (1, 'a/list', 'a/list', '', 0, '[]', 0, 1, 0, '', '{}', 1)"
        )
        db.execute_values(
            "INSERT INTO links (source_id, page, digest, position, target_key, url, kind, section,"
            " first_seen) VALUES {}",
            [(1, "a.md", n, n, x, f"//{x}", "entry", "[]", "2026") for n, x in enumerate(names)],
        )
        db.execute_values(
            "INSERT INTO changes VALUES {}", [(2, "added", "a/list", x) for x in names]
        )


def test_the_work_grows_in_step_with_a_lists_changes(tmp_path, monkeypatch):
    steps = []
    connect = SQLite._connect

    def counting(db, mode):
        connection = connect(db, mode)
        connection.set_progress_handler(lambda: steps.append(1), 1000)
        return connection

    def work(changes):
        storage = Storage(tmp_path / str(changes))
        write_format_1(storage, changes)
        steps.clear()
        storage.catalog().close()
        return len(steps)

    monkeypatch.setattr(SQLite, "_connect", counting)
    assert work(2000) < 5 * work(500)


def test_an_upgrade_is_announced_once(storage, caplog):
    write_format_1(storage, 1)
    storage.catalog().close()
    storage.catalog().close()
    (message,) = caplog.messages
    assert message.endswith(f"from format 1 to {CATALOG.version}.")


def test_a_second_command_waits_for_an_upgrade_that_is_slow(tmp_path, monkeypatch, caplog):
    storage = Storage(tmp_path)
    write_format_1(storage, 3)
    monkeypatch.setattr(sqlite, "BUSY_SECONDS", 0.01)
    run_steps = SQLite._run_steps_after

    def slowly(db, version):
        time.sleep(0.5)
        run_steps(db, version)

    monkeypatch.setattr(SQLite, "_run_steps_after", slowly)

    def count_events(_):
        with storage.catalog() as db:
            return db.value("SELECT count(*) FROM events")

    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(count_events, range(2))) == [3, 3]
    assert "Waiting for another command" in caplog.text


@pytest.mark.parametrize("mode", ["mode=ro", "immutable=1"], ids=["file", "disk"])
def test_a_read_only_catalog_opens_refuses_writes_and_stays_as_it_is(tmp_path, monkeypatch, mode):
    storage = Storage(tmp_path)
    write_format_1(storage, 3)
    before = storage.catalog_path.read_bytes()
    connect = sqlite3.connect
    uri = storage.catalog_path.as_uri()

    def read_only(name, **options):
        # Permissions would not stop root.
        return connect(f"{uri}?{mode}" if str(name).startswith(uri) else name, **options)

    monkeypatch.setattr(sqlite3, "connect", read_only)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with storage.catalog() as db:
        assert db.value("SELECT count(*) FROM events") == 3
        with pytest.raises(StorageError, match=f"{storage.catalog_path}: it or its folder is read"):
            db.execute("DELETE FROM events")
    with current_catalog(storage, lambda _: None):
        pass
    with storage.catalog() as db:
        assert db.value("SELECT count(*) FROM ranked") == 4, "the copy's index is kept"
    assert storage.catalog_path.read_bytes() == before

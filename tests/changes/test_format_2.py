"""What format 2 had told, hidden or left waiting is the same afterwards."""

from dataclasses import replace

from crawler.changes import Selection, read_changes
from crawler.storage import locations
from crawler.storage.schemas import CATALOG
from tests.catalog.filling import awesome
from tests.catalog.passes import run_pass

FIRST = "2026-01-01T00:00:00Z"
SECOND = "2026-02-01T10:00:00Z"
LIST_ID = awesome("a/list", []).content.record["id"]


def write_format_2(db):
    db.execute("INSERT INTO list_pages VALUES (?, '')", LIST_ID)
    db.execute("INSERT INTO renames VALUES ('x/old', 'x/new', 'x/new')")
    links = [("x/kept", FIRST, None), ("x/in", SECOND, None), ("x/waiting", FIRST, SECOND)]
    db.execute_values(
        "INSERT INTO links (source_id, page, digest, position, target_key, target, url, kind,"
        " section, first_seen, removed_at) VALUES {}",
        [
            (LIST_ID, "", n, n, name, name, f"https://github.com/{name}", "entry", "[]", *times)
            for n, (name, *times) in enumerate(links)
        ],
    )
    query = "SELECT id, source_id, 2, 0 FROM links WHERE target = 'x/waiting'"
    db.execute(f"INSERT INTO dropped_entries {query}")
    events = [("added", "x/in"), ("added", "x/new"), ("removed", "x/old")]
    db.execute_values(
        "INSERT INTO events (at, pass_id, change, is_news, key, list_id, list, repo, url)"
        " VALUES {}",
        [
            (SECOND, 2, change, 1, name, LIST_ID, "a/list", name, f"https://github.com/{name}")
            for change, name in events
        ],
    )


def test_events_dates_and_waiting_removals_are_carried_over(storage, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(locations, "CATALOG", replace(CATALOG, steps=CATALOG.steps[:2]))
        with storage.catalog() as db:
            write_format_2(db)
    with storage.catalog() as db:
        (change,) = read_changes(db, Selection())
        assert (change.at, change.change, change.repo, change.note) == (
            SECOND,
            "added",
            "x/in",
            None,
        )
        assert run_pass(db, awesome("a/list", ["x/kept", "x/in"])) == [("removed", "x/waiting")]
        query = "SELECT target, listed_at FROM links WHERE removed_at IS NULL"
        assert dict(db.rows(query)) == {"x/kept": None, "x/in": "2026-02-01"}

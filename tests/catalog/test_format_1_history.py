"""The `changes` of format 1 become events."""

from dataclasses import replace

import pytest

from crawler.catalog.copying import migrate
from crawler.catalog.events import count_changes
from crawler.changes import Selection, read_changes
from crawler.storage import Storage, locations
from crawler.storage.schemas import CATALOG
from crawler.urls import link_key
from tests.catalog.filling import awesome, page, sub_page
from tests.catalog.passes import run_pass

DAY_1, DAY_2, LATER = "1970-01-02T00:00:00Z", "1970-01-03T00:00:00Z", "1970-01-03T00:10:00Z"
LIST_ID = awesome("A/List", []).content.record["id"]
HUB, SITE = "https://github.com", "https://s.example/"


def write_format_1(storage, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(locations, "CATALOG", replace(CATALOG, steps=CATALOG.steps[:1]))
        db = storage.catalog()
    with db:
        db.execute(
            "INSERT INTO passes VALUES (1, 'job', 86400, 87000), (2, 'job', 172800.7, 180000)"
        )
        if db.dialect == "postgres":
            db.rows("SELECT setval(pg_get_serial_sequence('passes', 'id'), 2)")
        db.execute_values(
            "INSERT INTO repos (id, key, repo, is_list, first_pass, gone_at, description, url,"
            " depth, topics, archived, readme_truncated, fetched_at, extra) VALUES {}",
            [
                (*row, "Its words.", "", 0, "[]", 0, 0, DAY_1, "{}")
                for row in [
                    (LIST_ID, "a/list", "A/List", 1, 1, None),
                    (2, "x/new", "x/New", 0, 1, None),
                    (3, "x/lost", "x/Lost", 0, 1, LATER),
                    (4, "x/current", "x/current", 0, 1, None),
                ]
            ],
        )
        db.execute("INSERT INTO renames VALUES ('x/old', 'x/new', 'x/New')")
        db.execute(
            "INSERT INTO pages VALUES (9, ?, ?, 'Home', 0, 200, 'h', 't', ?, '{}')",
            SITE,
            SITE,
            DAY_1,
        )
        links = [
            ("", "x/In", LATER, None),
            ("", "x/out", DAY_1, LATER),
            ("", None, LATER, None),
            ("a.md", "x/moved", DAY_1, LATER),
            ("", "x/moved", LATER, None),
            ("late.md", "x/late", LATER, None),
        ]
        db.execute_values(
            "INSERT INTO links (source_id, page, digest, position, target_key, target, url, kind,"
            " title, description, section, first_seen, removed_at) VALUES {}",
            [
                (
                    LIST_ID,
                    path,
                    n,
                    n,
                    name and name.lower(),
                    name,
                    f"{HUB}/{name}" if name else SITE,
                    "entry",
                    "T",
                    "D",
                    '["S"]',
                    seen,
                    removed,
                )
                for n, (path, name, seen, removed) in enumerate(links)
            ],
        )
        db.execute_values(
            "INSERT INTO changes VALUES {}",
            [
                (1, "renamed", "x/ancient", "x/current"),
                *((2, "added", "A/List", name) for name in ("x/In", SITE, "x/moved", "x/late")),
                *((2, "removed", "A/List", name) for name in ("x/out", "x/moved")),
                (2, "renamed", "x/old", "x/New"),
                (2, "lost", "x/Lost", None),
                (2, "lost", f"{SITE}Lost", None),
            ],
        )


def assert_history_is_whole(db):
    records = sorted(read_changes(db, Selection()), key=lambda each: (each.change, each.url))
    assert [record[:8] for record in records] == [
        (LATER, "added", "A/List", "x/In", f"{HUB}/x/In", "T", "D", ["S"]),
        (LATER, "added", "A/List", None, SITE, "T", "D", ["S"]),
        (LATER, "gone", None, "x/Lost", f"{HUB}/x/Lost", None, "Its words.", None),
        (DAY_2, "gone", None, None, f"{SITE}Lost", None, None, None),
        (LATER, "removed", "A/List", "x/out", f"{HUB}/x/out", "T", "D", ["S"]),
        (DAY_2, "renamed", None, "x/New", f"{HUB}/x/New", "x/old", "Its words.", None),
    ]
    assert db.value("SELECT key FROM news WHERE url = ?", SITE) == link_key(SITE)
    assert count_changes(db, 1) == {"renamed": 1}
    assert count_changes(db, 2) == {"added": 2, "removed": 1, "renamed": 1, "lost": 2}
    # Lists are known to have been read, and a page's main text is not known to have changed.
    news = run_pass(
        db, sub_page("A/List", "late.md", ["x/late", "x/next"]), page(SITE, "Home", "Hi")
    )
    assert news == [("added", "x/next")]


def test_the_history_is_migrated(storage, monkeypatch):
    write_format_1(storage, monkeypatch)
    with storage.catalog() as db:
        assert_history_is_whole(db)


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_the_history_is_copied_to_postgresql(storage, tmp_path, monkeypatch):
    write_format_1(source := Storage(tmp_path / "source"), monkeypatch)
    migrate(source, storage)
    with storage.catalog() as db:
        assert_history_is_whole(db)

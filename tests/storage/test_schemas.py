import hashlib
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from crawler.errors import StorageError
from crawler.storage import Storage
from crawler.storage.database import Schema
from crawler.storage.schemas import CATALOG, FRONTIER, HOSTS
from crawler.storage.sqlite import SQLite


@pytest.fixture
def open_at(tmp_path, database_url, monkeypatch):
    """Opens one database as a release would that knew only the first few steps."""
    (package := tmp_path / f"steps_{tmp_path.name}").mkdir()
    (package / "__init__.py").touch()
    (package / "1.sql").write_text("CREATE TABLE notes (text TEXT);\n")
    (package / "2.sql").write_text("ALTER TABLE notes ADD COLUMN stars INTEGER DEFAULT 3;\n")
    (package / "3.sql").write_text("DELETE FROM notes;\nSELECT nonsense;\n")
    monkeypatch.syspath_prepend(tmp_path)

    def open_database(version):
        steps = tuple((f"{step + 1}.sql",) for step in range(version))
        schema = Schema("notebook", package.name, steps)
        if not database_url:
            return SQLite(tmp_path / "notes.db", schema)
        from crawler.storage.postgres import Postgres

        return Postgres(database_url, "notes", schema)

    return open_database


def test_an_older_format_is_migrated_whole_or_not_at_all_and_a_newer_is_refused(open_at):
    with open_at(1) as db:
        db.execute("INSERT INTO notes VALUES (?)", "kept 100%")
    with pytest.raises(Exception, match="nonsense"):
        open_at(3)
    with open_at(2) as db:
        assert db.rows("SELECT * FROM notes") == [("kept 100%", 3)]
    with pytest.raises(StorageError, match="newer release"):
        open_at(1)


def test_many_can_create_one_catalog_at_once(tmp_path, database_url):
    def count_repos(_):
        with Storage(tmp_path, database_url).catalog() as db:
            return db.value("SELECT count(*) FROM repos")

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(count_repos, range(6))) == [0] * 6


def test_another_kind_of_database_is_refused(tmp_path):
    SQLite(tmp_path / "x.db", FRONTIER).close()
    with pytest.raises(StorageError, match="not an awesome-crawler catalog"):
        SQLite(tmp_path / "x.db", CATALOG)


# Users have files in these formats. To change one, add a step to its Schema, and a line here.
RELEASED = {
    ("catalog", 1): "2a9a213098d0",
    ("catalog", 2): "d4e0395ce5ec",
    ("frontier", 1): "802314b51c60",
    ("frontier", 2): "debacf041b5c",
    ("host table", 1): "3d6cbc4c2d13",
}


def digest(sql):
    """Of everything but comments and layout."""
    words = re.sub(r"('[^']*')|--.*", r"\1", sql).split()
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:12]


def test_the_digest_sees_the_sql_on_a_line_with_a_comment():
    assert digest("stars INTEGER, -- it's a count") == digest("stars  INTEGER,\n-- a number")
    assert digest("stars INTEGER, -- a count") != digest("stars TEXT, -- a count")
    assert digest("DEFAULT '--a'") != digest("DEFAULT '--b'")


def test_released_steps_never_change():
    found = {}
    for schema in (CATALOG, FRONTIER, HOSTS):
        for version, step in enumerate(schema.steps, 1):
            # Indexes that a step makes and drops again are no part of the format.
            names = tuple(name for name in step if not name.startswith("indexes_"))
            alone = Schema(schema.name, schema.package, (names,))
            scripts = [*alone.scripts_after(0, "sqlite"), *alone.scripts_after(0, "postgres")]
            found[schema.name, version] = digest("\n".join(scripts))
    assert {step: found[step] for step in RELEASED} == RELEASED

"""PostgreSQL as it is deployed: behind a pooler, and for a role with few rights."""

import pytest

from crawler.errors import StorageError
from crawler.storage import Storage
from tests.catalog.test_backup import content, filled, load, store, write
from tests.harness import add_list
from tests.services import PASSWORD, Missing, PgBouncer

psycopg = pytest.importorskip("psycopg")
POOL_SIZE = 3
SESSION_STATE = """
    SELECT name FROM pg_settings WHERE source = 'session'
        AND name NOT IN ('application_name', 'client_encoding')
    UNION ALL SELECT name FROM pg_prepared_statements
    UNION ALL SELECT name FROM pg_cursors WHERE name <> ''
"""


@pytest.fixture
def pooled_url(postgres, cleanup):
    try:
        return cleanup.enter_context(PgBouncer(postgres, POOL_SIZE)).new_database()
    except Missing as reason:
        pytest.skip(str(reason))


def hold_sessions(url, count, cleanup):
    """Other clients of the pooler, each of which keeps a session in an open transaction."""
    clients = [cleanup.enter_context(psycopg.connect(url)) for _ in range(count)]
    for client in clients:
        client.execute("SELECT 1")
    return clients


def test_a_crawl_works_behind_pgbouncer_and_leaves_nothing_in_its_sessions(
    new_project, pooled_url, github, cleanup
):
    add_list(github, "ann/awesome-things", *(f"bo/jar-{number}" for number in range(20)))
    for client in hold_sessions(pooled_url, POOL_SIZE, cleanup):
        client.commit()
    project = new_project("pooled", DATABASE_URL=pooled_url).use(github)
    project.crawl("ann/awesome-things")
    assert len(project.repos()) == len(project.outcomes()) == 21
    for client in hold_sessions(pooled_url, POOL_SIZE, cleanup):
        assert client.execute(SESSION_STATE).fetchall() == []


def test_a_backup_is_restored_and_taken_behind_pgbouncer(tmp_path, pooled_url):
    source = filled(Storage(tmp_path / "source"))
    pooled = Storage(tmp_path / "pooled", pooled_url)
    copy = Storage(tmp_path / "copy")
    for old, new in ((source, pooled), (pooled, copy)):
        write(old, tmp_path / "b.zip", store(old))
        load(tmp_path / "b.zip", new)
    assert content(copy) == content(source)


def test_behind_pgbouncer_open_streams_hold_no_session(tmp_path, pooled_url):
    with Storage(tmp_path, pooled_url).catalog() as db:
        db.execute("CREATE TABLE numbers AS SELECT generate_series(1, 5000) AS n")
        streams = [db.stream("SELECT n FROM numbers ORDER BY n") for _ in range(POOL_SIZE + 1)]
        assert {next(stream) for stream in streams} == {(1,)}
        assert db.execute("DELETE FROM numbers WHERE n > ?", 2) == 4998
        assert list(streams[0]) == [(n,) for n in range(2, 5001)]
        with pytest.raises(StorageError, match="nonsense"):
            db.execute("SELECT nonsense")
        with db.transaction():
            db.execute("INSERT INTO numbers VALUES (3)")
            assert list(db.stream("SELECT n FROM numbers ORDER BY n")) == [(1,), (2,), (3,)]


def test_the_documented_rights_are_enough_and_a_missing_one_is_named(postgres, project, server):
    owner_url = postgres.new_database()
    database, role_url = owner_url.rpartition("/")[2], owner_url.replace("crawler:", "modest:")
    server.pages["/"] = "<title>Home</title>"
    with psycopg.connect(owner_url, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE modest LOGIN PASSWORD '{PASSWORD}'")
        owner.execute(f"REVOKE ALL ON DATABASE {database} FROM PUBLIC")
        owner.execute(f"GRANT CONNECT ON DATABASE {database} TO modest")
        with pytest.raises(StorageError, match="needs CREATE on the database"):
            Storage(project.data, role_url).catalog()
        owner.execute(f"GRANT CREATE ON DATABASE {database} TO modest")
    project.settings["DATABASE_URL"] = role_url
    project.crawl_site(server.url)
    assert [page["title"] for page in project.export("pages")] == ["Home"]

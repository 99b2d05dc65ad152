"""What `migrate` copies. tests/e2e/test_several_machines.py goes on with a crawl after it."""

from crawler.catalog.backup import CATALOG_TABLES, FRONTIER_TABLES, migrate
from crawler.storage import Storage

# The search index and the ranks, which are built anew.
DERIVED = {
    *("homepages", "link_keys", "list_weights", "listed_sites", "ranked", "ranked_words"),
    *("search", "search_state", "search_text", "vocabulary"),
}
TABLES = "SELECT name FROM pragma_table_list WHERE type <> 'view' AND type <> 'shadow'"


def tables_of(db):
    with db:
        return {name for (name,) in db.rows(TABLES) if not name.startswith("sqlite_")}


def test_no_table_is_forgotten(tmp_path):
    storage = Storage(tmp_path)
    assert tables_of(storage.catalog()) == {*CATALOG_TABLES, *DERIVED}
    assert tables_of(storage.frontier("job")) == {*FRONTIER_TABLES, "workers"}


def test_a_job_keeps_its_state_and_delta_keys_under_its_new_location(tmp_path, postgres):
    source, target = Storage(tmp_path), Storage(tmp_path, postgres.new_database())
    state = {"location": "my-jobdir", "cookies": "pickled", "trusted intranet": ""}
    with source.catalog() as catalog, source.frontier("my-jobdir") as frontier:
        catalog.execute("INSERT INTO jobs VALUES ('my-jobdir', 'site', '{}')")
        frontier.execute("INSERT INTO job VALUES ('catalog', 'abc', 1, 0, 0, 0)")
        frontier.execute_values("INSERT INTO state VALUES {}", state.items())
        frontier.execute("INSERT INTO delta_keys VALUES ('v1', 1700000000.25)")

    assert migrate(source, target) == 1
    with target.catalog() as catalog, target.frontier("jobs/site-abc") as copy:
        assert catalog.rows("SELECT location FROM jobs") == [("jobs/site-abc",)]
        assert dict(copy.rows("SELECT * FROM state")) == state | {"location": "jobs/site-abc"}
        assert copy.rows("SELECT * FROM delta_keys") == [("v1", 1700000000.25)]

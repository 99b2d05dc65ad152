"""What `migrate` copies. tests/e2e/test_several_machines.py goes on with a crawl after it."""

import re
from importlib.resources import files

from crawler.catalog.copying import migrate, tables_of
from crawler.storage import Storage
from crawler.storage.schemas import CATALOG


def test_the_tables_that_search_builds_are_not_copied():
    scripts = [
        path.read_text()
        for path in files(CATALOG.package).iterdir()
        if path.name.startswith(("search", "discovery"))
    ]
    built = set(re.findall(r"CREATE (?:VIRTUAL )?TABLE (\w+)", "".join(scripts)))
    assert built & tables_of(CATALOG).keys() == {"embedding", "vectors"}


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

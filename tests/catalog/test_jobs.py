"""A job's counts, repairs and ending, on a frontier that is filled by hand."""

import pytest

from crawler.catalog import passes
from crawler.catalog.batch import Batch
from crawler.catalog.jobs import requeue_failed, stored_jobs
from crawler.catalog.results import Note
from crawler.catalog.stats import closing_lines, describe, job_stats
from crawler.errors import StorageError
from crawler.parsing.reparse import mark_mended
from tests.catalog.filling import awesome, failed, fill, sub_page


@pytest.fixture
def database_url():
    return None


@pytest.fixture
def frontier(storage, db):
    arguments = '{"seeds": ["a/list"], "seed_count": 3}'
    db.execute("INSERT INTO jobs VALUES ('job', 'awesome_lists', ?)", arguments)
    db.execute("INSERT INTO passes VALUES (1, 'job', 0, NULL)")
    with storage.frontier("job") as frontier:
        frontier.execute("INSERT INTO job VALUES ('catalog', 'digest', 1, 0, 0, 0)")
        yield frontier


def add_row(frontier, key, outcome="ok", **columns):
    row = {"key": key, "kind": "repo", "lane": "", "depth": 1, "barred": 0, "state": "done"}
    frontier.upsert("urls", "key", [row | {"outcome": outcome} | columns])


def test_a_pass_is_counted_by_outcome_note_and_kind_of_reason(frontier, db):
    add_row(frontier, "a/1", reason=Note.REUSED)
    add_row(frontier, "a/2", reason=Note.EMPTY_SHELL)
    add_row(frontier, "a/3", "failed", reason="timeout: after 5 s")
    add_row(frontier, "a/4", "failed", reason="timeout: after 9 s")
    add_row(frontier, "a/5", None, state="skipped", reason="too deep")
    add_row(frontier, "a/6", None, state="leased")
    stats = job_stats(frontier, db)
    assert stats.progress == (4, 1)
    assert describe(stats) == [
        "URLs: 2 ok, 1 skipped, 2 failed, 1 queued",
        "Reused: 1 of those, unchecked, from an earlier pass",
        "Skipped: 1 too deep",
        "Failed: 2 timeout",
        "Empty without JavaScript: 1 of 2 ok. To run it, add -a render=auto.",
    ]
    settings = {"DATA_DIR": "my data", "RAW_HTML_STORE": "s3://pages"}
    first, *_, last = closing_lines(stats, "closespider_timeout", 3, settings)
    assert first.startswith("Paused at CLOSESPIDER_TIMEOUT")
    assert last.endswith("top -s 'DATA_DIR=my data' -s RAW_HTML_STORE=s3://pages")


def test_the_notes_that_released_frontiers_hold_keep_their_values():
    assert {
        "reused unchecked",
        "empty until its scripts run",
        "followed but not recorded, as `record` and `dont_record` ask",
    } <= set(Note)


def test_retry_reopens_a_pass_only_if_something_failed(storage, frontier, db):
    frontier.execute("UPDATE job SET finished = 1")
    assert requeue_failed(frontier, db) == 0
    assert frontier.value("SELECT finished FROM job")
    add_row(frontier, "a/1", "failed", attempts=3)
    fill(storage, failed("a/1", "timeout"))
    assert requeue_failed(frontier, db) == 1
    assert frontier.row("SELECT state, attempts, finished FROM urls, job") == ("queued", 0, 0)
    assert db.value("SELECT outcome FROM visits") == "queued"


@pytest.mark.parametrize(("finished", "state"), [(0, "queued"), (1, "done")])
def test_a_mended_page_has_its_links_followed_only_by_an_open_pass(frontier, finished, state):
    frontier.execute("UPDATE job SET finished = ?", finished)
    add_row(frontier, "a/1", "failed")
    mark_mended(frontier, ["a/1"])
    assert frontier.row("SELECT state, outcome FROM urls") == (state, "ok")


def test_jobs_are_listed_with_their_seeds(storage, frontier):
    with stored_jobs(storage, None, expects_catalog=True) as (_, jobs):
        assert [(job.location, job.seeds) for job in jobs] == [("job", "a/list and 2 more")]


def test_a_project_with_only_the_add_on_is_not_given_a_catalog(storage):
    jobs = stored_jobs(storage, None, expects_catalog=False)
    with pytest.raises(StorageError, match="JOBDIR"), jobs:
        pass
    assert not storage.catalog_path.exists()


def test_a_pass_ends_by_failing_redirect_loops_and_dropping_unlinked_sub_pages(
    storage, frontier, db
):
    fill(storage, awesome("a/list", ["x/kept"]), sub_page("a/list", "more.md", ["x/dropped"]))
    add_row(frontier, "a/list")
    add_row(frontier, "a/1", "moved", moved_to="a/2")
    add_row(frontier, "a/2", "moved", moved_to="a/1")
    passes.finish_pass(frontier, Batch(db, 1, now=5))
    assert db.rows("SELECT target FROM current_links") == [("x/kept",)]
    assert job_stats(frontier, db).reasons["failed"] == [("redirect loop", 2)]
    assert db.value("SELECT finished_at FROM passes") == 5


def test_a_seed_problem_is_named_until_one_seed_is_read(frontier):
    add_row(frontier, "a/1", "gone", depth=0, reason="HTTP 404")
    assert passes.seed_problem(frontier) == "No seed could be read. a/1: gone (HTTP 404)"
    add_row(frontier, "a/2", depth=0)
    assert passes.seed_problem(frontier) is None


@pytest.mark.parametrize(("commits", "finished"), [(0, 0), (1, 1)])
def test_a_queue_that_is_ahead_of_its_catalog_starts_again(frontier, db, commits, finished):
    passes.note_commits(frontier, commits)
    passes.end_pass_if_restored(frontier, db, "catalog")
    assert frontier.value("SELECT finished FROM job") == finished

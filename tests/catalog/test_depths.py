"""A record has its least depth, however its answers fall into commits."""

from itertools import permutations

import pytest

from crawler.storage import Storage
from tests.catalog.filling import page, repo
from tests.catalog.passes import run_pass


def at_depth(result, depth):
    result.depth = result.content.record["depth"] = depth
    return result


@pytest.mark.parametrize("in_one_commit", [True, False])
@pytest.mark.parametrize(
    ("table", "answer"),
    [("repos", lambda n: repo(f"ann/oak-{n}")), ("pages", lambda n: page(f"http://a/{n}", "Oak"))],
    ids=["repos", "pages"],
)
def test_several_answers_leave_the_least_depth(
    tmp_path, database_url, table, answer, in_one_commit
):
    """A repository that is also asked for by its former names has an answer for each."""
    orders = list(permutations([1, 2, 3]))
    results = [at_depth(answer(n), depth) for n, order in enumerate(orders) for depth in order]
    with Storage(tmp_path, database_url).catalog() as db:
        run_pass(db, *([results] if in_one_commit else results))
        assert db.rows(f"SELECT depth FROM {table}") == [(1,)] * len(orders)

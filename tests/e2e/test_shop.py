import pytest

from tests.benchmarks.shop_soak import ADDON, read_feed, soak, start_project
from tests.standin.worlds.shop import Shop

pytestmark = pytest.mark.slow


def test_a_plain_spider_that_logs_in_gives_every_item_after_kills(tmp_path, cleanup):
    project = start_project(tmp_path, ADDON)
    cleanup.callback(project.close)
    with Shop(products=300, delay=0.02) as shop:
        assert soak(project, shop, kills=5, seed=1, feed="items.jsonl") == (5, 0)
    found = read_feed(tmp_path / "items.jsonl", shop)
    assert (found.found, found.damaged, shop.turned_away) == (300, 0, 0)

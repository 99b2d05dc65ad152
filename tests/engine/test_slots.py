from types import SimpleNamespace

from crawler.engine.commits import Delivery, Want
from crawler.engine.slots import Lanes


def test_ahead_of_a_long_commit_a_lane_asks_for_more_and_goes_no_deeper():
    politeness = SimpleNamespace(
        manners=SimpleNamespace(concurrency=2),
        host=lambda origin: SimpleNamespace(gap=0.05),
        wait=lambda origin: 0,
        has_given_up=lambda origin: False,
    )
    lanes = Lanes(politeness, origin_of=str, batch_size=lambda lane: 1, concurrency=32)
    lanes.receive(Delivery(lanes=["repos"]), {})
    assert lanes.wants(0) == {"repos": Want(10, max_depth=None)}
    assert lanes.wants(3) == {"repos": Want(70, max_depth=0)}

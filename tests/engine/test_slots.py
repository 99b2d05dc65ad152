from types import SimpleNamespace

from crawler.engine.committer import Delivery, Want
from crawler.engine.slots import Slots


def test_ahead_of_a_long_commit_a_slot_asks_for_more_and_goes_no_deeper():
    politeness = SimpleNamespace(
        host=lambda origin, slot: SimpleNamespace(
            delay=0.05, settings=SimpleNamespace(concurrency=2)
        ),
        wait=lambda origin, slot: 0,
        has_given_up=lambda origin: False,
    )
    codec = SimpleNamespace(origin_of=str, batch_size=lambda slot: 1)
    slots = Slots(politeness, codec, concurrency=32)
    slots.receive(Delivery(slots=["repos"]), {})
    assert slots.wants(0) == {"repos": Want(10, max_depth=None)}
    assert slots.wants(3) == {"repos": Want(70, max_depth=0)}

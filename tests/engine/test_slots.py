from types import SimpleNamespace

from crawler.engine.committer import Delivery, Want
from crawler.engine.slots import Slots


def test_a_slot_asks_for_the_rows_of_half_a_second():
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
    assert slots.wants() == {"repos": Want(10, max_depth=None)}

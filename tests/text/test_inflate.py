import gzip

import pytest

from crawler.errors import BrokenBody, LimitExceeded
from crawler.text.bodies import PART_BYTES, inflate

PACKED = gzip.compress(b"x" * 100, mtime=0)


def test_only_one_clean_stream_is_fit_to_store():
    assert inflate(PACKED, 100) == inflate(PACKED, 0) == (b"x" * 100, True)
    assert inflate(PACKED + b"\r\n", 100) == (b"x" * 100, False)
    assert inflate(PACKED * 2, 200) == (b"x" * 200, False)


@pytest.mark.parametrize("body", [PACKED[:-3], b"plain", PACKED[:-8] + bytes(8)])
def test_a_broken_body(body):
    with pytest.raises(BrokenBody):
        inflate(body, 1000)


@pytest.mark.parametrize(("body", "limit"), [(PACKED, 99), (PACKED * 2, 100), (PACKED * 2, 199)])
def test_the_limit(body, limit):
    with pytest.raises(LimitExceeded):
        inflate(body, limit)


@pytest.mark.parametrize("size", [0, PART_BYTES - 1, PART_BYTES, PART_BYTES + 1, 3 * PART_BYTES])
def test_a_body_of_any_number_of_parts(size):
    packed = gzip.compress(bytes(size))
    assert inflate(packed, size) == (bytes(size), True)
    assert inflate(packed + PACKED, 0) == (bytes(size) + b"x" * 100, False)
    with pytest.raises(BrokenBody, match="cut off"):
        inflate(packed[:-1], 0)

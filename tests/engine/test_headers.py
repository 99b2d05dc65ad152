import pytest
from scrapy.http import Response

from crawler.engine.failures import redirect_target, retry_after

NOON = "Thu, 01 Jan 2026 12:00:00 GMT"


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        ("120", 120),
        (" 1.5 ", 1.5),
        ("Thu, 01 Jan 2026 12:05:00 GMT", 300),
        ("Thursday, 01-Jan-26 12:05:00 GMT", 300),
        ("Thu, 01 Jan 2026 11:00:00 GMT", 0),
        *((value, None) for value in ("-5", "nan", "inf", "soon", "")),
    ],
)
def test_retry_after_goes_by_the_servers_clock(value, seconds):
    response = Response("http://a.example", headers={"Retry-After": value, "Date": NOON})
    assert retry_after(response) == seconds


@pytest.mark.parametrize(
    ("location", "target"),
    [
        (b"../b#part", "http://a.example/b"),
        (b"/caf\xc3\xa9", "http://a.example/caf%C3%A9"),
        (b"/caf\xe9", "http://a.example/caf%E9"),
        (b"//B.example", "http://b.example/"),
        (b"file:///x", None),
        (b"", None),
    ],
)
def test_redirect_target(location, target):
    response = Response("http://a.example/x/y", headers={"Location": location})
    assert redirect_target(response) == target

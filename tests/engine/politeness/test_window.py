from datetime import datetime

import pytest

from crawler.engine.politeness.window import CrawlWindow
from crawler.errors import BadUsage


def epoch(text):
    return text and datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("window", "now", "opens"),
    [
        ("22:00-06:00 Europe/Madrid", "2026-01-10T21:59:59+01", "2026-01-10T22:00+01"),
        ("22:00-06:00 Europe/Madrid", "2026-01-10T22:00+01", None),
        ("22:00-06:00 Europe/Madrid", "2026-01-11T05:59:59+01", None),
        ("22:00 - 6:00 europe/madrid", "2026-01-11T06:00+01", "2026-01-11T22:00+01"),
        ("01:00-02:00,12:00-13:00 20:00-24:00, UTC", "2026-01-10T13:00Z", "2026-01-10T20:00Z"),
        ("00:00-24:00 UTC", "2026-01-10T23:59:59Z", None),
        ("09:00-10:00", "2026-01-10T08:00", "2026-01-10T09:00"),
        # The clocks skip 02:00 to 03:00.
        ("02:30-04:00 Europe/Madrid", "2026-03-29T01:00+01", "2026-03-29T03:00+02"),
        ("02:15-02:45 Europe/Madrid", "2026-03-29T01:00+01", "2026-03-30T02:15+02"),
        # The clocks show 02:00 to 03:00 twice.
        ("02:15-02:45 Europe/Madrid", "2026-10-25T02:50+02", "2026-10-25T02:15+01"),
        ("04:00-05:00 Europe/Madrid", "2026-10-25T01:00+02", "2026-10-25T04:00+01"),
    ],
)
def test_opens_at(window, now, opens):
    assert CrawlWindow.parse(window).opens_at(epoch(now)) == epoch(opens)


@pytest.mark.parametrize(
    "text",
    [
        *("", "night", "UTC", "22:00", "22:00-24:01", "22:60-23:00", "10:00-10:00"),
        *("1:00-2:00,3:00", "1:00-2:00 Mars/Base", "1:00-2:00 Europe", "1:00-2:00 ../UTC"),
    ],
)
def test_malformed_windows(text):
    with pytest.raises(BadUsage, match="CRAWL_WINDOW"):
        CrawlWindow.parse(text)

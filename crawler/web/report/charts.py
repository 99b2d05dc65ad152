"""Lays out the report's two charts of a pass: its progress, and the pace of its busiest host."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from crawler.catalog.progress import Sample
from crawler.text.times import spoken_duration

FRAME = {"width": 540, "height": 210, "left": 52, "right": 524, "top": 10, "bottom": 186}
MOST_BANDS = 200
MOST_REASONS = 3
MOST_POINTS = 300
TIME_UNITS = ((2 * 86400, 86400, "d"), (2 * 3600, 3600, "h"), (120, 60, "min"), (0, 1, "s"))

Point = tuple[float, float]


class Series(NamedTuple):
    """One line of a chart. A point is seconds from the start, and a value."""

    label: str
    points: Sequence[Point]


class Band(NamedTuple):
    """A shaded stretch of time."""

    label: str
    start: float
    end: float


class Chart(NamedTuple):
    """Series and bands in the picture's coordinates, and each axis's labels by position."""

    series: list[Series]
    bands: list[Band]
    time_labels: dict[float, str]
    value_labels: dict[float, str]
    caption: str


def progress_chart(samples: Sequence[Sample], is_finished: bool) -> Chart | None:
    if len(samples) < 2:
        return None
    start = samples[0].at
    last = samples[-1]
    series = [
        Series("done", [(each.at - start, each.done) for each in samples]),
        Series("queued", [(each.at - start, each.queued) for each in samples]),
    ]
    state = "Finished" if is_finished else f"{last.done:,} done and {last.queued:,} queued"
    summary = f"{state} after {spoken_duration(last.at - start)}."
    return _chart(series, span=last.at - start, caption=summary)


def pace_chart(samples: Sequence[Sample]) -> Chart | None:
    if len(samples) < 2:
        return None
    start = samples[0].at
    latency = [(each.at - start, each.latency) for each in samples if each.latency is not None]
    delay = [(each.at - start, each.delay) for each in samples if each.delay is not None]
    series = [Series("response time", latency), Series("delay", delay)]
    pauses = _pauses(samples)
    longest = sorted(pauses, key=lambda band: band.start - band.end)[:MOST_BANDS]
    hosts = Counter(each.host for each in samples if each.host)
    busiest = "".join(f"Busiest host: {host}. " for host, _ in hosts.most_common(1))
    caption = busiest + _pause_caption(pauses)
    return _chart(series, span=samples[-1].at - start, caption=caption, bands=longest, unit="s")


def _pauses(samples: Sequence[Sample]) -> list[Band]:
    """Return a band for each pause, which lasts until the first sample without it."""
    start = samples[0].at
    runs = [(pause, next(run).at - start) for pause, run in groupby(samples, lambda s: s.pause)]
    ends = [at for _, at in runs[1:]] + [samples[-1].at - start]
    return [Band(pause, at, end) for (pause, at), end in zip(runs, ends, strict=True) if pause]


def _pause_caption(pauses: Sequence[Band]) -> str:
    if not pauses:
        return "No pauses."
    total = spoken_duration(sum(band.end - band.start for band in pauses))
    reasons = Counter(band.label for band in pauses).most_common(MOST_REASONS)
    return f"Paused for {total}: {'; '.join(reason for reason, _ in reasons)}."


def _chart(
    series: Sequence[Series],
    *,
    span: float,
    caption: str,
    bands: Sequence[Band] = (),
    unit: str = "",
) -> Chart:
    span = span or 1
    highest = max((value for each in series for _, value in each.points), default=0) or 1
    step = _round_step(highest) if unit else max(_round_step(highest), 1)
    ceiling = math.ceil(highest / step) * step

    def x(seconds: float) -> float:
        return round(FRAME["left"] + (FRAME["right"] - FRAME["left"]) * seconds / span, 1)

    def y(value: float) -> float:
        return round(FRAME["bottom"] - (FRAME["bottom"] - FRAME["top"]) * value / ceiling, 1)

    seconds, name = next((size, name) for least, size, name in TIME_UNITS if span >= least)
    times = _ticks(span / seconds, _round_step(span / seconds))
    return Chart(
        series=[
            Series(label, [(x(at), y(value)) for at, value in _thinned(points)])
            for label, points in series
        ],
        bands=[Band(band.label, x(band.start), x(band.end)) for band in bands],
        time_labels={x(time * seconds): f"{time:g} {name}" for time in times},
        value_labels={y(value): f"{value:,.10g} {unit}" for value in _ticks(ceiling, step)},
        caption=caption,
    )


def _round_step(extent: float) -> float:
    """Return the 1, 2 or 5 times a power of ten that cuts `extent` into at most five."""
    power = 10.0 ** math.floor(math.log10(extent / 5))
    return next(power * times for times in (1, 2, 5, 10, 20) if 5 * power * times >= extent)


def _ticks(extent: float, step: float) -> Iterator[float]:
    return (round(step * count, 9) for count in range(int(extent / step + 1e-9) + 1))


def _thinned(points: Sequence[Point]) -> list[Point]:
    """Keep the highest point of each stretch, so that no spike is lost, and both ends."""
    stride = math.ceil(len(points) / MOST_POINTS) or 1
    stretches = (points[start : start + stride] for start in range(0, len(points), stride))
    return [*points[:1], *(max(each, key=lambda p: p[1]) for each in stretches), *points[-1:]]

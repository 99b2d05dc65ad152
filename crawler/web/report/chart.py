"""A line chart over time, laid out for chart.html."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

WIDTH, HEIGHT = 540, 210
LEFT, RIGHT, TOP, BOTTOM = 52, 524, 10, 186
FRAME = {
    "width": WIDTH,
    "height": HEIGHT,
    "left": LEFT,
    "right": RIGHT,
    "top": TOP,
    "bottom": BOTTOM,
}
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


def chart(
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
        return round(LEFT + (RIGHT - LEFT) * seconds / span, 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / ceiling, 1)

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
    """The 1, 2 or 5 times a power of ten that cuts `extent` into at most five."""
    power = 10.0 ** math.floor(math.log10(extent / 5))
    return next(power * times for times in (1, 2, 5, 10, 20) if 5 * power * times >= extent)


def _ticks(extent: float, step: float) -> Iterator[float]:
    return (round(step * count, 9) for count in range(int(extent / step + 1e-9) + 1))


def _thinned(points: Sequence[Point]) -> list[Point]:
    """The highest of each stretch, so that no spike is lost, and both ends."""
    stride = math.ceil(len(points) / MOST_POINTS) or 1
    stretches = (points[start : start + stride] for start in range(0, len(points), stride))
    return [*points[:1], *(max(each, key=lambda p: p[1]) for each in stretches), *points[-1:]]

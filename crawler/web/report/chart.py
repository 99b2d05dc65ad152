"""A line chart over time, as SVG."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from crawler.web.report.markup import Markup, join, tag

WIDTH, HEIGHT = 540, 210
LEFT, RIGHT, TOP, BOTTOM = 52, 524, 10, 186
MOST_POINTS = 300
TIME_UNITS = ((2 * 86400, 86400, "d"), (2 * 3600, 3600, "h"), (120, 60, "min"), (0, 1, "s"))

Point = tuple[float, float]


class Line(NamedTuple):
    label: str
    style: str
    # Seconds from the start, and a value.
    points: Sequence[Point]


class Band(NamedTuple):
    label: str
    start: float
    end: float


def chart(lines: Sequence[Line], bands: Sequence[Band], span: float, unit: str = "") -> Markup:
    span = span or 1
    highest = max((value for line in lines for _, value in line.points), default=0) or 1
    step = _round_step(highest) if unit else max(_round_step(highest), 1)
    ceiling = math.ceil(highest / step) * step

    def x(seconds: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * seconds / span, 1)

    def y(value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * value / ceiling, 1)

    shapes = []
    for band in bands:
        size = {"width": round(max(x(band.end) - x(band.start), 1), 1), "height": BOTTOM - TOP}
        title = tag("title", band.label)
        shapes.append(tag("rect", title, class_="pause", x=x(band.start), y=TOP, **size))
    for value in _ticks(ceiling, step):
        shapes.append(tag("line", x1=LEFT, x2=RIGHT, y1=y(value), y2=y(value)))
        label = f"{value:,.10g} {unit}"
        shapes.append(tag("text", label, x=LEFT - 6, y=y(value) + 4, text_anchor="end"))
    seconds, name = next((size, name) for least, size, name in TIME_UNITS if span >= least)
    for value in _ticks(span / seconds, _round_step(span / seconds)):
        label = f"{value:g} {name}"
        shapes.append(tag("text", label, x=x(value * seconds), y=HEIGHT - 6, text_anchor="middle"))
    for line in lines:
        points = " ".join(f"{x(at)},{y(value)}" for at, value in _thinned(line.points))
        shapes.append(tag("polyline", class_=line.style, points=points))

    keys = [tag("span", line.label, class_=line.style) for line in lines]
    keys += [tag("span", "paused", class_="pause")] if bands else []
    described = " and ".join(line.label for line in lines) + " over time"
    box = f"0 0 {WIDTH} {HEIGHT}"
    return join(
        tag("p", *keys, class_="legend"),
        tag("svg", *shapes, viewBox=box, role="img", aria_label=described),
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

"""A project's stars over time, laid out for project.html."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from crawler.library.records import StarCount

LEFT, RIGHT, TOP, BOTTOM = 4, 296, 6, 78
# The height stands for at least this share of the stars, so that a slight gain looks slight.
LEAST_SHARE = 0.1


class StarChart(NamedTuple):
    """The line's points in the picture's coordinates."""

    points: list[tuple[float, float]]
    first: StarCount
    last: StarCount


def star_chart(history: Sequence[StarCount]) -> StarChart | None:
    """None until there are counts from two days."""
    if len(history) < 2:
        return None
    days = [date.fromisoformat(count.day).toordinal() for count in history]
    stars = [count.stars for count in history]
    xs = _scaled(days, LEFT, RIGHT, least_extent=1)
    ys = _scaled(stars, BOTTOM, TOP, least_extent=1 + LEAST_SHARE * max(stars))
    return StarChart(list(zip(xs, ys, strict=True)), first=history[0], last=history[-1])


def _scaled(values: Sequence[int], start: float, end: float, least_extent: float) -> list[float]:
    middle, extent = (min(values) + max(values)) / 2, max(max(values) - min(values), least_extent)
    return [round(start + (end - start) * (0.5 + (x - middle) / extent), 1) for x in values]

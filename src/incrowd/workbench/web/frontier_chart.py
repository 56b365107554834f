"""Where a sweep's points go in a chart whose marks are buttons."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

LEFT, RIGHT, TOP, BOTTOM = 60, 590, 20, 310  # Of the plot, as compare.html draws it.


class Mark(NamedTuple):
    x: float
    y: float
    series: int
    is_labelled: bool
    point: Mapping[str, Any]


class Chart(NamedTuple):
    marks: list[Mark]
    methods: list[str]
    x_ticks: list[tuple[float, float]]  # Each place, with its share.
    y_ticks: list[tuple[float, float]]


def chart_of(points: Sequence[Mapping[str, Any]]) -> Chart:
    losses, risks = (_ticks(max((each[name] for each in points), default=0)) for name in ("loss", "risk"))
    methods = sorted({each["method"] for each in points})

    def x(loss: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * loss / losses[-1], 1)

    def y(risk: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * max(risk, 0) / risks[-1], 1)

    marks: list[Mark] = []
    for each in points:
        left, top = x(each["loss"]), y(each["risk"])
        is_crowded = any(other.is_labelled and abs(other.x - left) < 50 and abs(other.y - top) < 15 for other in marks)
        marks.append(Mark(left, top, methods.index(each["method"]), each["efficient"] and not is_crowded, each))
    return Chart(marks, methods, [(x(each), each) for each in losses], [(y(each), each) for each in risks])


def _ticks(most: float) -> list[float]:
    """Round shares from 0 to at least the most."""
    most = max(most, 0.001)
    power = 10.0 ** math.floor(math.log10(most / 5))
    step = next(each * power for each in (1, 2, 5, 10) if most / (each * power) <= 6)
    return [number * step for number in range(math.ceil(most / step) + 1)]

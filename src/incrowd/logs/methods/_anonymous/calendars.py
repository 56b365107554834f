"""Move groups' times by whole hours, until each activity has its true hours and weekdays, and each day its workload.

A start plus some waits can fall at any time, even a closed one. Each group in turn takes the shifts that lower the sum
of (released - true)^2 / (true + 1) over those tables, at a price for how far a wait changes. A further table holds the
lengths of each edge's waits, so that what one wait gains another gives back. Short waits never change.

No time is drawn to an hour or a day that fewer than k people have.
"""

import math
from typing import NamedTuple

import numpy as np

from incrowd.compiled.jit import kernel, subroutine
from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.calibration import head_counts
from incrowd.logs.traces import Traces

HOUR, DAY = 3600, 86_400

_SMOOTHING = 1  # Small, so that a closed hour weighs heavily.
_SWEEPS = 4
_REACH = 84 * HOUR  # Half a week either way finds every hour of every weekday.
_SHIFT, _MOST_ALONG = 8 * HOUR, 16  # A shorter wait cannot skip a night, so the time before it must leave room.
_PRICE = 1.0  # Of doubling a wait.
_START_PRICE = 0.1 / DAY**2
_BINS_IN_A_DOUBLING, _BINS = 5, 80  # From an hour to some years.
_MOST_DAYS = 40_000


class Stamps(NamedTuple):
    """Real times on the local clock."""

    seconds: Integers
    kinds: Integers  # An activity's starts, or its completions.
    people: Integers  # Negative where unknown.


class _Plan(NamedTuple):
    bounds: Integers
    kinds: Integers
    edges: Integers
    waits: Integers  # Since the time before. A group's first is its start.
    sizes: Integers
    stride: int


class _Tables(NamedTuple):
    """Side by side: kinds by hour, kinds by weekday, days, and edges by the length of the wait."""

    weekdays: int  # Where each table begins.
    days: int
    lengths: int
    first_day: int
    excess: Floats  # Released less true.
    weights: Floats


def on_the_calendar(
    kinds: Traces, edges: Integers, waits: Integers, sizes: Integers, real: Stamps, k: int, stride: int
) -> Integers:
    """New `waits` for groups with these `kinds` of times and these `sizes`. They change by multiples of `stride`."""
    count, days = int(max(kinds.letters.max(), real.kinds.max())) + 1, real.seconds // DAY
    first_day = max(int(days.min()), int(np.median(days)) - _MOST_DAYS // 2) - 1
    span = min(int(days.max()) - first_day, _MOST_DAYS) + 2
    released = np.bincount(kinds.letters, sizes[kinds.owners], count)
    scale = released / np.maximum(np.bincount(real.kinds, minlength=count), 1)
    true = [
        _counts(real.kinds * 24 + real.seconds // HOUR % 24, real.people, k, count, 24) * scale.repeat(24),
        _counts(real.kinds * 7 + days % 7, real.people, k, count, 7) * scale.repeat(7),
        _counts((days - first_day).clip(0, span - 1), real.people, k, 1, span) * released.sum() / len(days),
        np.zeros((edges.max() + 1) * _BINS),
    ]
    starts, wanted = np.cumsum([len(each) for each in true]).tolist(), np.concatenate(true)
    tables = _Tables(starts[0], starts[1], starts[2], first_day, np.zeros(len(wanted)), np.empty(len(wanted)))
    plan, moved = _Plan(kinds.bounds, kinds.letters, edges, waits, sizes, stride), waits.copy()
    _count_all(plan, tables, moved)
    wanted[tables.lengths :] = tables.excess[tables.lengths :]
    tables.excess[:] -= wanted
    tables.weights[:] = 1 / (wanted + _SMOOTHING)
    for _ in range(_SWEEPS):
        _sweep(plan, tables, moved)
    return moved


def _counts(cells: Integers, people: Integers, k: int, rows: int, width: int) -> Floats:
    """The cells of a row that fewer than k people have share their mean. So no group is drawn to one person's time."""
    counts = np.bincount(cells, minlength=rows * width).reshape(rows, width)
    is_rare = head_counts(cells, people, rows * width).reshape(rows, width) < k
    shared = (counts * is_rare).sum(axis=1) / np.maximum(is_rare.sum(axis=1), 1)
    return np.where(is_rare, shared[:, None], counts).ravel()


@kernel
def _count_all(plan: _Plan, tables: _Tables, moved: Integers) -> None:
    for group in range(len(plan.sizes)):
        _count(plan, tables, moved, group, plan.sizes[group])


@kernel
def _sweep(plan: _Plan, tables: _Tables, moved: Integers) -> None:
    for group in range(len(plan.sizes)):
        size, first, last = plan.sizes[group], plan.bounds[group], plan.bounds[group + 1]
        _count(plan, tables, moved, group, -size)
        before = 0
        for place in range(first, last):
            if place == first or plan.waits[place] >= HOUR:
                stop = place + 1
                while stop < min(last, place + _MOST_ALONG) and plan.waits[stop] < _SHIFT:
                    stop += 1
                moved[place] = _best_wait(plan, tables, moved, place, stop, before, size, place == first)
            before += moved[place]
        _count(plan, tables, moved, group, size)


@subroutine
def _best_wait(
    plan: _Plan, tables: _Tables, moved: Integers, place: int, stop: int, before: int, size: int, is_first: bool
) -> int:
    """For the time at `place`, which takes along those up to `stop`."""
    planned: int = plan.waits[place]
    best = planned
    most, least = (_REACH if is_first else min(_REACH, 3 * planned)) // plan.stride, np.inf
    for turn in range(2 * most + 1):
        wait = planned + plan.stride * (turn // 2 + 1 if turn % 2 else -(turn // 2))
        if is_first:
            cost = _START_PRICE * (wait - planned) ** 2
        elif wait < HOUR:
            continue
        else:
            cost = _PRICE * (wait / planned - 1) ** 2 + _rise(tables, _length_cell(plan, tables, place, wait), size)
        moment = before + wait
        for each in range(place, stop):
            moment += moved[each] if each > place else 0
            hour, weekday, day = _cells(tables, plan.kinds[each], moment)
            cost += _rise(tables, hour, size) + _rise(tables, weekday, size) + _rise(tables, day, size * (stop - place))
        if cost < least:
            best, least = wait, cost
    return best


@subroutine
def _rise(tables: _Tables, cell: int, size: int) -> float:
    """In the sum of squares, for each of `size` more."""
    rise: float = tables.weights[cell] * (2 * tables.excess[cell] + size)
    return rise


@subroutine
def _count(plan: _Plan, tables: _Tables, moved: Integers, group: int, size: int) -> None:
    moment = 0
    for place in range(plan.bounds[group], plan.bounds[group + 1]):
        moment += moved[place]
        for cell in _cells(tables, plan.kinds[place], moment):
            tables.excess[cell] += size
        if place > plan.bounds[group] and moved[place] >= HOUR:
            tables.excess[_length_cell(plan, tables, place, moved[place])] += size


@subroutine
def _cells(tables: _Tables, kind: int, moment: int) -> tuple[int, int, int]:
    day = moment // DAY
    in_span = min(max(tables.days + day - tables.first_day, tables.days), tables.lengths - 1)
    return 24 * kind + moment // HOUR % 24, tables.weekdays + 7 * kind + day % 7, in_span


@subroutine
def _length_cell(plan: _Plan, tables: _Tables, place: int, wait: int) -> int:
    doublings = math.log2(wait / HOUR)
    cell: int = tables.lengths + _BINS * plan.edges[place] + min(int(_BINS_IN_A_DOUBLING * doublings), _BINS - 1)
    return cell

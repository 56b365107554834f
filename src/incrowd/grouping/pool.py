"""The records that have no group yet, and the steps that the fixed-size methods are made of."""

from typing import NamedTuple

import numpy as np

from incrowd.compiled.jit import subroutine
from incrowd.compiled.vectors import squared_distance
from incrowd.core.arrays import Floats, Integers

# Rows of `Pool.probes`.
TOTAL, CENTROID, GROWING, MIDPOINT = range(4)

_ROUNDING = 1e-9


class Pool(NamedTuple):
    """Free records fill the first `free[0]` places, so that a scan reads memory in order."""

    points: Floats
    records: Integers
    free: Integers
    probes: Floats
    distances: Floats
    nearest: Integers
    reach: Floats  # For each place, an upper bound on its squared distance to any free record.
    radii: Floats  # For each place, its distance to the centroid when last measured, less the drift until then.
    drift: Floats  # One number: how far the centroid has moved, step by step.


def new_pool(capacity: int, width: int) -> Pool:
    return Pool(
        points=np.empty((capacity, width)),
        records=np.empty(capacity, np.int64),
        free=np.zeros(1, np.int64),
        probes=np.zeros((4, width)),
        distances=np.empty(capacity),
        nearest=np.empty(capacity, np.int64),
        reach=np.empty(capacity),
        radii=np.empty(capacity),
        drift=np.zeros(1),
    )


@subroutine
def copy_row(source: Floats, source_row: int, target: Floats, target_row: int) -> None:
    for column in range(source.shape[1]):
        target[target_row, column] = source[source_row, column]


@subroutine
def fill(pool: Pool, points: Floats, records: Integers) -> None:
    pool.free[0], pool.drift[0] = len(records), 0.0
    for column in range(points.shape[1]):
        pool.probes[TOTAL, column] = pool.probes[CENTROID, column] = 0.0
    for place in range(len(records)):
        pool.records[place] = records[place]
        pool.reach[place] = pool.radii[place] = np.inf
        for column in range(points.shape[1]):
            pool.points[place, column] = points[records[place], column]
            pool.probes[TOTAL, column] += points[records[place], column]


@subroutine
def take(pool: Pool, place: int) -> int:
    """Remove the record at a place and return it. The last free record moves into that place."""
    record: int = pool.records[place]
    pool.free[0] -= 1
    last = pool.free[0]
    for column in range(pool.points.shape[1]):
        pool.probes[TOTAL, column] -= pool.points[place, column]
        pool.points[place, column] = pool.points[last, column]
    pool.records[place] = pool.records[last]
    pool.reach[place], pool.radii[place] = pool.reach[last], pool.radii[last]
    return record


@subroutine
def farthest_from(pool: Pool, targets: Floats, target: int) -> int:
    farthest, largest = 0, -1.0
    for place in range(pool.free[0]):
        distance = squared_distance(pool.points, place, targets, target)
        if distance > largest:
            farthest, largest = place, distance
    return farthest


@subroutine
def nearest_to(candidates: Floats, count: int, targets: Floats, target: int) -> int:
    nearest, smallest = 0, np.inf
    for place in range(count):
        distance = squared_distance(candidates, place, targets, target)
        if distance < smallest:
            nearest, smallest = place, distance
    return nearest


@subroutine
def farthest_from_centroid(pool: Pool) -> int:
    """Exact. The centroid moves little, so an old radius and the drift since then rule most records out."""
    step = 0.0
    for column in range(pool.points.shape[1]):
        centre = pool.probes[TOTAL, column] / pool.free[0]
        step += (centre - pool.probes[CENTROID, column]) ** 2
        pool.probes[CENTROID, column] = centre
    pool.drift[0] += np.sqrt(step)
    drift, farthest, largest, needed = pool.drift[0], 0, -1.0, -np.inf
    for place in range(pool.free[0]):
        if pool.radii[place] >= needed:
            distance = squared_distance(pool.points, place, pool.probes, CENTROID)
            pool.radii[place] = np.sqrt(distance) - drift
            if distance > largest:
                farthest, largest = place, distance
                needed = np.sqrt(distance) * (1 - _ROUNDING) - drift * (1 + _ROUNDING)
    return farthest


@subroutine
def most_distant_pair(pool: Pool) -> tuple[int, int]:
    """Exact, but scans only from records whose bounds allow a longer pair than the longest seen.

    The end that is farther from the centroid comes first.
    """
    one = farthest_from_centroid(pool)
    radius = np.sqrt(squared_distance(pool.points, one, pool.probes, CENTROID))
    other = farthest_from(pool, pool.points, one)
    one = farthest_from(pool, pool.points, other)
    longest = squared_distance(pool.points, one, pool.points, other)
    for column in range(pool.points.shape[1]):
        pool.probes[MIDPOINT, column] = (pool.points[one, column] + pool.points[other, column]) / 2
    for place in range(pool.free[0]):
        # A longer pair has an end outside the ball that this pair spans.
        if pool.reach[place] <= longest or 4 * squared_distance(pool.points, place, pool.probes, MIDPOINT) <= longest:
            continue
        if (radius + np.sqrt(squared_distance(pool.points, place, pool.probes, CENTROID))) ** 2 <= longest:
            continue
        partner = farthest_from(pool, pool.points, place)
        pool.reach[place] = squared_distance(pool.points, place, pool.points, partner)
        if pool.reach[place] > longest:
            one, other, longest = place, partner, pool.reach[place]
    one_out = squared_distance(pool.points, one, pool.probes, CENTROID)
    if one_out < squared_distance(pool.points, other, pool.probes, CENTROID):
        one, other = other, one
    if one == other:  # All free records are equal.
        other = (one + 1) % pool.free[0]
    return one, other


@subroutine
def take_most_distant_pair(pool: Pool) -> tuple[int, int]:
    one, other = most_distant_pair(pool)
    one_record, other_record = pool.records[one], pool.records[other]
    take(pool, max(one, other))
    take(pool, min(one, other))
    return one_record, other_record


@subroutine
def grow(pool: Pool, points: Floats, seed: int, k: int, labels: Integers, label: int) -> None:
    """Give a seed that has left the pool k - 1 companions, each the nearest to the group's running centroid."""
    labels[seed] = label
    copy_row(points, seed, pool.probes, GROWING)
    for size in range(2, k + 1):
        record = take(pool, nearest_to(pool.points, pool.free[0], pool.probes, GROWING))
        labels[record] = label
        for column in range(points.shape[1]):
            pool.probes[GROWING, column] += (points[record, column] - pool.probes[GROWING, column]) / size


@subroutine
def gather(pool: Pool, points: Floats, seed: int, k: int, labels: Integers, label: int) -> int:
    """Give a seed that has left the pool its k - 1 nearest records, and find the place farthest from it."""
    labels[seed] = label
    found, worst, farthest, largest = 0, np.inf, 0, -1.0
    for place in range(pool.free[0]):
        distance = squared_distance(pool.points, place, points, seed)
        if distance >= largest:  # The last of equals, which is not among the nearest while any other is left.
            farthest, largest = place, distance
        if distance < worst:
            found = min(found + 1, k - 1)
            worst = list_near(pool, place, distance, found, k)
    return take_listed(pool, k, labels, label, farthest)


@subroutine
def list_near(pool: Pool, place: int, distance: float, listed: int, k: int) -> float:
    """Sort a place into a list that then has `listed`, and return the distance that the next must beat."""
    rank = listed - 1
    while rank > 0 and pool.distances[rank - 1] > distance:
        pool.distances[rank], pool.nearest[rank] = pool.distances[rank - 1], pool.nearest[rank - 1]
        rank -= 1
    pool.distances[rank], pool.nearest[rank] = distance, place
    return float(pool.distances[listed - 1]) if listed == k - 1 else np.inf


@subroutine
def take_listed(pool: Pool, k: int, labels: Integers, label: int, farthest: int) -> int:
    """Take the k - 1 listed places, and return where the record at `farthest` is then."""
    for rank in range(k - 1):
        place = pool.nearest[rank]
        labels[take(pool, place)] = label
        if farthest == pool.free[0]:
            farthest = place
        for later in range(rank + 1, k - 1):
            if pool.nearest[later] == pool.free[0]:
                pool.nearest[later] = place
    return farthest

"""The fixed-size methods: centroid (C) and diameter (D). Their time is quadratic and their memory linear."""

from collections.abc import Callable

import numpy as np

from incrowd.compiled.jit import kernel, subroutine
from incrowd.compiled.threads import tick, watched
from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.cloud import Cloud
from incrowd.grouping.partition import by_group, renumbered
from incrowd.grouping.pool import (
    Pool,
    farthest_from_centroid,
    fill,
    grow,
    most_distant_pair,
    nearest_to,
    new_pool,
    take,
    take_most_distant_pair,
)

# Splits each stretch of an order of the records. A stretch numbers its groups from its own start.
Splitter = Callable[[Pool, Floats, Integers, Integers, int, Integers, Integers], None]


def centroid(cloud: Cloud, k: int) -> Integers:
    return split_groups(cloud.points, np.zeros(len(cloud.points), np.int64), k, by_centroid)


def diameter(cloud: Cloud, k: int) -> Integers:
    return split_groups(cloud.points, np.zeros(len(cloud.points), np.int64), k, by_diameter)


def split_groups(points: Floats, labels: Integers, k: int, splitter: Splitter) -> Integers:
    """Split every group of 2k records or more."""
    order, bounds = by_group(labels)
    pool = new_pool(int(np.diff(bounds).max()), points.shape[1])
    split = np.empty_like(labels)
    watched("Forming groups", len(points), lambda meter: splitter(pool, points, order, bounds, k, split, meter))
    return renumbered(split)


@subroutine
def _place_leftovers(pool: Pool, points: Floats, records: Integers, k: int, labels: Integers, first: int) -> None:
    """Each record still free joins the group with the nearest centroid."""
    groups = len(records) // k
    centres = pool.points  # The pool's copies of the points are no longer needed.
    for group in range(groups):
        for column in range(points.shape[1]):
            centres[group, column] = 0.0
    for place in range(pool.free[0]):
        labels[pool.records[place]] = -1
    for record in records:
        if labels[record] >= 0:
            for column in range(points.shape[1]):
                centres[labels[record] - first, column] += points[record, column] / k
    for place in range(pool.free[0]):
        labels[pool.records[place]] = first + nearest_to(centres, groups, points, pool.records[place])


@kernel
def by_centroid(
    pool: Pool, points: Floats, order: Integers, bounds: Integers, k: int, labels: Integers, meter: Integers
) -> None:
    for stretch in range(len(bounds) - 1):
        records, label = order[bounds[stretch] : bounds[stretch + 1]], bounds[stretch]
        fill(pool, points, records)
        while pool.free[0] >= k:
            grow(pool, points, take(pool, farthest_from_centroid(pool)), k, labels, label)
            label += 1
            if not tick(meter, k):
                return
        _place_leftovers(pool, points, records, k, labels, bounds[stretch])


@kernel
def by_diameter(
    pool: Pool, points: Floats, order: Integers, bounds: Integers, k: int, labels: Integers, meter: Integers
) -> None:
    for stretch in range(len(bounds) - 1):
        records, label = order[bounds[stretch] : bounds[stretch + 1]], bounds[stretch]
        fill(pool, points, records)
        while pool.free[0] >= 2 * k:
            one, other = take_most_distant_pair(pool)
            grow(pool, points, one, k, labels, label)
            grow(pool, points, other, k, labels, label + 1)
            label += 2
            if not tick(meter, 2 * k):
                return
        if pool.free[0] >= k:
            grow(pool, points, take(pool, most_distant_pair(pool)[0]), k, labels, label)
        _place_leftovers(pool, points, records, k, labels, bounds[stretch])

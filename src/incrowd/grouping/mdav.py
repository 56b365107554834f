"""MDAV. Its time is quadratic and its memory linear.

A scan on a coarse grid rules out nearly all records, with a margin for its rounding. The others are measured in full
and in order, so the groups are exactly those of a plain scan.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from incrowd.compiled.bits import lowest_bit
from incrowd.compiled.jit import kernel, subroutine
from incrowd.compiled.shells import BEYOND, TILE, Grid, Pairs, at_least, at_most, on_grid, outside_shell
from incrowd.compiled.threads import tick, watched
from incrowd.compiled.vectors import squared_distance
from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.cloud import Cloud
from incrowd.grouping.pool import CENTROID, TOTAL, Pool, list_near, new_pool, take, take_listed

_FIRST_GROUPS = 64  # Even, as groups come in twos.


class _Centre(NamedTuple):
    """Two views of one point of the grid."""

    pairs: Pairs
    coordinates: NDArray[np.int16]


def mdav(cloud: Cloud, k: int) -> Integers:
    points, width, last = cloud.points, max(cloud.columns, 1), len(cloud.points) // k - 1
    pool, labels = new_pool(*points.shape), np.full(len(points), last)
    pool.points[:], pool.records[:], pool.free[0] = points, np.arange(len(points)), len(points)
    pool.probes[TOTAL] = points.sum(axis=0)
    centre = _Centre(pairs := np.zeros((width + 1) // 2, np.int32), pairs.view(np.int16))

    def group_all(meter: Integers) -> None:
        first = 0
        while first < last:  # Outliers go first, and each new grid is finer without them.
            grid, stop = on_grid(pool.points[: pool.free[0], :width]), min(2 * first + _FIRST_GROUPS, last)
            if not _group(pool, grid, centre, points, k, labels, first, stop, meter):
                return
            first = stop

    watched("Forming groups", len(points), group_all)
    return labels


@kernel
def _group(
    pool: Pool,
    grid: Grid,
    centre: _Centre,
    points: Floats,
    k: int,
    labels: Integers,
    first: int,
    stop: int,
    meter: Integers,
) -> bool:
    farthest = 0
    for label in range(first, stop):
        place, last = farthest if label % 2 else _farthest_from_centroid(pool, grid, centre), pool.free[0] - 1
        for pair in range(len(centre.pairs)):
            centre.pairs[pair] = grid.tiles[place // TILE, pair, place % TILE]
        seed = take(pool, place)
        _move(grid, last, place)
        labels[seed] = label
        farthest = take_listed(pool, k, labels, label, _scan(pool, grid, centre, points, seed, k))
        for rank in range(k - 1):
            _move(grid, last - 1 - rank, pool.nearest[rank])
        if not tick(meter, k):
            return False
    return True


@subroutine
def _move(grid: Grid, source: int, place: int) -> None:
    """Do in the tiles what `take` does in the pool."""
    for pair in range(grid.tiles.shape[1]):
        grid.tiles[place // TILE, pair, place % TILE] = grid.tiles[source // TILE, pair, source % TILE]


@subroutine
def _farthest_from_centroid(pool: Pool, grid: Grid, centre: _Centre) -> int:
    free = pool.free[0]
    for column in range(pool.points.shape[1]):
        pool.probes[CENTROID, column] = pool.probes[TOTAL, column] / free
    for column in range(len(centre.coordinates)):
        centre.coordinates[column] = np.rint(pool.probes[CENTROID, column] / grid.step)
    farthest, largest, outer = 0, -1.0, 0
    for tile in range((free + TILE - 1) // TILE):
        lanes = outside_shell(grid.tiles, tile, centre.pairs, -1, outer)
        while lanes and tile * TILE + lowest_bit(lanes) < free:
            place = tile * TILE + lowest_bit(lanes)
            lanes &= lanes - 1
            distance = squared_distance(pool.points, place, pool.probes, CENTROID)
            if distance > largest:
                farthest, largest, outer = place, distance, at_least(grid, distance)
    return farthest


@subroutine
def _scan(pool: Pool, grid: Grid, centre: _Centre, points: Floats, seed: int, k: int) -> int:
    """List the k - 1 places that are nearest to the seed, and return the farthest."""
    found, worst, farthest, largest, free = 0, np.inf, 0, 0.0, pool.free[0]
    inner, outer = BEYOND, 0
    for tile in range((free + TILE - 1) // TILE):
        lanes = outside_shell(grid.tiles, tile, centre.pairs, inner, outer)
        if not lanes:
            continue
        while lanes and tile * TILE + lowest_bit(lanes) < free:
            place = tile * TILE + lowest_bit(lanes)
            lanes &= lanes - 1
            distance = squared_distance(pool.points, place, points, seed)
            if distance >= largest:  # The last of equals, which is not among the nearest while any other is left.
                farthest, largest = place, distance
            if distance < worst:
                found = min(found + 1, k - 1)
                worst = list_near(pool, place, distance, found, k)
        inner, outer = at_most(grid, worst), at_least(grid, largest)
    return farthest

"""The first groups: each grows from an outlying record, by the free record that is nearest to its centre.

In ten dimensions, most records have a near neighbour across the border of their block. So a large table is cut into
blocks several times over, and a group looks in all the blocks of its newest member.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from incrowd.compiled.jit import kernel, subroutine
from incrowd.compiled.threads import in_parallel, new_meter
from incrowd.compiled.tiles import INDEX_MASK, NO_KEY, TILE, Keys, Singles, lower_keys, new_keys, singles, tiled
from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.fixed_size import by_centroid
from incrowd.grouping.partition import by_group, renumbered, squared_errors, stable_order
from incrowd.grouping.pool import new_pool
from incrowd.grouping.search.blocks import cut_into_blocks

_BLOCK = 1100
_OVERLAPPING_BLOCK = 2048
_OUTLIERS = 6144
_GROUPS_PER_BLOCK = 4
_REGION = 1 << 17  # A larger table is split first, which bounds the memory for its copies and shares out the cores.


class _Blocks(NamedTuple):
    """The blocks of all cuts. Each begins with a new tile, and its free records fill its first places."""

    tiles: Singles  # Points at infinity stand in the other places.
    records: Integers  # For each place.
    starts: Integers  # For each block, its first place.
    ends: Integers  # Likewise, the place after its last free record.
    homes: Integers  # For each record and cut, the block, or -1 for none.
    places: Integers  # Likewise, the place.


def first_groups(points: Floats, k: int, cuts: int, generator: np.random.Generator) -> Integers:
    """Each has k to 2k - 1 records."""
    if cuts == 1 or _GROUPS_PER_BLOCK * k > _OVERLAPPING_BLOCK:
        return _inside_blocks(points, k, generator)
    count = -(-len(points) // _REGION)
    if count == 1:
        return _across_blocks(points, k, cuts, generator)
    order, bounds = by_group(cut_into_blocks(points, count, generator, unit=k))
    labels, children = np.empty(len(points), np.int64), generator.spawn(count)

    def group_region(region: int) -> None:
        records = order[bounds[region] : bounds[region + 1]]
        labels[records] = bounds[region] + _across_blocks(points.take(records, axis=0), k, cuts, children[region])

    in_parallel(group_region, range(count))
    return renumbered(labels)


def _inside_blocks(points: Floats, k: int, generator: np.random.Generator) -> Integers:
    """The centroid method inside small blocks."""
    count = -(-len(points) // max(_BLOCK, _GROUPS_PER_BLOCK * k))
    order, bounds = by_group(cut_into_blocks(points, count, generator, unit=k))
    labels = np.empty(len(points), np.int64)

    def group_block(block: int) -> None:
        pool = new_pool(bounds[block + 1] - bounds[block], points.shape[1])
        by_centroid(pool, points, order, bounds[block : block + 2], k, labels, new_meter())

    in_parallel(group_block, range(count))
    return renumbered(labels)


def _across_blocks(points: Floats, k: int, cuts: int, generator: np.random.Generator) -> Integers:
    count, rows = -(-len(points) // _OVERLAPPING_BLOCK), singles(points, 0)
    homes = in_parallel(partial(cut_into_blocks, rows, count), generator.spawn(cuts))
    seeds = stable_order(-np.sum([squared_errors(points, each) for each in homes], axis=0))
    # Outliers lie on all sides, where no compact block would hold them together. So they share one more.
    outlying = np.full(len(points), -1)
    outlying[seeds[:_OUTLIERS]] = count * cuts
    blocks = _laid_out(rows, np.column_stack([*(each + count * cut for cut, each in enumerate(homes)), outlying]))
    labels, centre, keys = np.full(len(points), -1), np.empty_like(rows[:1]), new_keys(1)
    _grow_groups(rows, blocks, seeds, k, labels, centre, keys)
    # A group falls short where its blocks run out of free records.
    left = np.flatnonzero((labels < 0) | (np.bincount(labels + 1)[labels + 1] < k))
    labels[left] = len(points) + _inside_blocks(points[left], k, generator)
    return renumbered(labels)


def _laid_out(rows: Singles, homes: Integers) -> _Blocks:
    order, bounds = by_group(homes.ravel() + 1)
    order, bounds = order[bounds[1] :], bounds[1:] - bounds[1]
    sizes = np.diff(bounds)
    starts = TILE * np.append(0, np.cumsum(-(-sizes // TILE)))
    taken = np.arange(len(order)) + np.repeat(starts[:-1] - bounds[:-1], sizes)
    places, records = np.empty(homes.size, np.int64), np.full(starts[-1], len(rows))
    places[order], records[taken] = taken, order // homes.shape[1]
    filled = np.vstack([rows, np.full_like(rows[:1], np.inf)]).take(records, axis=0)
    return _Blocks(tiled(filled), records, starts, starts[:-1] + sizes, homes, places.reshape(homes.shape))


@kernel
def _grow_groups(
    rows: Singles, blocks: _Blocks, seeds: Integers, k: int, labels: Integers, centre: Singles, keys: Keys
) -> None:
    """A group bears the number of its first record. At least k records stay free."""
    free = len(seeds)
    for seed in seeds:
        if labels[seed] >= 0 or free < 2 * k:
            continue
        record, size = seed, 0
        for column in range(rows.shape[1]):
            centre[0, column] = 0.0
        while record >= 0:
            labels[record], size, free = seed, size + 1, free - 1
            _remove(blocks, record)
            for column in range(rows.shape[1]):
                centre[0, column] += (rows[record, column] - centre[0, column]) / size
            record = _nearest_free(blocks, record, centre, keys) if size < k else -1


@subroutine
def _remove(blocks: _Blocks, record: int) -> None:
    """In each of its blocks, the last free record takes its place."""
    for cut in range(blocks.homes.shape[1]):
        block, place = blocks.homes[record, cut], blocks.places[record, cut]
        if block < 0:
            continue
        last = blocks.ends[block] - 1
        blocks.ends[block], blocks.records[place], blocks.places[blocks.records[last], cut] = (
            last,
            blocks.records[last],
            place,
        )
        for column in range(blocks.tiles.shape[1]):
            blocks.tiles[place // TILE, column, place % TILE] = blocks.tiles[last // TILE, column, last % TILE]
            blocks.tiles[last // TILE, column, last % TILE] = np.inf


@subroutine
def _nearest_free(blocks: _Blocks, member: int, centre: Singles, keys: Keys) -> int:
    """The free record in a member's blocks that is nearest to the centre, or -1 if they have none."""
    nearest, lowest = -1, NO_KEY
    for cut in range(blocks.homes.shape[1]):
        block = blocks.homes[member, cut]
        if block < 0:
            continue
        start, end = blocks.starts[block], blocks.ends[block]
        for lane in range(TILE):
            keys[0, lane] = NO_KEY
        tiles = blocks.tiles[start // TILE : (end + TILE - 1) // TILE]
        for tile in range(len(tiles)):
            lower_keys(centre, 0, tiles, tile, keys)
        key = keys[0, 0]
        for lane in range(TILE):
            key = min(key, keys[0, lane])
        if key < lowest and start + (key & INDEX_MASK) < end:
            nearest, lowest = blocks.records[start + (key & INDEX_MASK)], key
    return nearest

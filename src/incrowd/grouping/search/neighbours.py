"""Approximate neighbour lists inside one block, found without a branch.

The candidates are dealt at random into buckets, and the nearest of each bucket is kept. That always finds
the nearest record and seldom misses the next few, and each round's new deal makes up for the misses.
"""

from typing import NamedTuple

import numpy as np

from incrowd.compiled.jit import kernel
from incrowd.compiled.tiles import INDEX_MASK, Keys, Singles, lower_keys, new_keys, singles, tiled
from incrowd.core.arrays import Floats, Integers

_BATCH = 64
_CANDIDATES_PER_GROUP = 6  # For a large k a sample will do: the lists only have to name nearby groups.


class Neighbours(NamedTuple):
    records: Integers  # For each record, its neighbours from near to far.
    scales: Floats  # For each record, its mean squared distance to about the 2k nearest.


def find_neighbours(points: Floats, k: int, listed: int, generator: np.random.Generator) -> Neighbours:
    count = len(points)
    per_group = min(k, _CANDIDATES_PER_GROUP)
    candidates = generator.permutation(count)[: min(count * per_group // k, INDEX_MASK + 1)]
    rows = singles(points, candidates[0])
    keys = new_keys(count)
    _nearest_of_each_bucket(rows, tiled(rows[candidates]), keys)
    keys.sort(axis=1)
    keys = keys[:, 1 : len(candidates)]
    scales = (keys[:, : 2 * per_group] & ~INDEX_MASK).view(np.float32).mean(axis=1, dtype=np.float64)
    return Neighbours(candidates[keys[:, :listed] & INDEX_MASK], scales)


@kernel
def _nearest_of_each_bucket(rows: Singles, tiles: Singles, keys: Keys) -> None:
    """A bucket is one place in every tile. Rows go in batches whose keys stay in the nearest cache."""
    for start in range(0, len(rows), _BATCH):
        for tile in range(len(tiles)):
            for row in range(start, min(start + _BATCH, len(rows))):
                lower_keys(rows, row, tiles, tile, keys)

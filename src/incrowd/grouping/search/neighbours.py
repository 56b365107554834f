"""Approximate neighbour lists inside one block, found without a branch.

The candidates are dealt at random into buckets, and the nearest of each bucket is kept. That always finds
the nearest record and seldom misses the next few, and each round's new deal makes up for the misses.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from incrowd.arrays import Floats, Integers
from incrowd.compiled.jit import kernel

_BUCKETS = 64
_INDEX_BITS = 13  # A sort key is a float32 distance whose lowest bits are replaced by the candidate's number.
_INDEX_MASK = (1 << _INDEX_BITS) - 1
_CANDIDATES_PER_GROUP = 6  # For a large k a sample will do: the lists only have to name nearby groups.


class Neighbours(NamedTuple):
    records: Integers  # For each record, its neighbours from near to far.
    scales: Floats  # For each record, its mean squared distance to about the 2k nearest.


def find_neighbours(points: Floats, k: int, listed: int, generator: np.random.Generator) -> Neighbours:
    count = len(points)
    per_group = min(k, _CANDIDATES_PER_GROUP)
    candidates = generator.permutation(count)[: min(count * per_group // k, _INDEX_MASK + 1)]
    rows = (points - points[candidates[0]]).astype(np.float32)
    keys = np.empty((count, min(_BUCKETS, len(candidates))), np.int32)
    distances = np.empty(len(candidates), np.float32)
    _nearest_of_each_bucket(rows, np.ascontiguousarray(rows[candidates].T), distances, distances.view(np.int32), keys)
    keys.sort(axis=1)
    scales = (keys[:, 1 : 2 * per_group + 1] & ~_INDEX_MASK).view(np.float32).mean(axis=1, dtype=np.float64)
    return Neighbours(candidates[keys[:, 1 : listed + 1] & _INDEX_MASK], scales)


@kernel
def _nearest_of_each_bucket(
    rows: NDArray[np.float32],
    columns: NDArray[np.float32],
    distances: NDArray[np.float32],
    distance_bits: NDArray[np.int32],
    keys: NDArray[np.int32],
) -> None:
    candidates, buckets = len(distances), keys.shape[1]
    for record in range(len(rows)):
        for candidate in range(candidates):
            distances[candidate] = 0.0
        for column in range(0, len(columns), 4):
            at_0, at_1 = rows[record, column], rows[record, column + 1]
            at_2, at_3 = rows[record, column + 2], rows[record, column + 3]
            for candidate in range(candidates):
                gap_0, gap_1 = columns[column, candidate] - at_0, columns[column + 1, candidate] - at_1
                gap_2, gap_3 = columns[column + 2, candidate] - at_2, columns[column + 3, candidate] - at_3
                distances[candidate] += (gap_0 * gap_0 + gap_1 * gap_1) + (gap_2 * gap_2 + gap_3 * gap_3)
        for candidate in range(candidates):
            distance_bits[candidate] = (distance_bits[candidate] & ~_INDEX_MASK) | candidate
        nearest = keys[record]
        for bucket in range(buckets):
            nearest[bucket] = distance_bits[bucket]
        for start in range(buckets, candidates, buckets):
            dealt = distance_bits[start : start + buckets]
            for bucket in range(len(dealt)):
                nearest[bucket] = min(nearest[bucket], dealt[bucket])

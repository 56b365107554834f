"""Cut space into blocks along random directions, so that each round has its borders somewhere else."""

from functools import partial
from typing import NamedTuple

import numpy as np

from incrowd.compiled.threads import in_parallel
from incrowd.compiled.tiles import Singles
from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.partition import stretches

_SAMPLE = 64
_WORTH_THREADS = 100_000


class _Part(NamedTuple):
    members: Integers  # In order, so that their points are read in order.
    first: int
    blocks: int


class _Cut(NamedTuple):
    part: _Part
    direction: Floats
    border: int


def cut_into_blocks(points: Floats | Singles, blocks: int, generator: np.random.Generator, unit: int = 1) -> Integers:
    """Label the points with the given number of compact blocks of roughly equal size.

    Each block has at least `unit` points, and all but the last have a multiple of that.
    """
    labels = np.empty(len(points), np.int64)
    parts, halve = [_Part(np.arange(len(points)), 0, blocks)], partial(_halves, points)
    while parts:
        for part in parts:
            if part.blocks == 1:
                labels[part.members] = part.first
        cuts = [_drawn_cut(points, part, unit, generator) for part in parts if part.blocks > 1]
        pairs = in_parallel(halve, cuts) if len(points) >= _WORTH_THREADS else map(halve, cuts)
        parts = [half for pair in pairs for half in pair]
    return labels


def _drawn_cut(points: Floats | Singles, part: _Part, unit: int, generator: np.random.Generator) -> _Cut:
    """Across a random direction, in which the points are likely to be spread out."""
    gaps = np.subtract(
        *points[part.members[generator.integers(len(part.members), size=(2, _SAMPLE))]], dtype=np.float64
    )
    gaps /= np.abs(gaps).sum(axis=1, keepdims=True) + 1e-300  # Or one outlier would always decide.
    direction = np.einsum("ij,i->j", gaps, np.einsum("ij,j->i", gaps, gaps[0]))
    left, units = part.blocks // 2, len(part.members) // unit
    wanted = round(units * left / part.blocks * generator.uniform(0.8, 1.2))
    return _Cut(part, direction.astype(points.dtype), unit * min(max(wanted, left), units - (part.blocks - left)))


def _halves(points: Floats | Singles, cut: _Cut) -> tuple[_Part, _Part]:
    members, first, blocks = cut.part
    scores = np.empty(len(members), points.dtype)
    for rows in stretches(len(members)):
        np.einsum("ij,j->i", points.take(members[rows], axis=0), cut.direction, out=scores[rows])
    at_border = np.partition(scores, cut.border)[cut.border]
    is_left = scores < at_border
    is_left[np.flatnonzero(scores == at_border)[: cut.border - np.count_nonzero(is_left)]] = True
    left = blocks // 2
    return _Part(members.compress(is_left), first, left), _Part(members.compress(~is_left), first + left, blocks - left)

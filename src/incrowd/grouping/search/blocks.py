"""Cut space into blocks along random directions, so that each round has its borders somewhere else."""

import numpy as np

from incrowd.arrays import Floats, Integers

_SAMPLE = 64


def cut_into_blocks(points: Floats, blocks: int, generator: np.random.Generator, unit: int = 1) -> Integers:
    """Label the points with the given number of compact blocks of roughly equal size.

    Each block has at least `unit` points, and all but the last have a multiple of that.
    """
    labels = np.empty(len(points), np.int64)
    parts = [(np.arange(len(points)), 0, blocks)]
    while parts:
        members, first, count = parts.pop()
        if count == 1:
            labels[members] = first
            continue
        left = count // 2
        inside = points.take(members, axis=0)
        scores = np.einsum("ij,j->i", inside, _wide_direction(inside, generator))
        units = len(members) // unit
        wanted = round(units * left / count * generator.uniform(0.8, 1.2))
        border = unit * min(max(wanted, left), units - (count - left))
        members = members[np.argpartition(scores, border)]
        parts += [(members[:border], first, left), (members[border:], first + left, count - left)]
    return labels


def _wide_direction(points: Floats, generator: np.random.Generator) -> Floats:
    """A random direction, in which the points are likely to be spread out."""
    gaps = np.subtract(*points[generator.integers(len(points), size=(2, _SAMPLE))])
    gaps /= np.abs(gaps).sum(axis=1, keepdims=True) + 1e-300  # Or one outlier would always decide.
    direction: Floats = np.einsum("ij,i->j", gaps, np.einsum("ij,j->i", gaps, gaps[0]))
    return direction

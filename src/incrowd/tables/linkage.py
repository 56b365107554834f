"""Distance-based record linkage: an attacker who holds the original picks the nearest released row."""

import numpy as np

from incrowd import progress
from incrowd.arrays import Floats, Integers

_MOST_TARGETS = 10_000
_BATCH = 500
_TIE = 1 + 1e-9


def linkage_rate(originals: Floats, released: Floats, own_rows: Integers) -> tuple[float, int]:
    """The share of people linked to their own released row, and how many were attacked.

    Among t rows that are equally near, the right one counts 1 / t. A large table is attacked on a fixed sample.
    """
    from scipy.spatial import KDTree

    classes, class_of, sizes = np.unique(released + 0.0, axis=0, return_inverse=True, return_counts=True)
    tree = KDTree(classes)
    targets = np.random.default_rng(0).permutation(len(originals))[:_MOST_TARGETS]
    credit = 0.0
    with progress.task("Linking records", len(targets)) as show:
        for start in range(0, len(targets), _BATCH):
            batch = targets[start : start + _BATCH]
            points, own = originals[batch], class_of[own_rows[batch]]
            asked = 2
            while len(points):
                distances, nearest = map(np.asarray, tree.query(points, asked, workers=-1))
                tied = distances <= distances[:, :1] * _TIE
                rivals = (np.append(sizes, 0)[nearest] * tied).sum(axis=1)
                settled = ~tied[:, -1]
                credit += ((tied & (nearest == own[:, None])).any(axis=1) / rivals)[settled].sum()
                points, own, asked = points[~settled], own[~settled], 4 * asked
            show(start + len(batch))
    return float(credit / len(targets)), len(targets)

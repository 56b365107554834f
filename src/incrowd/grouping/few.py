"""Groups for a few points, by plain annealing. It loses as little as the full search, and spares compiling that."""

import numpy as np

from incrowd.compiled.chance import Dice, below, exponential, new_dice
from incrowd.compiled.jit import kernel
from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.algorithm import Algorithm
from incrowd.grouping.cloud import Cloud
from incrowd.grouping.runs import one_column_optimum

_MOST_PAIRS = 80**2  # Any two points may trade places, so the work is quadratic.
_STEPS_PER_PAIR, _STAGES = 60, 30
_HOTTEST, _COLDEST = 0.3, 0.003  # In the mean squared distance of a point from the centre.
_MISSES = 4


def are_few(sizes: Integers) -> bool:
    """Whether clouds of these sizes, all together, take no longer here than the full search takes to load."""
    return bool(sizes @ sizes <= _MOST_PAIRS)


def few(cloud: Cloud, k: int) -> Integers:
    """As many groups as possible are not always best, so fewer are tried for as long as that helps."""
    if cloud.columns <= 1:
        return one_column_optimum(cloud.points[:, 0], k)
    points, dice = (
        cloud.points[:, : cloud.columns] - cloud.points[:, : cloud.columns].mean(axis=0),
        new_dice(cloud.generator()),
    )
    rows = len(points)
    heats = np.append(np.geomspace(_HOTTEST, _COLDEST, _STAGES) * (points**2).sum() / rows, 0)
    best, most, misses = np.zeros(rows, np.int64), 0.0, 0
    for count in np.arange(rows // k, 1, -1).repeat(3):
        labels, sums = np.arange(rows) % count, np.zeros((count, cloud.columns))
        np.add.at(sums, labels, points)
        sizes = np.bincount(labels)
        kept = (sums**2).sum(axis=1) / sizes
        _anneal(points, k, labels, sizes, sums, kept, heats, _STEPS_PER_PAIR * rows**2 // _STAGES, dice)
        if kept.sum() > most:
            best, most, misses = labels, kept.sum(), 0
        elif (misses := misses + 1) == _MISSES:
            break
    return best


@kernel
def _anneal(
    points: Floats,
    k: int,
    labels: Integers,
    sizes: Integers,
    sums: Floats,
    kept: Floats,
    heats: Floats,
    steps: int,
    dice: Dice,
) -> None:
    """`kept` is each group's squared sum over its size. The loss is a constant less their total."""
    for step in range(steps * len(heats)):
        one, other = below(dice, len(labels)), below(dice, len(labels))
        old, new = labels[one], labels[other]
        if old == new:
            continue
        moves = step & (sizes[old] > k)  # Otherwise the two trade places.
        left = joined = 0.0
        for column in range(points.shape[1]):
            shift = points[one, column] - (1 - moves) * points[other, column]
            less, more = sums[old, column] - shift, sums[new, column] + shift
            left, joined = left + less * less, joined + more * more
        left, joined = left / (sizes[old] - moves), joined / (sizes[new] + moves)
        if kept[old] + kept[new] - left - joined < heats[step // steps] * exponential(dice):
            for column in range(points.shape[1]):
                shift = points[one, column] - (1 - moves) * points[other, column]
                sums[old, column] -= shift
                sums[new, column] += shift
            labels[one], labels[other] = new, new if moves else old
            kept[old], kept[new], sizes[old], sizes[new] = left, joined, sizes[old] - moves, sizes[new] + moves


FEW = Algorithm(few)

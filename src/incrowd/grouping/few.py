"""Groups for a few points, by plain annealing. It loses as little as the full search, and spares compiling that."""

from functools import partial
from operator import itemgetter

import numpy as np

from incrowd.compiled.chance import Dice, below, exponential, new_dice
from incrowd.compiled.jit import kernel
from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.algorithm import Algorithm
from incrowd.grouping.cloud import Cloud
from incrowd.grouping.runs import one_column_optimum

_MOST_PAIRS = 80**2  # Any two points may trade places, so the work is quadratic.
# In the mean squared distance of a point from the centre. Each gets one step for each pair of points.
_HEATS = np.append(np.geomspace(0.3, 0.001, 38), [0, 0])
_RETRIES = 5


def are_few(sizes: Integers) -> bool:
    """Whether clouds of these sizes, all together, are grouped here in a few hundredths of a second."""
    return bool(sizes @ sizes <= _MOST_PAIRS)


def few(cloud: Cloud, k: int) -> Integers:
    """Try each number of groups at which none need have 2k points, and then the best number a few more times."""
    if cloud.columns <= 1:
        return one_column_optimum(cloud.points[:, 0], k)
    points = cloud.points[:, : cloud.columns]
    attempt = partial(_attempt, points - points.mean(axis=0), k, new_dice(cloud.generator()))
    best = max(map(attempt, range(-(-len(points) // (2 * k - 1)), len(points) // k + 1)), key=itemgetter(0))
    return max([best, *(attempt(best[1].max() + 1) for _ in range(_RETRIES))], key=itemgetter(0))[1]


def _attempt(points: Floats, k: int, dice: Dice, count: int) -> tuple[float, Integers]:
    """The sum of squares that the groups' means keep, and the labels."""
    labels, sums = np.arange(len(points)) % count, np.zeros((count, points.shape[1]))
    np.add.at(sums, labels, points)
    sizes = np.bincount(labels)
    kept, heats = (sums**2).sum(axis=1) / sizes, _HEATS * (points**2).sum() / len(points)
    _anneal(points, k, labels, sizes, sums, kept, heats, len(points) ** 2, dice)
    return kept.sum(), labels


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

from functools import cache
from itertools import combinations

import numpy as np
import pytest

from incrowd.grouping.cloud import Cloud
from incrowd.grouping.few import FEW


def loss(points):
    return ((points - points.mean(axis=0)) ** 2).sum()


def least_loss(points, k):
    @cache
    def of(left):
        sizes = range(k - 1, min(2 * k - 1, len(left)))
        groups = [(left[0], *others) for size in sizes for others in combinations(left[1:], size)]
        losses = (loss(points[list(group)]) + of(tuple(each for each in left if each not in group)) for group in groups)
        return min(losses, default=np.inf) if left else 0

    return of(tuple(range(len(points))))


@pytest.mark.parametrize(("rows", "k"), [(4, 2), (8, 2), (9, 2), (9, 3), (10, 3), (9, 4)])
def test_a_few_points_get_the_best_groups(rows, k):
    points = np.random.default_rng(rows * k).lognormal(0, 1, (rows, 3))
    labels = Cloud(points).group(k, FEW)
    assert np.bincount(labels).min() >= k
    assert sum(loss(points[labels == each]) for each in set(labels)) == pytest.approx(least_loss(points, k))


def test_copies_are_grouped_at_no_loss_even_if_that_takes_fewer_groups():
    points = np.random.default_rng(0).random((6, 2)).repeat(7, axis=0)
    labels = Cloud(points).group(4, FEW)
    assert np.bincount(labels).min() >= 4
    assert sum(loss(points[labels == each]) for each in set(labels)) == pytest.approx(0)

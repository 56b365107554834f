"""Scans that begin on a coarse grid must give what plain ones give, however little the grid can tell apart."""

import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

from incrowd.grouping.cloud import Cloud
from incrowd.grouping.mdav import mdav


def cloud_of(columns, spread):
    return Cloud(np.random.default_rng(columns).lognormal(0, spread, (601, columns)) - 1)


@pytest.mark.parametrize("spread", [0.1, 4])
@pytest.mark.parametrize(("columns", "k"), [(1, 2), (2, 3), (7, 2), (40, 70)])
def test_mdav_gives_the_groups_of_a_plain_scan(columns, k, spread):
    cloud = cloud_of(columns, spread)
    points, last = cloud.points, len(cloud.points) // k - 1
    expected, seed = np.full(len(points), last), None
    for label in range(last):
        free = np.flatnonzero(expected == last)
        seed = points[free[cdist([seed if label % 2 else points[free].mean(axis=0)], points[free]).argmax()]]
        expected[free[cdist([seed], points[free])[0].argsort()[:k]]] = label
    assert mdav(cloud, k).tolist() == expected.tolist()


@pytest.mark.parametrize("spread", [0.1, 4])
@pytest.mark.parametrize("columns", [2, 7, 40])
def test_the_spanning_tree_has_the_shortest_edges(columns, spread):
    cloud = cloud_of(columns, spread)
    distances = cdist(cloud.points, cloud.points)
    expected = np.sort(minimum_spanning_tree(distances * 1e6).data) / 1e6  # SciPy takes tiny lengths for no edge.
    assert np.sort(distances[*cloud.tree.edges.T]) == pytest.approx(expected, rel=1e-12)

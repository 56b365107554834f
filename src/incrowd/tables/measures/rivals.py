"""Whether a target's own point is the nearest, and which others are as near. Only a ball of that radius is searched."""

from typing import NamedTuple

import numpy as np

from incrowd.compiled.bits import lowest_bit
from incrowd.compiled.jit import kernel, subroutine
from incrowd.compiled.strips import STRIP, by_column, near_point
from incrowd.compiled.threads import in_parallel
from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.kd_tree import LEAF, ROOT, KdTree, build_kd_tree

_TIE = 1 + 2e-9  # Of squared distances.
_BATCH = 500


class _Search(NamedTuple):
    columns: Floats  # The tree's points and then the targets, laid out in strips.
    sizes: Integers
    targets: Floats
    own: Integers
    reach: Floats  # Each target's squared distance to its own point.
    chances: Floats


def chances_of_own(points: Floats, sizes: Integers, targets: Floats, own: Integers) -> Floats:
    """For each target: 0 if a point is nearer than its `own`, or else 1 over the `sizes` of all that are as near."""
    tree = build_kd_tree(np.array(points, np.float64, order="C"))
    targets = np.ascontiguousarray(targets, np.float64)
    reach = ((targets - points[own]) ** 2).sum(axis=1)
    search = _Search(by_column(np.concatenate([tree.points, targets])), sizes, targets, own, reach, np.empty(len(own)))

    def settle(start: int) -> None:
        _settle(tree, search, start, min(start + _BATCH, len(own)), np.empty(tree.depth + 2, np.int64), np.empty(STRIP))

    in_parallel(settle, range(0, len(own), _BATCH), "Linking records")
    return search.chances


@kernel
def _settle(tree: KdTree, search: _Search, start: int, stop: int, nodes: Integers, distances: Floats) -> None:
    for target in range(start, stop):
        search.chances[target] = _chance(tree, search, target, nodes, distances)


@subroutine
def _chance(tree: KdTree, search: _Search, target: int, nodes: Integers, distances: Floats) -> float:
    point, own, reach = search.targets[target], search.own[target], search.reach[target]
    limit, rivals = reach * _TIE + 1e-300, search.sizes[own]
    nodes[0], waiting = ROOT, 1
    while waiting:
        waiting -= 1
        node, away = nodes[waiting], 0.0
        for column in range(len(point)):
            away += (point[column] - min(max(point[column], tree.lows[node, column]), tree.highs[node, column])) ** 2
        if away >= limit:
            continue
        left, column = tree.children[node], tree.split_columns[node]
        if left != LEAF:
            nearer = left + int(point[column] > tree.highs[left, column])
            nodes[waiting], nodes[waiting + 1] = nearer ^ 1, nearer
            waiting += 2
            continue
        for first in range(tree.starts[node], tree.stops[node], STRIP):
            lanes = near_point(search.columns, first, len(tree.points) + target, limit, distances)
            lanes &= (1 << min(STRIP, tree.stops[node] - first)) - 1
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                if distances[lane] * _TIE < reach:
                    return 0.0
                if tree.records[first + lane] != own:
                    rivals += search.sizes[tree.records[first + lane]]
    return float(1 / rivals)

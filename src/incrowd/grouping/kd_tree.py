"""A balanced k-d tree. Node 1 is the root, node i has the children 2i and 2i + 1, and the second half are leaves."""

from typing import NamedTuple

import numpy as np

from incrowd.arrays import Floats, Integers
from incrowd.compiled.jit import kernel, subroutine

_LEAF_SIZE = 32


class KdTree(NamedTuple):
    points: Floats  # Reordered, so that each node covers the places from its start to its stop.
    records: Integers  # The original number of the point at each place.
    starts: Integers
    stops: Integers
    lows: Floats
    highs: Floats


def build_kd_tree(points: Floats) -> KdTree:
    nodes = 2 << ((len(points) - 1) // _LEAF_SIZE).bit_length()
    starts, stops = np.zeros((2, nodes), np.int64)
    lows, highs = np.zeros((2, nodes, points.shape[1]))
    tree = KdTree(points.copy(), np.arange(len(points)), starts, stops, lows, highs)
    _split_nodes(tree, np.empty(points.shape[1]))
    return tree


@kernel
def _split_nodes(tree: KdTree, spreads: Floats) -> None:
    tree.stops[1] = len(tree.points)
    for node in range(1, len(tree.starts)):
        _fit_box(tree, node)
        if 2 * node < len(tree.starts):
            start, stop = tree.starts[node], tree.stops[node]
            middle = (start + stop) // 2
            _select(tree, _most_spread_column(tree, start, stop, spreads), start, stop - 1, middle)
            tree.starts[2 * node], tree.stops[2 * node] = start, middle
            tree.starts[2 * node + 1], tree.stops[2 * node + 1] = middle, stop


@subroutine
def _fit_box(tree: KdTree, node: int) -> None:
    lows, highs = tree.lows[node], tree.highs[node]
    for column in range(len(lows)):
        lows[column], highs[column] = np.inf, -np.inf
    for place in range(tree.starts[node], tree.stops[node]):
        for column in range(len(lows)):
            lows[column] = min(lows[column], tree.points[place, column])
            highs[column] = max(highs[column], tree.points[place, column])


@subroutine
def _most_spread_column(tree: KdTree, start: int, stop: int, spreads: Floats) -> int:
    """By the gaps between pairs of points. A box's width would follow a single outlier."""
    for column in range(len(spreads)):
        spreads[column] = 0.0
    half = (stop - start) // 2
    for place in range(start, start + half):
        for column in range(len(spreads)):
            spreads[column] += abs(tree.points[place, column] - tree.points[place + half, column])
    best = 0
    for column in range(len(spreads)):
        if spreads[column] > spreads[best]:
            best = column
    return best


@subroutine
def _select(tree: KdTree, column: int, first: int, last: int, middle: int) -> None:
    """Quickselect: no point before `middle` is larger in this column than any from there on."""
    points, records = tree.points, tree.records
    while first < last:
        pivot, left, right = points[middle, column], first, last
        while left <= right:
            while points[left, column] < pivot:
                left += 1
            while points[right, column] > pivot:
                right -= 1
            if left <= right:
                records[left], records[right] = records[right], records[left]
                for each in range(points.shape[1]):
                    points[left, each], points[right, each] = points[right, each], points[left, each]
                left, right = left + 1, right - 1
        if right < middle:
            first = left
        if middle < left:
            last = right

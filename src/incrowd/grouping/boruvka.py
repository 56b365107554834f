"""The exact Euclidean minimum spanning tree, by Boruvka's rounds over a k-d tree."""

from typing import NamedTuple

import numpy as np

from incrowd import progress
from incrowd.arrays import Floats, Integers
from incrowd.compiled.jit import kernel, subroutine
from incrowd.compiled.threads import in_parallel
from incrowd.compiled.vectors import box_distance, squared_distance
from incrowd.grouping.kd_tree import KdTree
from incrowd.grouping.partition import find_root

_REMEMBERED = 4  # Outsiders kept for each point. Most later rounds find their edge among them, with no search.
_CHUNK = 2048  # Fixed, so that ties fall the same way on any number of threads.
_PROBES = 64


class _Forest(NamedTuple):
    """Everything is indexed by place in the k-d tree, and a component goes by its root's place."""

    components: Integers
    node_components: Integers  # -1 for a node with points of several components.
    outsiders: Integers  # The nearest points of other components when last searched. -1 ends the list.
    gaps: Floats  # Their squared distances. The last one bounds every point that is not listed.
    shortest: Floats  # For each component, the shortest edge known to leave it.
    leaving: Integers  # The point inside the component that has that edge.
    arriving: Integers


def _new_forest(tree: KdTree) -> _Forest:
    count = len(tree.points)
    return _Forest(
        components=np.arange(count),
        node_components=np.full(len(tree.starts), -1),
        outsiders=np.full((count, _REMEMBERED), -1),
        gaps=np.zeros((count, _REMEMBERED)),
        shortest=np.full(count, np.inf),
        leaving=np.zeros(count, np.int64),
        arriving=np.zeros(count, np.int64),
    )


def _search_from(tree: KdTree, forest: _Forest, places: Integers) -> int:
    return _search_all(tree, forest, places, np.empty(128, np.int64), np.empty(128))


def share_scanned(tree: KdTree) -> float:
    """The share of all points that a search has to look at. In many dimensions it nears 1."""
    count = len(tree.points)
    places = np.arange(0, count, -(-count // _PROBES))
    return _search_from(tree, _new_forest(tree), places) / (len(places) * count)


def boruvka_edges(tree: KdTree) -> Integers:
    count, forest = len(tree.points), _new_forest(tree)
    edges, found = np.empty((count - 1, 2), np.int64), 0
    with progress.task("Building the spanning tree", count - 1) as show:
        while found < count - 1:
            _note_known_edges(forest)
            unsure = np.flatnonzero(forest.gaps[:, -1] < forest.shortest[forest.components])
            chunks = [unsure[start : start + _CHUNK] for start in range(0, len(unsure), _CHUNK)]
            in_parallel(lambda places: _search_from(tree, forest, places), chunks)
            _note_known_edges(forest)
            found = _join_components(tree, forest, edges, found)
            show(found)
    return tree.records[edges]


@kernel
def _note_known_edges(forest: _Forest) -> None:
    for place in range(len(forest.components)):
        component = forest.components[place]
        for rank in range(_REMEMBERED):
            other = forest.outsiders[place, rank]
            if other < 0 or forest.gaps[place, rank] >= forest.shortest[component]:
                break
            if forest.components[other] != component:
                forest.shortest[component] = forest.gaps[place, rank]
                forest.leaving[component], forest.arriving[component] = place, other
                break


@kernel
def _search_all(tree: KdTree, forest: _Forest, places: Integers, nodes: Integers, node_gaps: Floats) -> int:
    scanned, component, limit = 0, -1, np.inf
    for place in places:
        if forest.components[place] != component:
            component = forest.components[place]
            limit = forest.shortest[component]
        if forest.gaps[place, _REMEMBERED - 1] < limit:
            scanned += _search(tree, forest, place, limit, nodes, node_gaps)
            limit = min(limit, forest.gaps[place, 0])
    return scanned


@subroutine
def _search(tree: KdTree, forest: _Forest, place: int, limit: float, nodes: Integers, node_gaps: Floats) -> int:
    """List a point's nearest outsiders within `limit`, and count the points scanned."""
    component, outsiders, gaps = forest.components[place], forest.outsiders[place], forest.gaps[place]
    for rank in range(_REMEMBERED):
        outsiders[rank], gaps[rank] = -1, limit
    nodes[0], node_gaps[0] = 1, 0.0
    waiting, scanned = 1, 0
    while waiting > 0:
        waiting -= 1
        node = nodes[waiting]
        if node_gaps[waiting] >= limit or forest.node_components[node] == component:
            continue
        if 2 * node < len(tree.starts):
            left_gap = box_distance(tree.points, place, tree.lows, tree.highs, 2 * node)
            right_gap = box_distance(tree.points, place, tree.lows, tree.highs, 2 * node + 1)
            nearer = 2 * node + int(right_gap < left_gap)
            nodes[waiting], node_gaps[waiting] = nearer ^ 1, max(left_gap, right_gap)
            nodes[waiting + 1], node_gaps[waiting + 1] = nearer, min(left_gap, right_gap)
            waiting += 2
            continue
        scanned += tree.stops[node] - tree.starts[node]
        for other in range(tree.starts[node], tree.stops[node]):
            gap = squared_distance(tree.points, place, tree.points, other)
            if gap < limit and forest.components[other] != component:
                rank = _REMEMBERED - 1
                while rank > 0 and gaps[rank - 1] > gap:
                    outsiders[rank], gaps[rank] = outsiders[rank - 1], gaps[rank - 1]
                    rank -= 1
                outsiders[rank], gaps[rank] = other, gap
                limit = gaps[_REMEMBERED - 1]
    return scanned


@kernel
def _join_components(tree: KdTree, forest: _Forest, edges: Integers, found: int) -> int:
    """Add each component's shortest edge. Tied edges may close a cycle, and any one of those can go."""
    components = forest.components
    for component in range(len(components)):
        if forest.shortest[component] < np.inf:
            forest.shortest[component] = np.inf
            one, other = forest.leaving[component], forest.arriving[component]
            one_root, other_root = find_root(components, one), find_root(components, other)
            if one_root != other_root:
                components[max(one_root, other_root)] = min(one_root, other_root)
                edges[found, 0], edges[found, 1] = one, other
                found += 1
    for place in range(len(components)):
        components[place] = find_root(components, place)
    _label_nodes(tree, forest)
    return found


@subroutine
def _label_nodes(tree: KdTree, forest: _Forest) -> None:
    labels = forest.node_components
    for node in range(len(labels) - 1, 0, -1):
        if 2 * node < len(labels):
            labels[node] = labels[2 * node] if labels[2 * node] == labels[2 * node + 1] else -1
            continue
        labels[node] = forest.components[tree.starts[node]]
        for place in range(tree.starts[node], tree.stops[node]):
            if forest.components[place] != labels[node]:
                labels[node] = -1

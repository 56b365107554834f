"""The exact Euclidean minimum spanning tree, by Boruvka's rounds over a k-d tree."""

import numpy as np

from incrowd.compiled.jit import kernel, subroutine
from incrowd.compiled.shells import on_grid
from incrowd.compiled.strips import STRIP, by_column
from incrowd.compiled.threads import in_parallel
from incrowd.core import progress
from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.kd_tree import LEAF, KdTree
from incrowd.grouping.outsiders import REMEMBERED, Forest, search_from
from incrowd.grouping.partition import find_root

_CHUNK = 4096  # Fixed, so that ties fall the same way on any number of threads.


def boruvka_edges(tree: KdTree) -> tuple[Integers, Floats]:
    """Pairs of records, and their squared distances."""
    count, found = len(tree.points), 0
    forest = Forest(
        columns=by_column(tree.points),
        grid=on_grid(tree.points),
        components=np.arange(count + STRIP),
        node_components=np.full(len(tree.starts), -1),
        outsiders=np.full((count, REMEMBERED), -1),
        gaps=np.zeros((count, REMEMBERED)),
        shortest=np.full(count, np.inf),
        leaving=np.zeros(count, np.int64),
        arriving=np.zeros(count, np.int64),
    )
    edges, lengths = np.empty((count - 1, 2), np.int64), np.empty(count - 1)
    everyone, room = np.arange(count), np.empty(count, np.int64)
    with progress.task("Building the spanning tree", count - 1) as show:
        while found < count - 1:
            _note_known_edges(forest, everyone)
            unsure = room[: _list_unsure(forest, room)]
            chunks = [unsure[start : start + _CHUNK] for start in range(0, len(unsure), _CHUNK)]
            in_parallel(lambda places: search_from(tree, forest, places), chunks)
            _note_known_edges(forest, unsure)
            found = _join_components(tree, forest, edges, lengths, found)
            show(found)
    return edges, lengths


@kernel
def _note_known_edges(forest: Forest, places: Integers) -> None:
    for place in places:
        component = forest.components[place]
        for rank in range(REMEMBERED):
            other = forest.outsiders[place, rank]
            if other < 0 or forest.gaps[place, rank] >= forest.shortest[component]:
                break
            if forest.components[other] != component:
                forest.shortest[component] = forest.gaps[place, rank]
                forest.leaving[component], forest.arriving[component] = place, other
                break


@kernel
def _list_unsure(forest: Forest, places: Integers) -> int:
    count = 0
    for place in range(len(places)):
        places[count] = place
        count += forest.gaps[place, REMEMBERED - 1] < forest.shortest[forest.components[place]]
    return count


@kernel
def _join_components(tree: KdTree, forest: Forest, edges: Integers, lengths: Floats, found: int) -> int:
    """Add each component's shortest edge. Tied edges may close a cycle, and any one of those can go."""
    components = forest.components
    for component in range(len(forest.shortest)):
        length, forest.shortest[component] = forest.shortest[component], np.inf
        if length < np.inf:
            one, other = forest.leaving[component], forest.arriving[component]
            one_root, other_root = find_root(components, one), find_root(components, other)
            if one_root != other_root:
                components[max(one_root, other_root)] = min(one_root, other_root)
                edges[found, 0], edges[found, 1], lengths[found] = tree.records[one], tree.records[other], length
                found += 1
    for place in range(len(forest.shortest)):  # A parent comes before its child, so it has its root by now.
        components[place] = components[components[place]]
    _label_nodes(tree, forest)
    return found


@subroutine
def _label_nodes(tree: KdTree, forest: Forest) -> None:
    labels = forest.node_components
    for node in range(len(labels) - 1, 0, -1):
        left = tree.children[node]
        if left != LEAF:
            labels[node] = labels[left] if labels[left] == labels[left + 1] else -1
            continue
        labels[node] = forest.components[tree.starts[node]]
        for place in range(tree.starts[node], tree.stops[node]):
            if forest.components[place] != labels[node]:
                labels[node] = -1
                break

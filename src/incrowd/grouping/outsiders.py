"""Each point's nearest points in other components. Points that lie together walk the k-d tree as one batch."""

from typing import NamedTuple

import numpy as np

from incrowd.compiled.bits import lowest_bit
from incrowd.compiled.jit import kernel, subroutine
from incrowd.compiled.shells import BEYOND, TILE, Grid, at_most, outside_shell
from incrowd.compiled.strips import STRIP, near_box, near_point, other_than
from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.kd_tree import LEAF, ROOT, KdTree

REMEMBERED = 3  # Outsiders kept for each point. Most later rounds find their edge among them, with no search.


class Forest(NamedTuple):
    """Everything is indexed by place in the k-d tree, and a component goes by its root's place."""

    columns: Floats  # The points again, laid out in strips.
    grid: Grid  # And once more, coarsely. It rules out most strips at a fraction of their cost.
    components: Integers  # With room for a strip to reach past the end.
    node_components: Integers  # -1 for a node with points of several components.
    outsiders: Integers  # The nearest points of other components when last searched. -1 ends the list.
    gaps: Floats  # Their squared distances. The last one bounds every point that is not listed.
    shortest: Floats  # For each component, the shortest edge known to leave it.
    leaving: Integers  # The point inside the component that has that edge.
    arriving: Integers


class _Batch(NamedTuple):
    places: Integers
    components: Integers
    limits: Floats
    columns: Floats
    distances: Floats
    nodes: Integers  # A stack of those that wait to be searched.


def search_from(tree: KdTree, forest: Forest, places: Integers) -> int:
    """List the outsiders of these points that could shorten their components' edges, and count the points scanned."""
    batch = _Batch(
        places=np.zeros(STRIP, np.int64),
        components=np.zeros(STRIP, np.int64),
        limits=np.zeros(STRIP),
        columns=np.zeros((len(forest.columns), STRIP)),
        distances=np.empty(STRIP),
        nodes=np.empty(tree.depth + 2, np.int64),
    )
    return _search_all(tree, forest, places, batch)


@kernel
def _search_all(tree: KdTree, forest: Forest, places: Integers, batch: _Batch) -> int:
    scanned, latest, latest_limit = 0, -1, np.inf  # What one batch finds limits the next, if of the same component.
    for start in range(0, len(places), STRIP):
        size = min(STRIP, len(places) - start)
        for lane in range(size):
            place = places[start + lane]
            component = forest.components[place]
            batch.places[lane], batch.components[lane] = place, component
            batch.limits[lane] = latest_limit if component == latest else forest.shortest[component]
            for column in range(len(forest.columns)):
                batch.columns[column, lane] = forest.columns[column, place]
            for rank in range(REMEMBERED):
                forest.outsiders[place, rank], forest.gaps[place, rank] = -1, batch.limits[lane]
            scanned += _scan(tree, forest, batch, lane, tree.leaves[place])
        scanned += _walk(tree, forest, batch, (1 << size) - 1)
        if batch.components[size - 1] != latest:
            latest = batch.components[size - 1]
            latest_limit = forest.shortest[latest]
        for lane in range(size):
            if batch.components[lane] == latest:
                latest_limit = min(latest_limit, forest.gaps[batch.places[lane], 0])
    return scanned


@subroutine
def _walk(tree: KdTree, forest: Forest, batch: _Batch, members: int) -> int:
    batch.nodes[0] = ROOT
    waiting, scanned = 1, 0
    while waiting > 0:
        waiting -= 1
        node = batch.nodes[waiting]
        lanes = members & other_than(batch.components, 0, forest.node_components[node])
        if lanes:
            lanes &= near_box(batch.columns, batch.limits, tree.lows, tree.highs, node)
        if not lanes:
            continue
        left, column = tree.children[node], tree.split_columns[node]
        if left != LEAF:
            nearer = left + int(batch.columns[column, lowest_bit(lanes)] > tree.highs[left, column])
            batch.nodes[waiting], batch.nodes[waiting + 1] = nearer ^ 1, nearer
            waiting += 2
            continue
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            if tree.leaves[batch.places[lane]] != node:
                scanned += _scan(tree, forest, batch, lane, node)
    return scanned


@subroutine
def _scan(tree: KdTree, forest: Forest, batch: _Batch, lane: int, leaf: int) -> int:
    place, start, stop = batch.places[lane], tree.starts[leaf], tree.stops[leaf]
    grid, inner = forest.grid, at_most(forest.grid, batch.limits[lane])
    for first in range(start - start % TILE, stop, TILE):
        close = outside_shell(grid.tiles, first // TILE, grid.rows[place], inner, BEYOND)
        if close:
            close &= (-1 << max(start - first, 0)) & ~(-2 << min(stop - first - 1, TILE - 1))
            _measure(forest, batch, lane, first, close)
    return int(stop - start)


@subroutine
def _measure(forest: Forest, batch: _Batch, lane: int, start: int, close: int) -> None:
    """`close` has a bit for each place of the tile from `start` that may be near enough."""
    place = batch.places[lane]
    outsiders, gaps = forest.outsiders[place], forest.gaps[place]
    for first in range(start, start + TILE, STRIP):
        nearer = (close >> (first - start)) & ((1 << STRIP) - 1)
        if nearer:
            nearer &= other_than(forest.components, first, batch.components[lane])
        if nearer:
            nearer &= near_point(forest.columns, first, place, batch.limits[lane], batch.distances)
        while nearer:
            gap, other = batch.distances[lowest_bit(nearer)], first + lowest_bit(nearer)
            nearer &= nearer - 1
            for rank in range(REMEMBERED):  # With no branch, as none could be predicted.
                known_gap, known = gaps[rank], outsiders[rank]
                swap = -np.int64(gap < known_gap) & (known ^ other)
                gaps[rank], gap = min(gap, known_gap), max(gap, known_gap)
                outsiders[rank], other = known ^ swap, other ^ swap
            batch.limits[lane] = gaps[REMEMBERED - 1]

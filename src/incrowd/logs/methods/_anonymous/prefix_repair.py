"""PRETSA's two ways to give every prefix, and every whole trace, k cases.

No case goes to a variant that has been closed.
"""

import numpy as np

from incrowd.compiled.jit import kernel, subroutine
from incrowd.core.arrays import Integers
from incrowd.logs.methods._anonymous.blocks import Block, Distances
from incrowd.logs.methods._anonymous.centres import rehome
from incrowd.logs.methods._anonymous.seats import FAR
from incrowd.logs.traces import Traces


def prefix_nodes(variants: Traces) -> Integers:
    """The node of the prefix tree at each letter of some sorted traces, numbered in pre-order."""
    nodes = np.empty(len(variants.letters), np.int64)
    _number_nodes(variants.letters, variants.bounds, nodes)
    return nodes


@kernel
def _number_nodes(letters: Integers, bounds: Integers, nodes: Integers) -> None:
    count = 0
    for variant in range(len(bounds) - 1):
        back, is_shared = bounds[variant] - bounds[max(variant - 1, 0)], variant > 0
        for place in range(bounds[variant], bounds[variant + 1]):
            is_shared = is_shared and place - back < bounds[variant] and letters[place - back] == letters[place]
            nodes[place] = nodes[place - back] if is_shared else count
            count += not is_shared


def by_walking(block: Block) -> Integers:
    """Empty the first node that has too few cases, in pre-order, until there is none. The end of a trace is a node."""
    closed = block.variants.closed(-1)
    _, first, under = np.unique(prefix_nodes(closed), return_index=True, return_counts=True)
    homes = np.arange(len(closed))
    _walk(block.distances, block.counts, block.k, closed.owners[first], under, homes, block.counts.copy())
    return np.repeat(homes, block.counts)


@kernel
def _walk(
    distances: Distances, counts: Integers, k: int, first: Integers, under: Integers, homes: Integers, load: Integers
) -> None:
    """The variants are sorted, so a node has a stretch of them: `under` many from `first`."""
    node = 0
    while node < len(first):
        cases = 0
        for variant in range(first[node], first[node] + under[node]):
            cases += load[variant]
            if cases >= k:
                break
        if not 0 < cases < k:
            node += 1
            continue
        for variant in range(first[node], first[node] + under[node]):
            load[variant] = 0
        rehome(distances, counts, homes, load)
        # An ancestor may have become too small. It is then a stretch of fewer than k variants with cases.
        variant, cases = first[node], 0
        while variant > 0 and cases < k:
            variant -= 1
            cases += load[variant]
        while node > 0 and first[node - 1] >= variant and cases > 0:
            node -= 1


def by_best_move(block: Block) -> Integers:
    """Always move the cases of a variant where cost so far plus the estimate of what is left is least."""
    homes, near = np.arange(len(block.counts)), np.full((len(block.counts), 2), -1)
    _best_first(block.distances, block.k, homes, block.counts.copy(), near)
    return np.repeat(homes, block.counts)


@kernel
def _best_first(distances: Distances, k: int, homes: Integers, load: Integers, near: Integers) -> None:
    """`near` has each variant's nearest with too few cases, and its nearest with enough, or -1."""
    filled = -1
    while True:
        for variant in range(len(load)):
            if 0 < load[variant] < k:
                _update_near(distances, k, load, near, variant, filled)
        source, target, least = -1, -1, np.inf
        for variant in range(len(load)):
            cases = load[variant]
            for other in near[variant, : 2 if 0 < cases < k else 0]:
                if other >= 0:
                    change = cases * distances[variant, other] - _estimate(distances, k, near, variant, cases)
                    change += _estimate(distances, k, near, other, load[other] + cases)
                    change -= _estimate(distances, k, near, other, load[other])
                    if change < least:
                        source, target, least = variant, other, change
        if source < 0:
            return
        load[target] += load[source]
        load[source], filled = 0, target if load[target] >= k else -1
        for variant in range(len(homes)):
            if homes[variant] == source:
                homes[variant] = target


@subroutine
def _update_near(distances: Distances, k: int, load: Integers, near: Integers, variant: int, filled: int) -> None:
    short, full = near[variant, 0], near[variant, 1]
    if short >= 0 and 0 < load[short] < k:
        if filled >= 0 and (full < 0 or distances[variant, filled] < distances[variant, full]):
            near[variant, 1] = filled
        return
    near[variant, 0] = near[variant, 1] = -1
    for other in range(len(load)):
        kind = int(load[other] >= k)
        known = near[variant, kind]
        if (
            other != variant
            and load[other] > 0
            and (known < 0 or distances[variant, other] < distances[variant, known])
        ):
            near[variant, kind] = other


@subroutine
def _estimate(distances: Distances, k: int, near: Integers, variant: int, cases: int) -> float:
    """The heuristic of PRETSA*: join a variant that has enough, or share the cost of meeting another halfway."""
    if cases >= k:
        return 0.0
    short, full = near[variant, 0], near[variant, 1]
    joining = float(cases * distances[variant, full]) if full >= 0 else float(FAR)
    return min(joining, min(cases, k - cases) * distances[variant, short] / 2) if short >= 0 else joining

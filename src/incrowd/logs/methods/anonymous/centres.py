"""Clustering with a least size: anneal over which variants are released, with an optimal assignment at each step."""

import numpy as np

from incrowd.arrays import Integers
from incrowd.compiled.chance import Dice, below, exponential, new_dice
from incrowd.compiled.jit import kernel, subroutine
from incrowd.logs.methods.anonymous.assignment import (
    EDITS,
    FAR,
    OPEN,
    Assignment,
    Problem,
    close_centre,
    open_centre,
    settle,
)
from incrowd.logs.methods.anonymous.blocks import Block, Distances

# Work is counted in cases looked at: for a whole log, and at most for each pair of a block's variant and case.
_WORK = {"fast": (2e9, 150), "normal": (1.6e10, 1500), "best": (1.6e11, 15000)}
_ROUNDS = 40
_HOTTEST = 0.12  # In the mean edits of a case, times the root of k.


def best_centres(block: Block, effort: str) -> Integers:
    k, counts, variants = block.k, block.counts, np.arange(len(block.counts))
    homes, load = variants.copy(), counts.copy()
    _close_smallest(block.distances, counts, k, homes, load)
    # A frequent variant always stays. It can lend k cases, and the others are not searched.
    fixed = np.where(counts >= 2 * k, counts - k, 0)
    variant = np.repeat(variants, counts - fixed)
    cost, opened = block.distances[variant, homes[variant]].astype(np.int64), np.argsort(load == 0, kind="stable")
    totals = np.array([np.count_nonzero(load), cost.sum()])
    now = Assignment(homes[variant], cost, load, np.zeros_like(load), opened, totals)
    before, best = (Assignment(*map(np.copy, now)) for _ in range(2))
    reach, is_settled, by_case, by_centre = np.zeros((4, len(counts)), np.int64)
    problem = Problem(block.distances, variant, k, reach, is_settled, by_case, by_centre, np.zeros(1, np.int64))
    in_all, for_each_pair = _WORK[effort]
    work = min(in_all * block.share, for_each_pair * len(counts) * len(variant))
    hottest, dice = _HOTTEST * cost.mean() * k**0.5, new_dice(block.generator)
    for done in range(_ROUNDS if cost.any() else 0):
        heat, until = hottest * (1 - done / _ROUNDS), int(work * (done + 1) / _ROUNDS)
        _anneal(problem, now, before, best, fixed, counts.sum() // k, heat, until, int(work), dice)
    owners = np.concatenate([variant, np.repeat(variants, fixed)])
    return np.concatenate([best.centre, np.repeat(variants, fixed)])[np.argsort(owners, kind="stable")]


@kernel
def _close_smallest(distances: Distances, counts: Integers, k: int, homes: Integers, load: Integers) -> None:
    while True:
        smallest, least = -1, k
        for centre in range(len(load)):
            if 0 < load[centre] < least:
                smallest, least = centre, load[centre]
        if smallest < 0:
            return
        load[smallest] = 0
        rehome(distances, counts, homes, load)


@subroutine
def rehome(distances: Distances, counts: Integers, homes: Integers, load: Integers) -> None:
    """Send the variants whose home has been emptied to the first nearest that has cases."""
    for variant in range(len(homes)):
        if load[homes[variant]] == 0:
            least = FAR
            for centre in range(len(load)):
                if load[centre] > 0 and distances[variant, centre] < least:
                    homes[variant], least = centre, distances[variant, centre]
            load[homes[variant]] += counts[variant]


@kernel
def _anneal(
    problem: Problem,
    now: Assignment,
    before: Assignment,
    best: Assignment,
    fixed: Integers,
    most_centres: int,
    heat: float,
    until: int,
    most_work: int,
    dice: Dice,
) -> None:
    while problem.work[0] < until:
        problem.work[0] += 8
        case, kind = below(dice, len(now.centre)), below(dice, 8)
        old, new = now.centre[case], problem.variant[case]
        opens, closes = kind > 0, kind == 0 or kind > 2
        if (opens and now.load[new] > 0) or (closes and fixed[old] > 0):
            continue
        if not 0 < now.totals[OPEN] + opens - closes <= most_centres:
            continue
        if opens:
            open_centre(problem, now, new, now.price[old] if closes else 0)
        if closes:
            close_centre(problem, now, old)
        if settle(problem, now, before.totals[EDITS] + heat * exponential(dice), most_work):
            _copy(now, before)
            if now.totals[EDITS] < best.totals[EDITS]:
                _copy(now, best)
        else:
            _copy(before, now)
        problem.work[0] += len(now.centre)


@subroutine
def _copy(source: Assignment, target: Assignment) -> None:
    for part in range(len(source)):
        values, places = source[part], target[part]
        for place in range(len(values)):
            places[place] = values[place]

"""The search as a whole: a quick start, then rounds in which each block of groups is annealed on its own.

Blocks share nothing and carry their own random numbers, so the result does not depend on the number of threads.
"""

from collections import deque
from collections.abc import Iterator
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from incrowd.compiled.chance import new_dice
from incrowd.compiled.threads import in_parallel, watched
from incrowd.core import progress
from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.algorithm import Algorithm
from incrowd.grouping.cloud import Cloud
from incrowd.grouping.partition import by_group, equal_rows, group_means, renumbered, squared_errors, stable_order
from incrowd.grouping.runs import one_column_optimum
from incrowd.grouping.search.blocks import cut_into_blocks
from incrowd.grouping.search.crossover import best_of_both
from incrowd.grouping.search.focus import costliest_records, count_costly
from incrowd.grouping.search.groups import new_groups
from incrowd.grouping.search.kicks import anneal
from incrowd.grouping.search.neighbours import find_neighbours
from incrowd.grouping.search.plan import Plan, begins_briefly, brief_plan, count_chains, count_cuts, make_plan
from incrowd.grouping.search.start import first_groups
from incrowd.grouping.search.trial import new_trial

_HOTTEST = 0.15
_HOT_WORK_PER_RECORD = 4000  # With less work in a round, heat does harm that there is no time to mend.
_NEIGHBOURS = 16
_VISITS_PER_RECORD = 8
_SETTLED = 0.0125  # A round that gains more than this share of the loss shows that a thorough search will pay.
_TRIFLE = 5e-5  # Unless the gain is under this share of the total sum of squares.
_RESERVE = 2  # In groups' worth of copies.


class _Block(NamedTuple):
    labels: Integers  # Of the whole table. Each block writes to its own records only.
    records: Integers
    first_label: int
    weights: Floats  # The work that each of the block's records is due.
    generator: np.random.Generator


def search(cloud: Cloud, k: int, effort: str) -> Integers:
    if cloud.columns <= 1:
        return one_column_optimum(cloud.points[:, 0], k)
    labels = _group_surplus_copies(cloud.points, k)
    if labels.max() < 0:
        del labels  # Nothing of a large table is held twice.
        return renumbered(_search_all(cloud.points, k, effort, cloud.share, cloud.generator()))
    rest = np.flatnonzero(labels < 0)
    labels[rest] = labels.max() + 1 + _search_all(cloud.points[rest], k, effort, cloud.share, cloud.generator())
    return renumbered(labels)


def _group_surplus_copies(points: Floats, k: int) -> Integers:
    """Group the copies of a frequent row at no loss, and label the rest -1.

    Each row keeps enough copies back to lend some to its neighbours. More would only crowd their lists.
    """
    order, repeats = equal_rows(points)
    starts = np.flatnonzero(~repeats)
    copies = np.diff(starts, append=len(order))
    start = np.repeat(starts, copies)
    group = (np.arange(len(order)) - start) // k
    labels = np.empty(len(order), np.int64)
    labels[order] = np.where(group < np.repeat(copies // k - _RESERVE, copies), start + group, -1)
    return labels


def _search_all(points: Floats, k: int, effort: str, share: float, generator: np.random.Generator) -> Integers:
    if len(points) < 2 * k:
        return np.zeros(len(points), np.int64)
    rows, columns = points.shape
    cuts = count_cuts(rows, columns, effort)
    with progress.task("Forming the first groups", 1):
        chains = [first_groups(points, k, cuts, generator) for _ in range(count_chains(rows, effort, share))]
    if begins_briefly(rows, columns, effort):
        costs = np.bincount(chains[0], squared_errors(points, chains[0])).astype(np.float64)
        plan = brief_plan(rows, columns, k, effort, share, count_costly(costs, np.bincount(chains[0])))
        (before,), chains = deque(_rounds(points, k, chains, plan, generator), 2)
        if effort == "fast" or _has_settled(points, before, chains[0]):
            return chains[0]
    plan = make_plan(rows, columns, k, effort, share)
    met: list[Integers] = []
    for number, found in enumerate(_rounds(points, k, chains, plan, generator)):
        if plan.recombines and 2 * number >= plan.rounds:
            met += found
    best = reduce(partial(best_of_both, points), found)
    if not plan.recombines:
        return best
    from incrowd.grouping.search.recombination import recombined  # Only this effort needs the solver.

    return watched("Recombining the groups", 1, lambda _: recombined(points, best, met))


def _has_settled(points: Floats, before: Integers, after: Integers) -> bool:
    """On a coarse grid, as of categories, costly groups go on gaining through long chains of cheap ones."""
    earlier, loss, total = (squared_errors(points, each).sum() for each in (before, after, np.zeros_like(after)))
    return bool(earlier - loss <= max(_SETTLED * loss, _TRIFLE * total))


def _rounds(
    points: Floats, k: int, chains: list[Integers], plan: Plan, generator: np.random.Generator
) -> Iterator[list[Integers]]:
    """The chains after each round."""
    hottest = _HOTTEST * min(1.0, plan.work_per_round / plan.searched / _HOT_WORK_PER_RECORD)
    with progress.task("Searching for the best groups", plan.rounds + 1) as show:
        for number, temperature in enumerate(np.linspace(hottest, 0, plan.rounds)):
            show(number + 1)
            chains = [labels.copy() for labels in chains]
            blocks = [
                block for labels in chains for block in _split_into_blocks(points, labels, plan, number, generator)
            ]
            in_parallel(partial(_anneal_block, points, k, temperature), blocks)
            chains = [renumbered(labels) for labels in chains]
            yield chains


def _split_into_blocks(
    points: Floats, labels: Integers, plan: Plan, number: int, generator: np.random.Generator
) -> list[_Block]:
    """Share out the groups and the work of one round. Costly groups get more, as they have more to gain."""
    centres = group_means(points, labels)
    costs = np.bincount(labels, squared_errors(points, labels, centres)) / np.bincount(labels)
    chosen, groups, own = costliest_records(labels, costs, plan.searched, generator)
    centres, costs = centres.take(groups, axis=0), costs[groups]
    weights = np.sqrt(costs)[own]
    if not weights.any():
        return []
    weights *= plan.work_per_round / weights.sum()
    if plan.blocks > 1 and number % 2 == 0:
        # Outliers lie on all sides, where no compact block would hold them together. So block 0 is theirs.
        ordinary = np.sort(stable_order(-costs)[len(costs) // plan.blocks :])
        homes = np.zeros(len(costs), np.int64)
        homes[ordinary] = 1 + cut_into_blocks(centres.take(ordinary, axis=0), plan.blocks - 1, generator)
    else:
        homes = cut_into_blocks(centres, plan.blocks, generator)
    order, bounds = by_group(homes[own])
    firsts = bounds[:-1] + (len(labels) if len(chosen) < len(labels) else 0)  # Clear of the groups that are left out.
    return [
        _Block(labels, chosen[records], first, weights[records], child)
        for records, first, child in zip(
            np.split(order, bounds[1:-1]), firsts, generator.spawn(plan.blocks), strict=True
        )
    ]


def _anneal_block(points: Floats, k: int, temperature: float, block: _Block) -> None:
    labels = np.unique(block.labels[block.records], return_inverse=True)[1]
    work = block.weights.sum()
    if work >= 1 and labels.any():
        groups = new_groups(points.take(block.records, axis=0), labels, k)
        neighbours = find_neighbours(groups.points, k, _NEIGHBOURS, block.generator)
        shares = block.weights * (_VISITS_PER_RECORD * len(labels) / work) + block.generator.random(len(labels))
        visits = np.repeat(np.arange(len(labels)), shares.astype(np.int64))
        anneal(groups, neighbours, new_trial(groups), visits, int(work), temperature, new_dice(block.generator))
        labels = groups.labels
    block.labels[block.records] = block.first_label + labels


SEARCH = Algorithm(search, takes_effort=True)

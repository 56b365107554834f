"""Where rows repeat or tails are long, a few groups have nearly all the loss. A round can leave the others out."""

import numpy as np

from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.partition import stable_order

_NEARLY_ALL = 0.95


def count_costly(costs: Floats, sizes: Integers) -> int:
    """How many records the groups have that make up nearly all the cost."""
    order = stable_order(-costs)
    totals = np.cumsum(costs[order])
    return int(sizes[order[: 1 + np.searchsorted(totals, _NEARLY_ALL * totals[-1])]].sum())


def costliest_records(
    labels: Integers, costs: Floats, count: int, generator: np.random.Generator
) -> tuple[Integers, Integers, Integers]:
    """At least `count` records in whole groups, those groups, and the place of each record's group among them.

    `costs` are the groups' means. Some cheap groups get in by luck, as the costly ones need partners.
    """
    if count >= len(labels):
        return np.arange(len(labels)), np.arange(len(costs)), labels
    order = stable_order(-costs / np.sqrt(1 - generator.random(len(costs))))
    is_chosen = np.zeros(len(costs), np.bool_)
    is_chosen[order[: 1 + np.searchsorted(np.cumsum(np.bincount(labels)[order]), count)]] = True
    records = np.flatnonzero(is_chosen[labels])
    return records, np.flatnonzero(is_chosen), (np.cumsum(is_chosen) - 1)[labels[records]]

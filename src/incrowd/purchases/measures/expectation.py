"""How many dummies random groups of equal size would need. It takes no grouping to work this out.

For n customers in c groups of size s, where d customers bought an item and there are N real pairs:

exact = n * sum over items of (1 - C(n - d, s) / C(n, s)) - N
approximate = -h n^3 / (2 c^2) + (b + h / 2) n^2 / c - b n

b is the mean size of a set, and h the mean overlap of two. The second starts to fall past s = b / h + 1/2.
"""

from dataclasses import dataclass

import numpy as np

from incrowd.core.arrays import Integers
from incrowd.core.errors import SettingsError
from incrowd.core.results import counted


@dataclass(frozen=True, kw_only=True)
class ExpectedDummies:
    groups: int
    exact: float
    approximate: float | None  # By Ito, Harada and Kikuchi. None where their formula has turned down.


def group_count(customers: int, k: int | None, groups: int | None) -> int:
    """As many groups as k allows, unless told: splitting a group never adds dummies."""
    size = k or 1
    count = groups or max(1, customers // size)
    if count * size > customers:
        raise SettingsError(
            f"{counted(count, 'group')} of at least {size} cannot be made from {counted(customers, 'customer')}. "
            "Lower `k` or `groups`."
        )
    return count


def expected_dummies(buyers: Integers, customers: int, groups: int) -> ExpectedDummies:
    """`buyers` has, for each item, the number of customers who bought it."""
    size, larger = divmod(customers, groups)
    pairs = buyers.sum()
    released = (groups - larger) * size * _expected_union(buyers, customers, size)
    if larger:
        released += larger * (size + 1) * _expected_union(buyers, customers, size + 1)
    mean_set = pairs / customers
    mean_overlap = (buyers * (buyers - 1.0)).sum() / max(1, customers * (customers - 1))
    mean_size = customers / groups
    # Inclusion and exclusion, stopped after pairs. The last term is b * n, where Ito et al.'s slide has b * c.
    union = mean_size * mean_set - mean_size * (mean_size - 1) * mean_overlap / 2
    is_rising = (mean_size - 0.5) * mean_overlap <= mean_set
    approximate = float(customers * union - pairs) if is_rising else None
    return ExpectedDummies(groups=groups, exact=float(released - pairs), approximate=approximate)


def _expected_union(buyers: Integers, customers: int, size: int) -> float:
    """An item is missing from a group with the chance C(n - buyers, size) / C(n, size)."""
    others = np.arange(buyers.max(initial=0))
    missing = np.cumprod(np.append(1.0, np.maximum(customers - size - others, 0) / (customers - others)))
    return float((1 - missing[buyers]).sum())

"""What baskets show: association rules and common pairs to an analyst, and their content to an attacker."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from incrowd.core.arrays import Integers
from incrowd.purchases.measures.unicity import draw_known
from incrowd.sets.sparse import Sets, classes_of, set_sizes

SUPPORT, CONFIDENCE, COMMONEST = 0.01, 0.5, 100
_POPULAR_ITEMS = 2000
_DRAWS = 2000
_MOST_CELLS = 1 << 24  # Of draws times baskets or items, at once.


class Baskets(NamedTuple):
    sets: Sets  # The distinct ones.
    copies: Integers

    @classmethod
    def of(cls, sets: Sets) -> Self:
        _, firsts, copies = np.unique(classes_of(sets), return_index=True, return_counts=True)
        return cls(sets[firsts], copies)

    @property
    def mean_size(self) -> float:
        return float(set_sizes(self.sets) @ self.copies / self.copies.sum())

    def rules_and_pairs(self) -> tuple[Integers, Integers]:
        """Each as one number. A pair that ties with the last of the commonest is one of them."""
        supports, width = np.asarray(self.sets.T @ self.copies), self.sets.shape[1]
        popular = np.sort(np.argsort(-supports, kind="stable")[:_POPULAR_ITEMS])
        sets = self.sets[:, popular]
        together = (sets.T @ csr_array(sets.multiply(self.copies[:, None]))).tocoo()
        first, second, counts = popular[together.row], popular[together.col], together.data
        codes = first * width + second
        is_rule = (first != second) & (counts >= SUPPORT * self.copies.sum()) & (counts >= CONFIDENCE * supports[first])
        least = np.sort(counts[first < second])[-COMMONEST:].min(initial=counts.max())
        return codes[is_rule], codes[(first < second) & (counts >= least)]


def precision_and_recall(true: Integers, found: Integers) -> tuple[float | None, float | None]:
    both = len(np.intersect1d(true, found, assume_unique=True))
    return both / len(found) if len(found) else None, both / len(true) if len(true) else None


def disclosure(real: Sets, released: Baskets) -> tuple[float | None, float | None]:
    """Someone knows two items of a real basket, and infers those that every released basket with both has too.

    This gives the mean share of the basket's other items that they learn, and how many of their inferences are right.
    """
    real = real[set_sizes(real) > 2]
    if not real.shape[0]:
        return None, None
    owners, known = draw_known(real, _DRAWS, np.random.default_rng(0))
    holders, learnt, inferred = csr_array(released.sets.T), np.zeros(_DRAWS), 0
    for draws in np.array_split(np.arange(_DRAWS), min(_DRAWS, 1 + _DRAWS * max(holders.shape) // _MOST_CELLS)):
        fitting = csr_array(holders[known[draws, 0]].multiply(holders[known[draws, 1]]))
        shared, fits = csr_array(fitting @ released.sets), set_sizes(fitting)
        shared.data = (shared.data == np.repeat(fits, set_sizes(shared))).astype(np.int32)
        learnt[draws] = shared.multiply(real[owners[draws]]).sum(axis=1) - 2 * (fits > 0)
        inferred += int(shared.data.sum() - 2 * (fits > 0).sum())
    return float((learnt / (set_sizes(real)[owners] - 2)).mean()), float(learnt.sum() / inferred) if inferred else None

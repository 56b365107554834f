"""Bins for generated events or cases, drawn from noisy histograms of the real ones.

Privacy: which histograms there are, and the cap, are read off the generated log, which is public by then. Each real
value is counted in one histogram, and a case's counts are scaled down to the cap.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from incrowd.arrays import Flags, Floats, Integers
from incrowd.logs.methods.private.bounds import clear_level
from incrowd.logs.methods.private.cases import Allowance
from incrowd.noise.capping import UNIT, capped_counts, owner_norms, owner_weights, sensitivity_of

_LEAST_IN_A_HISTOGRAM = 10  # In deviations of the noise.
_MOST_CELLS = 50_000


class Things(NamedTuple):
    """Events or cases."""

    owners: Integers
    kinds: Sequence[Integers]  # From fine to coarse. A kind that is frequent gets a histogram of its own.

    def where(self, is_kept: Flags) -> "Things":
        return Things(self.owners[is_kept], [kind[is_kept] for kind in self.kinds])


def drawn_bins(
    allowance: Allowance, purpose: str, real: Things, bins: Integers, made: Things, width: int, is_ordered: bool
) -> Integers | None:
    """A bin for each thing that was `made`. None if nothing stands clear of the noise."""
    if not len(made.owners):
        return np.zeros(0, np.int64)
    budget, share = allowance.budget, allowance.share
    norms = owner_norms(made.owners, made.kinds[-1] if made.kinds else 0 * made.owners, budget.norm, 0)
    cap = float(np.median(norms[norms > 0]))
    deviation = budget.deviation(share, sensitivity_of(cap)) / UNIT
    weights = owner_weights(norms, cap)[made.owners] / UNIT
    real_rows, made_rows, rows = _rows(real, made, weights, _LEAST_IN_A_HISTOGRAM * deviation, _MOST_CELLS // width)
    counts = capped_counts(real.owners, real_rows * width + bins, rows * width, cap, budget.norm)
    noisy = budget.counts(purpose, share, counts, sensitivity_of(cap)).reshape(rows, width) / UNIT
    is_clear = noisy > max(clear_level(budget, deviation, 50 * width), 0.01)
    if is_ordered:
        is_near = np.pad(is_clear[:, 1:], ((0, 0), (0, 1))) | np.pad(is_clear[:, :-1], ((0, 0), (1, 0)))
        is_clear |= is_near & (noisy > deviation)
    if not is_clear.any():
        return None
    believed = noisy * is_clear
    believed[~is_clear.any(axis=1)] = believed.sum(axis=0)
    bounds = np.cumsum(believed / believed.sum(axis=1, keepdims=True))
    cells = np.searchsorted(bounds, made_rows + allowance.generator.uniform(1e-9, 1 - 1e-9, len(made_rows)))
    return cells % width


def _rows(real: Things, made: Things, weights: Floats, least: float, most: int) -> tuple[Integers, Integers, int]:
    """Row 0 is for whatever has no frequent kind."""
    real_rows, made_rows, rows = np.zeros_like(real.owners), np.zeros_like(made.owners), 1
    for real_kinds, made_kinds in zip(real.kinds, made.kinds, strict=True):
        kinds, places = np.unique(made_kinds[made_rows == 0], return_inverse=True)
        totals = np.bincount(places, weights[made_rows == 0])
        largest = np.argsort(-totals, kind="stable")[: most // len(made.kinds)]
        frequent = np.sort(kinds[largest[totals[largest] >= least]])
        for each_rows, each_kinds in ((real_rows, real_kinds), (made_rows, made_kinds)):
            gets_row = (each_rows == 0) & np.isin(each_kinds, frequent)
            each_rows[gets_row] = rows + np.searchsorted(frequent, each_kinds[gets_row])
        rows += len(frequent)
    return real_rows, made_rows, rows

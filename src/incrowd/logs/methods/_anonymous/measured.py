"""Numbers of events or cases, and the quantile values that groups take in their place."""

from typing import NamedTuple

import numpy as np
import polars as pl

from incrowd.core.arrays import Flags, Floats, Integers
from incrowd.grouping.calibration import quantile_values
from incrowd.logs.dataset import Log
from incrowd.logs.traces import codes_of

_GROUPS_IN_A_KIND, _MOST_LENGTHS = 50, 8


class Measured(NamedTuple):
    """Real values, with NaN for a gap."""

    values: Floats
    people: Integers  # Negative where unknown.
    strata: Integers  # Such as the edge of a wait.
    pools: Integers  # A coarser kind, such as its activity, for a stratum of too few people.
    k: int

    def calibrated(self, means: Floats, sizes: Integers, strata: Integers, pools: Integers) -> Floats:
        """For each group, a mean of k people's values. NaN where its own mean is, or too few people have any."""
        if np.isnan(self.values).all():
            return np.full(len(means), np.nan)
        found = quantile_values(
            means,
            sizes.astype(np.float64),
            self.values,
            self.k,
            people=self.people,
            strata=(strata, self.strata),
            caps_people=True,
        )
        for of_groups, of_values in ((pools, self.pools), (0 * pools, 0 * self.pools)):
            if (is_left := np.isnan(found) & ~np.isnan(means)).any():
                found[is_left] = self._nearest_slices(means[is_left], of_groups[is_left], of_values)
        return found

    def usual(self, strata: Integers, pools: Integers) -> Floats:
        """The median of each stratum that k people have, or else of its pool, or else of all."""
        known = self._frame().drop_nans("value")
        wanted = pl.DataFrame({"stratum": strata, "pool": pools, "all": 0 * pools})
        for key in wanted.columns:
            is_common = pl.col("person").filter(pl.col("person") >= 0).n_unique() >= self.k
            medians = known.group_by(key).agg(pl.when(is_common).then(pl.col("value").median()).alias(f"by {key}"))
            wanted = wanted.join(medians, on=key, how="left", maintain_order="left")
        return wanted.select(pl.coalesce(pl.col("^by .*$"), 0.0)).to_series().to_numpy()

    def _frame(self) -> pl.DataFrame:
        columns = {"stratum": self.strata, "pool": self.pools, "all": 0 * self.pools}
        return pl.DataFrame({"value": self.values, "person": self.people, **columns})

    def _nearest_slices(self, means: Floats, of_groups: Integers, of_values: Integers) -> Floats:
        rows = np.flatnonzero(np.isin(of_values, of_groups) & ~np.isnan(self.values))
        if not len(rows):
            return np.full(len(means), np.nan)
        values, pools = self.values[rows], of_values[rows]
        slices = quantile_values(
            values,
            np.ones(len(rows)),
            values,
            self.k,
            people=self.people[rows],
            strata=(pools, pools),
            caps_people=True,
        )
        offered = pl.DataFrame({"pool": pools, "near": values, "value": slices}).sort("near")
        wanted = pl.DataFrame({"pool": of_groups, "near": means}).with_row_index().sort("near")
        found = wanted.join_asof(offered, on="near", by="pool", strategy="nearest", check_sortedness=False)
        return found.sort("index")["value"].to_numpy()


def people_of(log: Log) -> Integers:
    """Each case's person, or -1."""
    people, is_known = log.people
    return np.where(is_known, people, -1)


def means_by(cells: Integers, values: Floats, counts: Flags | None = None) -> Floats:
    """Of the values that count. NaN for a cell with none."""
    counts = np.ones(len(cells), np.bool_) if counts is None else counts
    sizes = np.bincount(cells, counts)
    # Each is divided first, so that no sum overflows.
    means = np.bincount(cells[counts], values[counts] / sizes[cells[counts]], len(sizes))
    return np.where(sizes > 0, means, np.nan)


def kinds_of_cases(targets: Integers, lengths: Integers, outcomes: Integers, k: int) -> Integers:
    """Strata for the quantile values of whole cases: each frequent variant, and the others by outcome and length.

    Groups of rare variants have little choice of members, and so have middling means. Ranked among all groups, they
    would leave both tails to the frequent variants.
    """
    cases = pl.DataFrame({"target": targets, "length": lengths, "outcome": outcomes})
    cases = cases.with_columns(own=pl.when(pl.len().over("target") >= _GROUPS_IN_A_KIND * k).then("target"))
    parts = (pl.len() // (_GROUPS_IN_A_KIND * k)).clip(1, _MOST_LENGTHS)
    part = ((pl.col("length").rank("min") - 1).cast(pl.Int64) * parts // pl.len()).over("outcome", "own")
    return codes_of(*cases.select("outcome", "own", part))

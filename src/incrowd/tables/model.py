"""A table's quasi-identifiers as points, and the loss of replacing them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from incrowd.arrays import Flags, Floats, Integers
from incrowd.files.numbers import numbers
from incrowd.files.source import Source

_NOT_NUMERIC = (
    "Quasi-identifiers must be numbers: correct it, or name other columns with --quasi. "
    "A column with no role is left out."
)


def quasi_values(source: Source, names: Sequence[str]) -> Floats:
    values = np.empty((source.frame.height, len(names)), order="F")
    for number, name in enumerate(names):
        column = numbers(source, name, _NOT_NUMERIC)
        way_out = "Fill it in, remove the row, or name other columns with --quasi."
        source.refuse(column.is_null(), name, "the value is missing", way_out)
        if source.frame.schema[name] == pl.String:
            is_code = source.frame[name].str.contains(r"^\s*0\d+\s*$")
            source.refuse(is_code, name, "a leading zero makes this a code, which has no mean", _NOT_NUMERIC)
        values[:, number] = column.to_numpy()
    return values


class Scale(NamedTuple):
    """Turns values into z-scores. A constant column gets a spread of 1, and so adds nothing."""

    exponents: Integers  # Dividing by these powers of two first is exact, and keeps sums and squares from overflowing.
    means: Floats
    spreads: Floats
    varies: Flags

    @classmethod
    def of(cls, values: Floats) -> Self:
        exponents = _exponents(values)
        small = np.ldexp(values, -exponents)
        varies = (values != values[0]).any(axis=0)
        return cls(
            exponents, np.where(varies, small.mean(axis=0), small[0]), np.where(varies, small.std(axis=0), 1.0), varies
        )

    def scores(self, values: Floats) -> Floats:
        scores: Floats = (np.ldexp(values, -self.exponents) - self.means) / self.spreads
        return scores

    def overall(self, column_losses: Floats) -> float:
        """SSE / SST of the z-scored table, in which every column that varies counts the same."""
        return float(column_losses[self.varies].mean()) if self.varies.any() else 0.0


def group_centres(values: Floats, labels: Integers) -> Floats:
    """Each record's group mean. Where a group's values are all the same, it is exactly that value."""
    exponents, sizes = _exponents(values), np.bincount(labels)
    centres = np.empty_like(values)
    for number, column in enumerate(values.T):
        lowest, highest = np.full(len(sizes), np.inf), np.full(len(sizes), -np.inf)
        np.minimum.at(lowest, labels, column)
        np.maximum.at(highest, labels, column)
        means = np.bincount(labels, np.ldexp(column, -exponents[number])) / sizes
        centres[:, number] = (np.clip(np.ldexp(means, exponents[number]), lowest, highest) + 0.0)[labels]
    return centres


def column_losses(before: Floats, after: Floats) -> Floats:
    """SSE / SST for each column of z-scores."""
    losses: Floats = ((before - after) ** 2).mean(axis=0)
    return losses


def _exponents(values: Floats) -> Integers:
    exponents: Integers = np.frexp(np.abs(values).max(axis=0))[1]
    return exponents

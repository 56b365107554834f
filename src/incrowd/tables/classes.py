"""Rows that are equal, cell for cell, in some columns."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from incrowd.arrays import Integers
from incrowd.files.cells import exact_cells


def class_sizes(frame: pl.DataFrame, names: Sequence[str]) -> Integers:
    """In no order."""
    cells = exact_cells(frame, names)
    return cells.group_by(cells.columns).len()["len"].to_numpy().astype(np.int64)


def class_numbers(frame: pl.DataFrame, names: Sequence[str]) -> Integers:
    """Each row's class, numbered from 0 in the order in which they first appear."""
    cells = exact_cells(frame, names)
    firsts = cells.with_row_index().select(pl.col("index").min().over(cells.columns)).to_series().to_numpy()
    numbers: Integers = (np.cumsum(firsts == np.arange(len(firsts))) - 1)[firsts]
    return numbers

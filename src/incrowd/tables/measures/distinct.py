"""Columns as whole numbers. Each different cell is read once, however many rows have it."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from incrowd.core.arrays import Flags, Integers
from incrowd.io.cells import places_among
from incrowd.io.codebook import Codebook
from incrowd.io.kinds import categories
from incrowd.io.numbers import is_plain_number
from incrowd.io.source import Source
from incrowd.privacy.diversity import Ranked
from incrowd.privacy.equivalence_classes import class_numbers
from incrowd.tables.models.written import ranked_secrets

_FEW = 20_000  # So many values fit in the cache, where looking each cell up is quicker than sorting.


def first_of_each(classes: Integers) -> Integers:
    """The first row of each class, for classes that are numbered in the order in which they appear."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(classes), prepend=-1))


def has_one_holder(keys: Integers, holders: Integers) -> Flags:
    """For each key, whether all its rows have the same holder."""
    anyone = np.empty(keys.max(initial=0) + 1, np.int64)
    anyone[keys] = holders
    is_single: Flags = np.bincount(keys, holders != anyone[keys]) == 0
    return is_single


def category_numbers(source: Source, name: str) -> Integers:
    """From 0. Cells that differ only in padding, or in how they mark a gap, share one."""
    source.require_plain(name)
    written, numbers = distinct_cells(source.frame[name])
    if written.dtype == pl.String and is_plain_number(written.drop_nulls()).all():  # None is padded, or a mark.
        return numbers
    return distinct_cells(categories(written))[1][numbers]


def secrets_of(
    frame: pl.DataFrame, codebook: Codebook, names: Sequence[str], nominal: Collection[str]
) -> dict[str, Ranked]:
    """What `ranked_secrets` gives."""
    secrets = {}
    for name in names:
        cells, numbers = distinct_cells(frame[name])
        ranks, is_missing, is_blank, is_ordered = ranked_secrets(cells.to_frame(), codebook, [name], nominal)[name]
        secrets[name] = Ranked(ranks[numbers], is_missing[numbers], is_blank[numbers], is_ordered)
    return secrets


def distinct_cells(cells: pl.Series) -> tuple[pl.Series, Integers]:
    """The different cells, and each row's place among them."""
    if cells.dtype == pl.String and cells.approx_n_unique() <= _FEW:  # type: ignore[operator]
        few = cells.unique(maintain_order=True)
        return few, places_among(few, cells)
    numbers = class_numbers(cells.to_frame(), [cells.name])
    return cells.gather(first_of_each(numbers)), numbers

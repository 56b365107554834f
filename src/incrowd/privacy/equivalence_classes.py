"""Equivalence classes: rows that are equal, cell for cell, in some columns. For checks and measures, not methods."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from incrowd.core.arrays import Flags, Integers
from incrowd.core.results import counted
from incrowd.io.cells import exact_cells
from incrowd.io.identifiers import identifiers


def class_sizes(frame: pl.DataFrame, names: Sequence[str]) -> Integers:
    """In no order."""
    sizes = np.bincount(_first_equal_rows(exact_cells(frame, names)))
    return sizes[sizes > 0]


def class_numbers(frame: pl.DataFrame, names: Sequence[str]) -> Integers:
    """Each row's class, numbered from 0 in the order in which they first appear."""
    firsts = _first_equal_rows(exact_cells(frame, names))
    numbers: Integers = (np.cumsum(firsts == np.arange(len(firsts))) - 1)[firsts]
    return numbers


def _first_equal_rows(cells: pl.DataFrame) -> Integers:
    """Grouping whole rows copies the table several times. So hashes are grouped, and every match is then checked."""
    firsts = _first_with_hash(_hashes(cells).to_series().to_numpy())
    later = pl.Series(np.flatnonzero(firsts != np.arange(len(firsts)))).cast(pl.get_index_type())
    earlier = pl.Series(firsts).gather(later).cast(pl.get_index_type())
    differs = np.zeros(len(later), np.bool_)
    for column in cells:
        differs |= column.gather(later).ne_missing(column.gather(earlier)).to_numpy()
    if len(strays := later.to_numpy()[differs]):  # Whatever equals one of them has its hash, and so strays too.
        firsts[strays] = strays[_first_in_group(cells[strays])]
    return firsts


def _first_with_hash(hashes: np.ndarray) -> Integers:
    """Each row's number takes the place of the low bits, so that one quick sort brings the first row to the front."""
    bits = len(hashes).bit_length()
    keys = np.sort(hashes.view(np.int64) >> bits << bits | np.arange(len(hashes)))
    rows, high = keys & ((1 << bits) - 1), keys >> bits
    starts = np.flatnonzero(np.diff(high, prepend=high[:1] - 1))
    firsts = np.empty(len(hashes), np.int64)
    firsts[rows] = np.repeat(rows[starts], np.diff(starts, append=len(rows)))
    return firsts


def _hashes(cells: pl.DataFrame) -> pl.DataFrame:
    hashes = np.zeros(cells.height, np.uint64)
    for column in cells:
        hashes *= np.uint64(0x9E3779B97F4A7C15)
        hashes += column.hash().to_numpy()
    return pl.DataFrame({"hash": hashes})


def _first_in_group(keys: pl.DataFrame) -> Integers:
    return (
        keys.with_row_index().select(pl.col("index").min().over(keys.columns)).to_series().to_numpy().astype(np.int64)
    )


def row_for_row_classes(classes: Integers, links: Sequence[Integers]) -> Integers:
    """Each row's class, for someone who also sees the other rows of its unit.

    `links` numbers the units, from the outermost in: households, say, and then the people in them.
    """
    kinds, parts = classes, np.arange(len(classes))
    seen = {"class": classes}
    for depth, units in enumerate(reversed(links)):
        members = pl.DataFrame({"unit": units, "part": parts, "kind": kinds}).unique(["unit", "part"])
        contents = members.group_by("unit").agg(pl.col("kind").sort().cast(pl.String).str.join(",")).sort("unit")
        kinds, parts = class_numbers(contents, ["kind"])[units], units
        seen[f"unit{depth}"] = kinds
    return class_numbers(pl.DataFrame(seen), list(seen))


def unit_classes(classes: Integers, units: Integers) -> Integers:
    """For each row, the class of its whole unit. `classes` are those of `row_for_row_classes`."""
    lowest = np.full(units.max() + 1, len(classes))
    np.minimum.at(lowest, units, classes)
    return np.unique(lowest[units], return_inverse=True)[1]


def joined_owners(links: Sequence[Integers]) -> Integers:
    """One number for all rows that any of these ids ties together, also by way of other rows."""
    if len(links) == 1:
        return links[0]
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rows = np.tile(np.arange(len(links[0])), len(links))
    firsts = np.concatenate([np.unique(each, return_index=True)[1][each] for each in links])
    ties = coo_array((np.ones(len(rows)), (rows, firsts)), shape=(len(links[0]),) * 2)
    return connected_components(ties, directed=False)[1].astype(np.int64)


def id_numbers(ids: pl.Series) -> Integers:
    """From 0. Each missing id is another one."""
    ids = identifiers(ids)
    rows = ids.to_frame("id").with_columns(own=pl.when(pl.col("id").is_null()).then(pl.int_range(pl.len())))
    return class_numbers(rows, rows.columns)


def people_in_classes(classes: Integers, people: Integers, is_known: Flags | None = None) -> Integers:
    """How many different people each class has. One who is not known counts for nobody."""
    members = pl.DataFrame({"class": classes, "person": people}).filter(True if is_known is None else is_known)
    return np.bincount(members.unique()["class"].to_numpy(), minlength=classes.max() + 1)


def rare_value_problems(released: pl.Series, original: pl.Series, people: pl.Series, k: int) -> list[str]:
    """`original` has the different values of the input, and `people` how many have each. No file can show this."""
    shown = released.drop_nulls().unique().to_frame("cell")
    if released.dtype == pl.String:  # A blank tells nothing, even if the input had a few.
        shown = shown.filter(pl.col("cell") != "*")
    rare = original.filter(people < k).to_frame("cell")
    found = 0 if shown.is_empty() or rare.is_empty() else shown.join(rare.cast(shown.schema), on="cell").height
    return [f"{released.name} shows {counted(found, 'value')} that fewer than {k} people have."] if found else []

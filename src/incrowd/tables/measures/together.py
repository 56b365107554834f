"""What the rows outside the guarantee give away together: their number, their kept cells and their intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from incrowd.core.arrays import Integers
from incrowd.core.results import Grid, Section, percent
from incrowd.core.wording import listed
from incrowd.privacy.equivalence_classes import class_numbers
from incrowd.tables.measures.distinct import has_one_holder

Hashes = NDArray[np.uint64]


class Part(NamedTuple):
    """One table's rows."""

    name: str  # Empty for the main table.
    units: Integers  # A unit is what stays linked in the release.
    kept: pl.DataFrame
    dates: Sequence[pl.Series]  # Those that move together.


@dataclass(frozen=True, kw_only=True)
class Knowledge:
    """The shares of the people, or of the linked units, that it singles out."""

    knows: str
    alone: float
    with_quasi: float


def together(known: pl.DataFrame, parts: Sequence[Part]) -> tuple[Knowledge, ...]:
    """`known` has the covered columns of the first part, which is the main table. The last entry is for everything.

    Rows are told apart by their hashes, which is close enough for a measurement.
    """
    count = parts[0].units.max() + 1
    own = pl.DataFrame({"unit": parts[0].units, "hash": _hashes(known)}).unique()
    classes, found = _sums(own["hash"].to_numpy(), own["unit"].to_numpy(), count), []

    def add(knows: str, facts: Hashes, units: Integers) -> None:
        shares = [_singled_out(each, units, count) for each in (facts, facts + _mixed(classes)[units])]
        found.append(Knowledge(knows=knows, alone=shares[0], with_quasi=shares[1]))

    everyone, days = np.arange(count), _days_since_first(parts, count)
    sizes = pl.DataFrame([np.bincount(each.units, minlength=count) for each in parts], orient="col")
    if len(parts) > 1:
        add("The number of rows in each table", _hashes(sizes), everyone)
    for part in (each for each in parts if each.kept.width):
        add(
            f"{listed(part.kept.columns, 3)} in one row" + (f" of {part.name}" if part.name else ""),
            _hashes(part.kept),
            part.units,
        )

    def wholes(frames: Sequence[pl.DataFrame]) -> Hashes:
        sums = [
            _sums(_hashes(frame), part.units, count) for part, frame in zip(parts, frames, strict=True) if frame.width
        ]
        return _hashes(sizes.hstack(pl.DataFrame({f"sum{number}": each for number, each in enumerate(sums)})))

    if any(part.dates for part in parts):
        add("The days between all their dates", wholes(days), everyone)
    add(
        "All of these",
        wholes([pl.DataFrame([*part.kept, *own_days]) for part, own_days in zip(parts, days, strict=True)]),
        everyone,
    )
    return tuple(found)


def marks(parts: Sequence[Part], count: int) -> Integers:
    """For each of `count` units, a hash of its rows in these tables."""
    sums = {}
    for part in parts:
        cells = pl.DataFrame([pl.Series("\0row", np.ones(len(part.units), np.int8)), *part.kept, *part.dates])
        texts = cells.cast({pl.Categorical: pl.String})  # Codes follow the order of the input.
        sums[part.name] = _sums(_hashes(texts), part.units, count)
    return _hashes(pl.DataFrame(sums)).view(np.int64)


def together_sections(found: Sequence[Knowledge]) -> list[Section]:
    rows = [(each.knows, percent(each.alone), percent(each.with_quasi)) for each in found]
    grid = Grid(("Singled out by someone who knows", "Alone", "With the quasi-identifiers"), rows)
    return [("What kept rows and intervals give away", [grid] if rows else [])]


def _days_since_first(parts: Sequence[Part], count: int) -> list[pl.DataFrame]:
    days = [[each.dt.date().to_physical() for each in part.dates] for part in parts]
    firsts = np.full(count, np.iinfo(np.int32).max)
    for part, columns in zip(parts, days, strict=True):
        for column in columns:
            np.minimum.at(firsts, part.units, column.fill_null(np.iinfo(np.int32).max).to_numpy())
    return [
        pl.DataFrame([each - pl.Series(firsts[part.units]) for each in columns])
        for part, columns in zip(parts, days, strict=True)
    ]


def _hashes(frame: pl.DataFrame) -> Hashes:
    hashes = np.zeros(frame.height, np.uint64)
    for column in frame:
        hashes = _mixed(hashes + column.hash().to_numpy())
    return hashes


def _mixed(values: Hashes) -> Hashes:
    return pl.Series(values).hash().to_numpy()


def _sums(hashes: Hashes, units: Integers, count: int) -> Hashes:
    """A hash of each unit's rows, in whatever order."""
    sums = np.zeros(count, np.uint64)
    np.add.at(sums, units, hashes)
    return sums


def _singled_out(facts: Hashes, units: Integers, count: int) -> float:
    """The share of the units with a fact that no other has."""
    kinds = class_numbers(pl.DataFrame({"fact": facts}), ["fact"])
    return int(np.count_nonzero(np.bincount(units[has_one_holder(kinds, units)[kinds]]))) / int(count)

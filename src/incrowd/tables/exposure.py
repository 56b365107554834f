"""`table risk`: how many rows share each row's quasi-identifiers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import polars as pl

from incrowd.files.cells import exact_cells
from incrowd.files.reading import Data, read
from incrowd.files.source import ReadOptions
from incrowd.results import PRIVATE, Frozen, Grid, Result, Section, percent
from incrowd.settings import Names, listed
from incrowd.tables.roles import assign_roles

_BANDS = (("1 (unique)", 1, 1), ("2", 2, 2), ("3 to 4", 3, 4), ("5 to 9", 5, 9), ("10 or more", 10, np.inf))


@dataclass(frozen=True, repr=False)
class TableRisk(Result):
    """A class is the rows that are equal in all quasi-identifiers."""

    quasi: tuple[str, ...]
    rows: int
    classes: int
    smallest_class: int
    unique_share: float
    highest_risk: float  # The chance of picking the right row, for the most exposed person.
    average_risk: float
    class_sizes: Mapping[int, int]  # How many classes there are of each size.
    notes: tuple[str, ...] = ()

    def _figures(self) -> dict[str, str]:
        return {
            "Rows that are unique": percent(self.unique_share),
            "Smallest class of equal rows": f"{self.smallest_class:,}",
            "Chance to pick a person's row, at worst": percent(self.highest_risk),
            "Chance to pick a person's row, on average": percent(self.average_risk),
        }

    def _sections(self) -> list[Section]:
        bands = []
        for label, least, most in _BANDS:
            rows = sum(size * count for size, count in self.class_sizes.items() if least <= size <= most)
            bands.append((label, f"{rows:,}", percent(rows / self.rows)))
        knows = f"For someone who knows a person's {listed(self.quasi, 20)}, and that the person is in the table:"
        return [
            ("Risk", [knows, Grid(("Rows", f"{self.rows:,}"), list(self._figures().items()))]),
            ("Classes of equal rows", [Grid(("Size", "Rows", "Share"), bands)]),
            ("Notes", [*self.notes, PRIVATE]),
        ]


def risk(data: Data, *, quasi: Names | None = None, **reading: Unpack[ReadOptions]) -> TableRisk:
    """Measure how identifiable the rows of a table are.

    `quasi` names the columns that an outsider could know: all of them by default. They may be of any type,
    and missing counts as a value of its own.
    """
    source = read(data, reading)
    return measure_risk(source.frame, assign_roles(source, quasi, None, ignore_labels=True).quasi, source.notes)


def measure_risk(frame: pl.DataFrame, quasi: Sequence[str], notes: tuple[str, ...] = ()) -> TableRisk:
    keys = exact_cells(frame, quasi)
    sizes, counts = np.unique(keys.group_by(keys.columns).len()["len"].to_numpy(), return_counts=True)
    class_sizes = dict(zip(sizes.tolist(), counts.tolist(), strict=True))
    classes, smallest = int(counts.sum()), int(sizes[0])
    return TableRisk(
        quasi=tuple(quasi),
        rows=frame.height,
        classes=classes,
        smallest_class=smallest,
        unique_share=class_sizes.get(1, 0) / frame.height,
        highest_risk=1 / smallest,
        average_risk=classes / frame.height,
        class_sizes=Frozen(class_sizes),
        notes=notes,
    )

"""`table compare`: what a release lost, and what record linkage still achieves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import polars as pl

from incrowd.arrays import Floats, Integers
from incrowd.errors import InputError, SettingsError
from incrowd.files.mapping import WRONG_MAPPING, read_mapping
from incrowd.files.reading import Data, read, read_release
from incrowd.files.source import ReadOptions, Source
from incrowd.files.writing import unescaped
from incrowd.manifest import manifest_beside
from incrowd.results import PRIVATE, Frozen, Grid, Result, Section, counted, percent
from incrowd.settings import Names, listed
from incrowd.tables.exposure import measure_risk
from incrowd.tables.linkage import linkage_rate
from incrowd.tables.model import Scale, column_losses, quasi_values

_SAME = 1e-6


@dataclass(frozen=True)
class ColumnChange:
    loss: float
    mean_shift: float  # In standard deviations of the original.
    variance_change: float  # As a share of the original variance.


@dataclass(frozen=True, repr=False)
class TableComparison(Result):
    loss: float
    columns: Mapping[str, ColumnChange]
    mean_correlation_change: float | None  # Absolute, over all pairs of columns. None with fewer than two.
    largest_correlation_change: float | None
    smallest_class: int
    linkage: float | None  # None if the rows cannot be paired.
    linkage_targets: int
    notes: tuple[str, ...]

    def _sections(self) -> list[Section]:
        rows = [
            (name, percent(change.loss), f"{round(change.mean_shift, 4) + 0.0:.4f}", percent(change.variance_change))
            for name, change in self.columns.items()
        ]
        loss: list[str | Grid] = [
            f"{percent(self.loss)} of the variance overall (SSE / SST).",
            Grid(("Column", "Loss", "Mean shift (sd)", "Variance change"), rows),
        ]
        if self.mean_correlation_change is not None:
            loss.append(
                f"Correlations changed by {self.mean_correlation_change:.4f} on average, "
                f"and by {self.largest_correlation_change:.4f} at most."
            )
        size = self.smallest_class
        bound = f"The smallest class has {counted(size, 'row')}, which allows at most {percent(1 / size)}."
        linkage = "Not measured: it needs --mapping."
        if self.linkage is not None:
            linkage = (
                "An attacker who holds the original and picks the nearest released row is right for "
                f"{percent(self.linkage)} of {self.linkage_targets:,} people."
            )
        return [("Loss", loss), ("Record linkage", [linkage, bound]), ("Notes", [*self.notes, PRIVATE])]


def compare(
    original: Data,
    release: Data,
    *,
    quasi: Names | None = None,
    mapping: Data | None = None,
    **reading: Unpack[ReadOptions],
) -> TableComparison:
    """Measure a release, ours or another tool's, against its original.

    `quasi` defaults to what the manifest says, or else to the shared columns that were changed. `mapping` pairs their
    rows. Without it, another tool's rows are taken to be in the original order.
    """
    manifest = manifest_beside(release, "table")
    first, second = read(original, reading), read_release(release, reading, is_ours=manifest is not None)
    if quasi is None:
        quasi = manifest.setting("quasi", list) if manifest else _changed_columns(first, second)
    names = first.columns(quasi, "--quasi")
    if not names:
        raise SettingsError(f"{first.name} and {second.name} have no column to compare. Check the files and --quasi.")
    released_names = [second.column(name, "--quasi") for name in names]
    values = quasi_values(first, names)
    scale = Scale.of(values)
    before, after = scale.scores(values), scale.scores(quasi_values(second, released_names))
    notes = [*first.notes, *second.notes]
    if others := [name for name in second.frame.columns if name not in released_names]:
        notes.append(
            f"The release also holds {listed(others)}. The attack here does not use that, but a real one could."
        )
    shifts = after.mean(axis=0) - before.mean(axis=0)
    variance_changes = after.var(axis=0) - before.var(axis=0)
    linkage, targets = None, 0
    if mapping is None and len(before) != len(after):
        raise InputError(f"{first.name} and {second.name} differ in their number of rows. Pair them with --mapping.")
    smallest_class = measure_risk(second.frame, released_names).smallest_class
    if mapping is None and not _is_in_order(before, after, smallest_class, is_ours=manifest is not None):
        losses = np.maximum(-variance_changes, 0.0)
        notes.append("The rows are in another order, so the loss comes from the variances: exact for group means.")
    else:
        originals, released = _pairs(mapping, first, second, notes)
        losses = column_losses(before[originals], after[released])
        linkage, targets = linkage_rate(before[originals], after, released)
    changes = np.abs(_correlations(after[:, scale.varies]) - _correlations(before[:, scale.varies]))
    figures = np.column_stack([losses, shifts, variance_changes]).tolist()
    return TableComparison(
        loss=scale.overall(losses),
        columns=Frozen({name: ColumnChange(*row) for name, row in zip(names, figures, strict=True)}),
        mean_correlation_change=float(changes.mean()) if len(changes) else None,
        largest_correlation_change=float(changes.max()) if len(changes) else None,
        smallest_class=smallest_class,
        linkage=linkage,
        linkage_targets=targets,
        notes=tuple(notes),
    )


def _pairs(mapping: Data | None, original: Source, release: Source, notes: list[str]) -> tuple[Integers, Integers]:
    """Row numbers from 0, in the original and in the release, that stand for the same person."""
    if mapping is None:
        notes.append("With no --mapping, the rows of both files were taken to be in the same order.")
        return np.arange(original.frame.height), np.arange(release.frame.height)
    link, sides = read_mapping(mapping), []
    for name, table in (("original", original), ("released", release)):
        rows = link.frame[link.column(name, "--mapping")].cast(pl.Int64, strict=False)
        is_row = rows.is_between(1, table.frame.height).fill_null(False)
        link.refuse(~is_row, name, f"the entry is no row number of {table.name}", WRONG_MAPPING)
        sides.append(rows.to_numpy() - 1)
    if unpaired := original.frame.height - link.frame.height:
        notes.append(f"Loss and linkage leave out {counted(unpaired, 'row')} that the mapping does not name.")
    return sides[0], sides[1]


def _changed_columns(original: Source, release: Source) -> list[str]:
    """The shared columns whose values differ, or else all shared ones."""
    shared = {name: found for name in original.frame.columns if (found := release.find(name))}
    for name, found in shared.items():
        original.require_plain(name)
        release.require_plain(found)

    def values(column: pl.Series) -> pl.Series:
        return unescaped(column.cast(pl.String)).sort()

    changed = [name for name in shared if not values(original.frame[name]).equals(values(release.frame[shared[name]]))]
    return changed or list(shared)


def _is_in_order(before: Floats, after: Floats, smallest_class: int, is_ours: bool) -> bool:
    """Whether rows pair up by position. If they do not, the release must consist of group means."""
    losses = column_losses(before, after)
    if smallest_class > 1 and np.abs(after.mean(axis=0) - before.mean(axis=0)).max() < _SAME:
        # Group means lose exactly the variance that they lack, but only when they are paired rightly.
        return not is_ours and bool(np.abs(losses - before.var(axis=0) + after.var(axis=0)).max() < _SAME)
    if is_ours or losses.mean() > 1:
        raise InputError("The rows cannot be paired. Check that the two files belong together, and give --mapping.")
    return True


def _correlations(points: Floats) -> Floats:
    """For each pair of columns. One that a release made constant correlates with nothing."""
    scores = Scale.of(points).scores(points)
    matrix: Floats = scores.T @ scores / len(points)
    return matrix[np.triu_indices(len(matrix), 1)]

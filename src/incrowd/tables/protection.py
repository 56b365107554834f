"""`table protect`: group the rows, give each its group's means, and sort them."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Unpack

import numpy as np
import polars as pl

from incrowd.arrays import Floats, Integers
from incrowd.errors import SettingsError
from incrowd.files.reading import Data, read
from incrowd.files.source import ReadOptions
from incrowd.grouping.methods import METHODS
from incrowd.manifest import Guarantee
from incrowd.release import Release, require
from incrowd.results import Frozen, Grid, Section, Verification, counted, percent
from incrowd.settings import Names, effort_for, listed, one_of, whole_number
from incrowd.tables.exposure import TableRisk, measure_risk
from incrowd.tables.model import Scale, column_losses, group_centres, quasi_values
from incrowd.tables.roles import Roles, assign_roles
from incrowd.tables.verification import check_classes, verify


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class TableRelease(Release):
    """A k-anonymous table. `loss` is SSE / SST of the z-scored quasi-identifiers, from 0 to 1."""

    _shape: ClassVar[str] = "table"

    loss: float
    risk_before: TableRisk
    risk_after: TableRisk
    risk_with_kept: TableRisk | None  # For someone who also knows the columns that pass through.

    def _verify(self, path: Path) -> Verification:
        return verify(path)

    def _findings(self) -> list[Section]:
        before, after = self.risk_before._figures(), self.risk_after._figures()
        risks: list[str | Grid] = [Grid(("", "Before", "After"), [(row, before[row], after[row]) for row in before])]
        if self.risk_with_kept:
            risks.append(
                f"For someone who also knows {listed(self.settings['keep'], 20)}, "
                f"{percent(self.risk_with_kept.unique_share)} of the released rows are unique."
            )
        loss = (
            f"{percent(self.loss)} of the variance in the quasi-identifiers (SSE / SST), by the method {self.method}. "
            f"All {self.risk_after.rows:,} rows and every column's mean are kept."
        )
        return [("Risk", risks), ("Loss", [loss])]


def protect(
    data: Data,
    *,
    k: int,
    quasi: Names | None = None,
    keep: Names | None = None,
    method: str = "search",
    effort: str | None = None,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> TableRelease:
    """Make a table k-anonymous by microaggregation.

    `data` is a path, a pandas frame or a Polars frame. The `quasi` columns, by default all that are not in `keep`,
    are replaced by group means. The `keep` columns pass through unchanged and outside the guarantee. All others
    are left out. `effort` is "fast", "normal" or "best", and applies to the method "search" alone.
    """
    k, seed = whole_number("-k", k, 2), whole_number("--seed", seed, 0)
    effort = effort_for(method, METHODS[one_of("--method", method, METHODS)].takes_effort, effort)
    source = read(data, reading)
    roles, rows = assign_roles(source, quasi, keep, ignore_labels=True), source.frame.height
    if k > rows:
        raise SettingsError(f"-k is {k}, but {source.name} has only {counted(rows, 'row')}. Lower -k, or add rows.")
    values = quasi_values(source, roles.quasi)
    scale = Scale.of(values)
    points = scale.scores(values)

    from incrowd.grouping.cloud import Cloud  # numba is slow to load, and no other verb needs it.

    centres = group_centres(values, Cloud(points, seed).group(k, method, effort))
    columns = {name: pl.Series(column) for name, column in zip(roles.quasi, centres.T, strict=True)}
    columns |= {name: source.frame[name] for name in roles.keep}
    order = _release_order(list(columns.values()))
    frame = pl.DataFrame({name: columns[name].gather(order) for name in source.frame.columns if name in columns})
    require(check_classes(frame, k, roles.quasi))
    numbers = np.empty(rows, np.int64)
    numbers[order] = np.arange(1, rows + 1)
    return TableRelease(
        method=method,
        settings=Frozen(
            {"k": k, "quasi": tuple(roles.quasi), "keep": tuple(roles.keep)} | ({"effort": effort} if effort else {})
        ),
        guarantee=_guarantee(k, roles),
        left_out=tuple(roles.left_out),
        notes=source.notes + _notes_on_totals(values),
        loss=scale.overall(column_losses(points, scale.scores(centres))),
        risk_before=measure_risk(pl.DataFrame(values, schema=roles.quasi, orient="row"), roles.quasi),
        risk_after=measure_risk(frame, roles.quasi),
        risk_with_kept=measure_risk(frame, frame.columns) if roles.keep else None,
        _frame=frame,
        _mapping=pl.DataFrame({"original": np.arange(1, rows + 1), "released": numbers}),
        _flavour=source.flavour.passing(roles.keep, order),
        _inputs=source.paths,
    )


def _release_order(columns: list[pl.Series]) -> Integers:
    """Sorted on everything released, so that a row's place says nothing more than its cells."""
    keys = pl.DataFrame({f"key{number}": column for number, column in enumerate(columns)})
    return keys.select(pl.arg_sort_by(keys.columns, maintain_order=True)).to_series().cast(pl.Int64).to_numpy()


def _notes_on_totals(values: Floats) -> tuple[str, ...]:
    small = np.ldexp(values, -len(values).bit_length())  # Scaled, so that the sum cannot overflow.
    if len(values) > 3 and small[-1].any() and np.allclose(small[-1], small[:-1].sum(axis=0), rtol=1e-3, atol=0):
        return ("WARNING: the last row is the sum of the others. If it is a total and no person, remove it and rerun.",)
    return ()


def _guarantee(k: int, roles: Roles) -> Guarantee:
    statement = (
        f"Every row equals at least {counted(k - 1, 'other')} in {listed(roles.quasi)}. "
        f"So these columns cannot tie a person to fewer than {k} rows."
    )
    exclusions = [
        "What a group's means say about its members, and whether a person is in the table at all.",
        "People with several rows: each row is taken to be a different person.",
        "Other releases of the same people, which can be combined with this one.",
    ]
    if roles.keep:
        exclusions.insert(
            0,
            f"The columns kept unchanged ({listed(roles.keep)}). Someone who knows them, or can guess them from "
            "other columns, can single a person out. A value that a whole group shares is disclosed.",
        )
    return Guarantee("k-anonymity", statement, tuple(exclusions))

"""What `protect` measures on a table and its release, whatever the method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import polars as pl

from incrowd.core.arrays import Integers
from incrowd.core.results import counted, percent
from incrowd.io.kinds import Declared, typed
from incrowd.io.options import Reading
from incrowd.io.reading import read
from incrowd.pipeline.release import LinkedRows
from incrowd.privacy.diversity import Ranked
from incrowd.tables.columns import Column, passing_columns
from incrowd.tables.dataset import Table
from incrowd.tables.measures.answers import Answers, SideBySide
from incrowd.tables.measures.distinct import secrets_of
from incrowd.tables.measures.labels.hierarchies import rules_of
from incrowd.tables.measures.labels.labelled import Labelled
from incrowd.tables.measures.pairing import Pairs, released_values
from incrowd.tables.measures.reidentification import TableRisk, largest_row_share, measure_risk
from incrowd.tables.measures.together import Knowledge
from incrowd.tables.options import ProtectOptions

_MUCH = 0.05  # Of the rows.


@dataclass(frozen=True, kw_only=True)
class Findings:
    kinds: Mapping[str, str]
    varying: Sequence[str]  # The quasi-identifiers that count towards the overall loss.
    before: TableRisk
    after: TableRisk
    with_kept: TableRisk | None
    row_share: float | None = None
    unit: str | None = None  # The id that links rows in the release.
    units_trimmed: int = 0
    units_left_out: int = 0
    columns: Sequence[Column] = ()  # For charts. A cluster has none at hand.
    answers: Answers | None = None  # Likewise.
    labelled: Labelled | None = None  # Likewise, for a release of labels.
    linked: Mapping[str, LinkedRows] = field(default_factory=dict)
    together: tuple[Knowledge, ...] = ()

    @classmethod
    def of(
        cls,
        table: Table,
        released: pl.DataFrame,
        rows: Integers,
        advice: str,
        labelled: Labelled | None,
        has_ceiling: bool,
    ) -> Self:
        """`rows` has each released row's number in the input. `advice` is for distorted tails and spikes."""
        roles, owners, is_row_for_row = table.roles, table.owners, table.is_row_for_row
        weights, staying = None if table.weights is None else table.weights[rows], owners and owners.among(rows)

        def secrets(frame: pl.DataFrame) -> dict[str, Ranked]:
            return secrets_of(frame, table.source.codebook, roles.sensitive, table.of_kind("nominal"))

        known = pl.DataFrame([*(each.cells for each in table.quasi), *(table.passing[name] for name in roles.strata)])
        unit, with_kept, trimmed, left_out = next(iter(owners.links), None) if owners else None, None, 0, 0
        # A ceiling on risk is estimated from the weights, and does not take them to be known.
        kept = [name for name in roles.keep if not (has_ceiling and name in roles.weights)]
        if kept or (unit and not is_row_for_row):
            with_kept = measure_risk(released, roles.covered + kept, weights, None, staying, bool(unit))
        if owners and unit:
            had = np.bincount(owners.units)
            has = np.bincount(owners.units[rows], minlength=len(had))
            trimmed, left_out = int(((has > 0) & (has < had)).sum()), int((has == 0).sum())
        sides = _comparison(table, released, rows, labelled is not None)
        return cls(
            kinds=table.kinds,
            varying=[each.name for each in table.quasi if each.varies],
            before=measure_risk(known, known.columns, table.weights, secrets(table.passing), owners, is_row_for_row),
            after=measure_risk(released, roles.covered, weights, secrets(released), staying, is_row_for_row),
            with_kept=with_kept,
            row_share=largest_row_share(released, roles.covered, staying) if staying and roles.person else None,
            unit=unit,
            units_trimmed=trimmed,
            units_left_out=left_out,
            columns=table.quasi,
            labelled=labelled,
            answers=sides.answers_of_labels(labelled) if labelled else sides.answers(advice),
        )

    @property
    def notes(self) -> list[str]:
        if not self.units_trimmed + self.units_left_out:
            return []
        lost = 1 - self.after.rows / self.before.rows
        note = (
            f"By {self.unit}, {counted(self.units_trimmed, 'unit')} lost some rows and {self.units_left_out:,} lost "
            f"all, because too few others have as many rows, or rows like theirs. That is {percent(lost)} of the rows."
        )
        way_out = " To keep them all, lower -k, or name the id with --person alone, so that it is not released."
        return [f"WARNING: {note}{way_out}" if lost > _MUCH else note]


def released_labels(table: Table, released: pl.DataFrame, rows: Integers, options: ProtectOptions) -> Labelled:
    """Of rows that no file holds yet. `rows` has each one's number in the input."""
    columns, rules = _protected(table), rules_of(options.hierarchy, table.source, table.roles.quasi)
    cells = read(released.select(each.name for each in columns), Reading())
    labelled = Labelled.of(table.source, cells, columns, rules, options.dates, table.roles.strata)
    return labelled.paired(Pairs(rows, np.arange(len(rows))))


def _protected(table: Table) -> list[Column]:
    return [*table.quasi, *(Column.of(typed(table.source, name, Declared("nominal"))) for name in table.roles.strata)]


def _comparison(table: Table, released: pl.DataFrame, rows: Integers, has_labels: bool) -> SideBySide:
    roles, source = table.roles, table.source
    protected = _protected(table)
    after = {} if has_labels else released_values(released, protected)
    others = [name for name in roles.sensitive + roles.keep if name not in roles.weights]
    passing = passing_columns(source, others, table.weights is not None)
    weights = None
    if table.weights is not None:
        weights = (
            table.weights,
            released[roles.weights[0]].to_numpy() if roles.averages_weights else table.weights[rows],
        )
    return SideBySide(
        protected=protected,
        passing=passing,
        after=after | {each.name: each.values[rows] for each in passing},
        pairs=(rows, np.arange(len(rows))),
        weights=weights,
        rules=() if has_labels else table.rules,
        labels={each.name: source.codebook[each.name].value_labels for each in (*protected, *passing)},
    )

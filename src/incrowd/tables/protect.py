"""`table protect`: run a method, and measure the release that passes its check."""

from dataclasses import replace
from functools import partial

import polars as pl

from incrowd.core.arrays import Integers
from incrowd.core.method import Method
from incrowd.core.results import Frozen
from incrowd.core.value_types import Data
from incrowd.core.verbs import verb
from incrowd.io.identifiers import identifiers
from incrowd.io.reading import read
from incrowd.io.writing import check_room
from incrowd.pipeline.checking import Checked, checked_draft
from incrowd.pipeline.ordering import Ordered
from incrowd.pipeline.release import require
from incrowd.privacy.equivalence_classes import rare_value_problems
from incrowd.tables.columns import overall_loss
from incrowd.tables.dataset import Table
from incrowd.tables.draft import TableDraft
from incrowd.tables.linked.extract import Extract
from incrowd.tables.linked.joined import Joined
from incrowd.tables.measures.findings import Findings, released_labels
from incrowd.tables.measures.labels.labelled import gives_labels
from incrowd.tables.models import MODELS
from incrowd.tables.models.fixed_rules import FixedRules
from incrowd.tables.models.k_anonymity import KAnonymity
from incrowd.tables.models.linked import linked_problems
from incrowd.tables.models.written import TableVerification, WrittenTable
from incrowd.tables.options import METHODS, ProtectOptions
from incrowd.tables.release import TableRelease


@verb(ProtectOptions)
def protect(data: Data, options: ProtectOptions) -> TableRelease:
    """Make a table k-anonymous, by microaggregation or by recoding.

    `data` is a path, a pandas frame or a Polars frame. In the `quasi` columns, by default all with no other role,
    a group gets the `aggregate` of its numbers and dates, and the categories of one member. No group crosses
    `strata`. The `sensitive` and `keep` columns pass through, and columns with no role are left out.
    The methods "local-recoding" and "global-recoding" give each cell a true label of its `hierarchy` instead.
    With `person`, k counts different people. Rows that a `household` or a `pseudonym` links are protected as a whole.
    With `cluster`, which is "local", a Dask scheduler's address or a client, no process loads the table whole.
    """
    method = METHODS[options.method]
    method.accept(options)
    options.require_strength(method)
    if options.cluster is None:
        checked, found = _in_one_process(data, options, method)
    else:
        from incrowd.tables.distributed.protect import protect_on_cluster

        options.refuse_for_cluster()
        checked, found = protect_on_cluster(data, options, method)
    assert isinstance(checked.draft, TableDraft)
    losses, dropped = checked.draft.losses, 1 - found.after.rows / found.before.rows
    counting = checked.settings["quasi"] if gives_labels(method) else found.varying
    return checked.release(
        TableRelease,
        found.notes,
        kinds=Frozen(found.kinds),
        loss=overall_loss(losses, counting, checked.settings.get("strata", ()), dropped),
        loss_measure="labels" if gives_labels(method) else "variance",
        column_losses=Frozen(losses),
        changed_share=found.answers and found.answers.changed_share,
        answers=found.answers,
        units_trimmed=found.units_trimmed,
        units_left_out=found.units_left_out,
        rows_left_out=found.before.rows - found.after.rows,
        risk_before=found.before,
        risk_after=found.after,
        risk_with_kept=found.with_kept,
        largest_row_share=found.row_share if options.k else None,
        risk_together=found.together,
        _linked=found.linked,
        _columns=found.columns,
        _labelled=found.labelled,
        levels=checked.draft.levels,
    )


def _in_one_process(data: Data, options: ProtectOptions, method: Method) -> tuple[Checked[TableVerification], Findings]:
    joined = Joined.of(Extract.of(read(data, options), options))
    table, options = joined.main, joined.extract.options
    table.require_people(options.least_people)
    check_room(table.rows)
    checked = checked_draft(table, options, method, MODELS, partial(_check, table))
    is_averaged = "aggregate" in method.options and options.aggregate in ("mean", "median")
    advice = " --aggregate quantile keeps tails and spikes." if is_averaged else ""
    rows, labelled = _original_rows(checked.ordered), None
    if gives_labels(method):
        labelled = released_labels(table, checked.frame, rows, options)
        assert labelled.truth is not None
        require(checked.verdict.preceded_by(labelled.truth.problems, ()))
    linked, together = joined.released(checked.draft, checked.frame, rows)
    assert isinstance(checked.model, KAnonymity)
    unit, frames = next(iter(checked.model.linked), None), {name: each.frame for name, each in linked.items()}
    require(checked.verdict.preceded_by(linked_problems(checked.frame, unit, checked.model.linked_tables, frames), ()))
    found = Findings.of(table, checked.frame, rows, advice, labelled, options.max_risk is not None)
    return checked, replace(found, linked=linked, together=together)


def _check(table: Table, model: KAnonymity, ordered: Ordered) -> TableVerification:
    """What `verify` does, and what it cannot without the input: count people, and look for rare values."""
    frame, source, problems = ordered.rows.frame, table.source, []
    ids = source.frame[table.roles.person[0]] if table.roles.person else None
    people = pl.int_range(table.rows, eager=True) if ids is None else identifiers(ids)
    for column in (each.cells for each in table.quasi if each.is_category and not isinstance(model, FixedRules)):
        holders = (
            pl.DataFrame({"cell": column, "person": people})
            .group_by("cell")
            .agg(pl.col("person").drop_nulls().n_unique())
        )
        problems += rare_value_problems(frame[column.name], holders["cell"], holders["person"], max(model.k, 2))
    for name in (name for name in table.roles.released_ids if name not in model.linked):
        if frame[name].is_duplicated().any():
            problems.append(f"{name} ties rows together that were not protected together.")
    written = WrittenTable(frame, source.codebook)
    return model.check(written, None if ids is None else ids.gather(_original_rows(ordered))).preceded_by(problems, ())


def _original_rows(ordered: Ordered) -> Integers:
    """Each released row's number in the input, from 0."""
    assert ordered.links is not None
    links = ordered.links.frame
    return (links["original"] - 1).scatter(links["released"] - 1, links["original"] - 1).to_numpy()

"""`table protect`: group the rows, give each its group's values, and sort them."""

from collections.abc import Mapping
from typing import Any, Unpack

import numpy as np
import polars as pl

from incrowd.errors import SettingsError
from incrowd.files.formats import Location, as_path
from incrowd.files.kinds import Declared, Ordinals
from incrowd.files.reading import Data, read
from incrowd.files.source import ReadOptions
from incrowd.grouping.methods import METHODS
from incrowd.pseudonyms import read_key
from incrowd.release import require
from incrowd.results import Frozen, counted
from incrowd.settings import Names, effort_for, one_of, whole_number
from incrowd.settings_file import takes_settings
from incrowd.tables.assembly import assemble
from incrowd.tables.exposure import measure_risk
from incrowd.tables.model import AVERAGED, overall_loss
from incrowd.tables.preparation import Grouper, prepare
from incrowd.tables.summary import TableRelease, table_guarantee
from incrowd.tables.verification import check_classes
from incrowd.tables.weights import ColumnWeights


@takes_settings
def protect(
    data: Data,
    *,
    k: int,
    quasi: Names | None = None,
    strata: Names | None = None,
    sensitive: Names | None = None,
    keep: Names | None = None,
    weights: str | None = None,
    pseudonym: str | None = None,
    key_file: Location | None = None,
    numeric: Names | None = None,
    ordinal: Ordinals | None = None,
    nominal: Names | None = None,
    date: Names | None = None,
    boolean: Names | None = None,
    dates: str | None = None,
    l_diversity: int | None = None,
    t_closeness: float | None = None,
    small_strata: str | None = None,
    column_weights: ColumnWeights | None = None,
    aggregate: str = "mean",
    round: bool = False,
    method: str = "search",
    effort: str | None = None,
    seed: int = 0,
    **reading: Unpack[ReadOptions],
) -> TableRelease:
    """Make a table k-anonymous by microaggregation.

    `data` is a path, a pandas frame or a Polars frame. In the `quasi` columns, by default all with no other role,
    a group gets the `aggregate` of its numbers and dates, and the categories of one member. No group crosses
    `strata`. The `sensitive` and `keep` columns pass through, and columns with no role are left out.
    """
    k, seed = whole_number("-k", k, 2), whole_number("--seed", seed, 0)
    effort = effort_for(method, METHODS[one_of("--method", method, METHODS)].takes_effort, effort)
    source = read(data, reading)
    others = {"strata": strata, "sensitive": sensitive, "keep": keep, "weights": weights, "pseudonym": pseudonym}
    kinds = {"numeric": numeric, "ordinal": ordinal, "nominal": nominal, "date": date, "boolean": boolean}
    table = prepare(
        source,
        quasi=quasi,
        dates=dates,
        l_diversity=l_diversity,
        t_closeness=t_closeness,
        small_strata=small_strata,
        column_weights=column_weights,
        aggregate=aggregate,
        round=round,
        **others,
        **kinds,
    )
    roles, inputs, demand = table.roles, table.inputs, table.demand
    if k > source.frame.height:
        raise SettingsError(
            f"-k is {k}, but {source.name} has only {counted(source.frame.height, 'row')}. Lower -k, or add rows."
        )
    if key_file is not None and not roles.pseudonym:
        raise SettingsError("--key-file does not apply without --pseudonym. Leave it out.")
    key = read_key(key_file) if roles.pseudonym else b""
    categories = [each.name for each in inputs.quasi if each.kind not in AVERAGED]
    rows, columns, groups = Grouper(table, seed).grouped(k, method, effort)
    frame, order, losses, flavour, notes = assemble(source, roles, rows, columns, inputs.passing, groups, key)
    released_secrets = table.secrets(frame)
    require(check_classes(frame, k, roles.covered, released_secrets, demand))

    before = pl.DataFrame([*(each.cells for each in inputs.quasi), *(inputs.passing[name] for name in roles.strata)])
    released_weights = None if groups.weights is None else groups.weights[order]
    chosen = {role: tuple(getattr(roles, role)) for role in others} | _kind_settings(inputs.kinds, table.declared)
    chosen |= demand.settings | {"small_strata": small_strata, "column_weights": table.importance, "round": round}
    chosen |= {"aggregate": aggregate != "mean" and aggregate, "effort": effort}
    return TableRelease(
        method=method,
        settings=Frozen(
            {"k": k, "quasi": tuple(roles.quasi), "keep": ()} | {name: value for name, value in chosen.items() if value}
        ),
        guarantee=table_guarantee(k, roles, demand, categories, aggregate),
        left_out=tuple(roles.left_out),
        notes=(*source.notes, *inputs.notes, *notes),
        kinds=Frozen(inputs.kinds),
        loss=overall_loss(columns, losses),
        column_losses=Frozen(losses),
        dropped_rows=source.frame.height - len(rows),
        risk_before=measure_risk(before, before.columns, table.row_weights, table.secrets(inputs.passing)),
        risk_after=measure_risk(frame, roles.covered, released_weights, released_secrets),
        risk_with_kept=measure_risk(frame, roles.covered + roles.keep, released_weights) if roles.keep else None,
        _grouping=(inputs.quasi, columns, groups),
        _frame=frame,
        _mapping=pl.DataFrame({"original": rows + 1, "released": np.argsort(order) + 1}),
        _flavour=flavour,
        _inputs=source.paths + ((as_path(key_file).resolve(),) if key_file else ()),
        _codebook=source.codebook.passing([*categories, *inputs.passing.columns]),
    )


def _kind_settings(kinds: Mapping[str, str], declared: Mapping[str, Declared]) -> dict[str, Any]:
    """For the manifest. A column that is in none of these is numeric, and an order is there only if it was given."""
    named = {kind: tuple(name for name in kinds if kinds[name] == kind) for kind in ("nominal", "date", "boolean")}
    ordinal = [name for name in kinds if kinds[name] == "ordinal"]
    return {**named, "ordinal": {name: declared[name].order if name in declared else () for name in ordinal}}

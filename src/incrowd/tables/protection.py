"""`table protect`: group the rows, give each its group's values, and sort them."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
import polars as pl

from incrowd.arrays import Integers
from incrowd.errors import SettingsError
from incrowd.files.codebook import Codebook
from incrowd.files.formats import Location, as_path
from incrowd.files.kinds import Declared, Ordinals, declared_kinds
from incrowd.files.reading import Data, read
from incrowd.files.source import ReadOptions, Source
from incrowd.grouping.methods import METHODS
from incrowd.grouping.mixed.records import Records, donors
from incrowd.pseudonyms import read_key
from incrowd.release import require
from incrowd.results import Frozen, counted
from incrowd.sensitive import Demand, Ranked
from incrowd.settings import Names, effort_for, one_of, whole_number
from incrowd.settings_file import takes_settings
from incrowd.tables.aggregation import Aggregation
from incrowd.tables.assembly import assemble
from incrowd.tables.classes import class_numbers
from incrowd.tables.diversity import ranked_secrets
from incrowd.tables.exposure import measure_risk
from incrowd.tables.inputs import parse_inputs
from incrowd.tables.model import AVERAGED, overall_loss, records_of
from incrowd.tables.roles import Roles, assign_roles
from incrowd.tables.summary import TableRelease, table_guarantee
from incrowd.tables.verification import check_classes, demand_for
from incrowd.tables.weights import ColumnWeights, parse_column_weights, sampling_weights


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
    roles = assign_roles(source, quasi, ignore_labels=True, **others)
    if k > source.frame.height:
        raise SettingsError(
            f"-k is {k}, but {source.name} has only {counted(source.frame.height, 'row')}. Lower -k, or add rows."
        )
    demand, key = demand_for(roles.sensitive, l_diversity, t_closeness), read_key(key_file) if roles.pseudonym else b""
    declared = declared_kinds(source, numeric=numeric, ordinal=ordinal, nominal=nominal, date=date, boolean=boolean)
    inputs = parse_inputs(source, roles, declared, dates, named=quasi is not None, ranks=bool(demand.settings))
    categories = [each.name for each in inputs.quasi if each.kind not in AVERAGED]
    _check_use(roles, inputs.kinds, aggregate, round, small_strata, key_file, dates)
    importance = parse_column_weights(source, column_weights, roles.quasi)
    row_weights = sampling_weights(source, roles.weights)
    codes = [name for name, kind in inputs.kinds.items() if kind == "nominal"]
    secrets = ranked_secrets(inputs.passing, source.codebook, roles.sensitive, codes)

    demanded = list(secrets.items())
    # A CSV file cannot declare a code missing, so the groups must pass with such codes taken as values too.
    coded = [name for name in secrets if source.codebook[name].is_missing(inputs.passing[name]).any()]
    demanded += ranked_secrets(inputs.passing, Codebook(), coded, codes).items()
    records = records_of(inputs.quasi, importance)
    search = (k, method, effort, seed)
    rows, labels = _grouped(source, roles, records, inputs.passing, demanded, demand, small_strata, search)
    dropped = source.frame.height - len(rows)
    columns = [each.among(rows) for each in inputs.quasi] if dropped else inputs.quasi
    givers = donors(records.among(rows) if dropped else records, labels, np.random.default_rng([seed, 3]))
    del records
    groups = Aggregation(labels, givers, None if row_weights is None else row_weights[rows], aggregate, round)
    frame, order, losses, flavour, notes = assemble(source, roles, rows, columns, inputs.passing, groups, key)
    released_secrets = ranked_secrets(frame, source.codebook, roles.sensitive, codes)
    require(check_classes(frame, k, roles.covered, released_secrets, demand))

    before = pl.DataFrame([*(each.cells for each in inputs.quasi), *(inputs.passing[name] for name in roles.strata)])
    released_weights = None if groups.weights is None else groups.weights[order]
    chosen = {role: tuple(getattr(roles, role)) for role in others} | _kind_settings(inputs.kinds, declared)
    chosen |= demand.settings | {"small_strata": small_strata, "column_weights": importance, "round": round}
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
        dropped_rows=dropped,
        risk_before=measure_risk(before, before.columns, row_weights, secrets),
        risk_after=measure_risk(frame, roles.covered, released_weights, released_secrets),
        risk_with_kept=measure_risk(frame, roles.covered + roles.keep, released_weights) if roles.keep else None,
        _frame=frame,
        _mapping=pl.DataFrame({"original": rows + 1, "released": np.argsort(order) + 1}),
        _flavour=flavour,
        _inputs=source.paths + ((as_path(key_file).resolve(),) if key_file else ()),
        _codebook=source.codebook.passing([*categories, *inputs.passing.columns]),
    )


def _check_use(
    roles: Roles,
    kinds: Mapping[str, str],
    aggregate: str,
    rounds: bool,
    small_strata: str | None,
    key_file: Location | None,
    dates: str | None,
) -> None:
    one_of("--aggregate", aggregate, ("mean", "median", "range"))
    one_of("--small-strata", "refuse" if small_strata is None else small_strata, ("refuse", "pool", "drop"))
    if not isinstance(rounds, bool):
        raise SettingsError(f"--round must be true or false, not {rounds!r}.")
    has_numbers = any(kinds[name] in AVERAGED for name in roles.quasi)
    for flag, is_given, applies, needs in (
        ("--aggregate", aggregate != "mean", has_numbers, "a number or a date among the quasi-identifiers"),
        ("--round", rounds, has_numbers and aggregate != "range", "a mean or a median to round"),
        ("--small-strata", small_strata is not None, bool(roles.strata), "--strata"),
        ("--key-file", key_file is not None, bool(roles.pseudonym), "--pseudonym"),
        ("--dates", dates is not None, "date" in kinds.values(), "a date among the quasi-identifiers"),
    ):
        if is_given and not applies:
            raise SettingsError(f"{flag} does not apply without {needs}. Leave it out.")


def _grouped(
    source: Source,
    roles: Roles,
    records: Records,
    passing: pl.DataFrame,
    secrets: Sequence[tuple[str, Ranked]],
    demand: Demand,
    small_strata: str | None,
    search: tuple[int, str, str | None, int],
) -> tuple[Integers, Integers]:
    """The rows that are released, and their groups. Kernels are slow to load, so each job imports only its own."""
    (k, method, effort, seed), count = search, source.frame.height
    if not (roles.strata or demand.settings or records.has_categories):
        from incrowd.grouping.cloud import Cloud

        return np.arange(count), Cloud(records.points(), seed).group(k, method, effort)
    from incrowd.grouping.mixed.strata import group_strata
    from incrowd.tables.strata import Stratifier

    labels = class_numbers(passing, roles.strata) if roles.strata else np.zeros(count, np.int64)
    strata = Stratifier(source, roles.strata, k, secrets, demand).settle(labels, small_strata or "refuse")
    records = strata.marked(records.among(strata.rows))
    return strata.rows, group_strata(records, strata.labels, k, strata.requirement, method, effort, seed)


def _kind_settings(kinds: Mapping[str, str], declared: Mapping[str, Declared]) -> dict[str, Any]:
    """For the manifest. A column that is in none of these is numeric, and an order is there only if it was given."""
    named = {kind: tuple(name for name in kinds if kinds[name] == kind) for kind in ("nominal", "date", "boolean")}
    ordinal = [name for name in kinds if kinds[name] == "ordinal"]
    return {**named, "ordinal": {name: declared[name].order if name in declared else () for name in ordinal}}

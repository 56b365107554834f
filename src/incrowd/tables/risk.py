"""`table risk`: how many rows share each row's quasi-identifiers, and what follows from that."""

import os
from dataclasses import replace

import numpy as np
import polars as pl

from incrowd.core.arrays import Floats, Integers
from incrowd.core.results import Frozen
from incrowd.core.value_types import Data
from incrowd.core.verbs import verb
from incrowd.io.database import is_database
from incrowd.io.formats import as_path, format_of, paths_among
from incrowd.io.kinds import Declared, typed
from incrowd.io.reading import read
from incrowd.io.source import Source
from incrowd.io.writing import write_table
from incrowd.pipeline.manifest import manifest_path
from incrowd.privacy.equivalence_classes import class_numbers, id_numbers, people_in_classes, row_for_row_classes
from incrowd.privacy.individual_risk import individual_risks
from incrowd.tables.fixed_rules.recoding import Recoding, recoded_for_risk
from incrowd.tables.linked.extract import Extract
from incrowd.tables.measures.distinct import category_numbers, secrets_of
from incrowd.tables.measures.population import RiskSpread, household_risks
from incrowd.tables.measures.reidentification import (
    TableRisk,
    first_rows,
    measure_risk,
    notes_on_weights,
    risk_of_matches,
    risk_of_rows,
    risk_roles,
    sample_and_population,
)
from incrowd.tables.measures.suda import find_uniques
from incrowd.tables.measures.together import Knowledge, Part, together
from incrowd.tables.models.suppressed import Suppressed, suppressed_rows, without_tops
from incrowd.tables.models.wildcards import matches, refuse_classes
from incrowd.tables.options import RiskOptions, rule_files
from incrowd.tables.owners import Owners, unnamed_person
from incrowd.tables.roles import Roles
from incrowd.tables.weights import sampling_weights


@verb(RiskOptions)
def risk(data: Data, options: RiskOptions) -> TableRisk:
    """Measure how identifiable the rows of a table are.

    `quasi` and `strata` name the columns that an outsider could know: by default all with no other role. They may
    be of any type, and missing counts as a value of its own. `weights` makes the table a sample of a population.
    With `person`, classes count different people.
    The result's `scores` has each row's risk, and the option `scores` names a private file for them.
    With no manifest, a row that is `*` in every quasi-identifier is suppressed, and forms no class.
    `cluster` is "local", a Dask scheduler's address or a client.
    """
    if options.gaps_match_any:
        refuse_classes(options)
    is_ours = isinstance(data, str | os.PathLike) and not is_database(data) and manifest_path(as_path(data)).is_file()
    if options.cluster is not None:
        from incrowd.tables.distributed.risk import risk_on_cluster

        options.refuse("household", "set_size", "scores", to="a job with `cluster`")
        options.refuse_for_cluster()
        return risk_on_cluster(data, options, is_ours)
    extract = Extract.of(read(data, options), options)
    whole, options = recoded_for_risk(extract.source, extract.options), extract.options
    roles, codes = risk_roles(whole, options)
    outside, roles = (
        _together(extract, whole, roles),
        roles._replace(pseudonym=[], left_out=roles.left_out + roles.pseudonym),
    )
    source, rows, suppressed = whole, np.arange(whole.frame.height), Suppressed()
    if not is_ours:
        source, rows, suppressed = _without_suppressed(whole, roles)
    found, scores = (_of_matches if options.gaps_match_any else _of_classes)(source, roles, codes, options)
    places = pl.repeat(None, whole.frame.height, dtype=pl.Int64, eager=True).scatter(rows, np.arange(len(rows)))
    scores = pl.DataFrame({"row": np.arange(1, whole.frame.height + 1)}).hstack(scores.select(pl.all().gather(places)))
    notes = [*whole.notes, *extract.notes, *suppressed.notes(roles.sensitive), *found.notes]
    if options.scores is not None:
        format_of(path := as_path(options.scores))
        write_table(
            scores,
            path,
            (*source.paths, *extract.paths, *paths_among(*rule_files(options))),
            private=True,
            escape_formulas=True,
        )
        notes.append(f"{path} is PRIVATE. It lists the risk of every row.")
    return replace(
        found,
        together=outside,
        suppressed_rows=suppressed.rows,
        notes=tuple(notes),
        _scores=scores,
        _is_pandas=source.flavour.is_pandas,
    )


def _together(extract: Extract[RiskOptions], source: Source, roles: Roles) -> tuple[Knowledge, ...]:
    if not (extract.tables or roles.keep or roles.shift_dates):
        return ()
    owners, options = Owners.of(source, roles), extract.options
    units = np.arange(source.frame.height) if owners is None else owners.units

    def part(name: str, own: Source, rows: Integers, keep: list[str], moved: list[str], dates: str | None) -> Part:
        return Part(
            name, rows, own.frame.select(keep), [typed(own, each, Declared("date"), dates).cells for each in moved]
        )

    parts = [part("", source, units, roles.keep, roles.shift_dates, options.dates)]
    for each in extract.tables:
        ruled = Recoding.of(each.source, each.options, None).applied(each.source)[0]
        parts.append(
            part(
                each.name, ruled, units[each.anchors], each.roles["keep"], each.roles["shift_dates"], each.options.dates
            )
        )
    return together(source.frame.select(roles.quasi + roles.strata), parts)


def _without_suppressed(source: Source, roles: Roles) -> tuple[Source, Integers, Suppressed]:
    """Also gives the rows that stay."""
    frame, codebook = without_tops(source.frame, source.codebook, roles.sensitive), source.codebook
    units = id_numbers(frame[roles.household[0]]) if roles.household else None
    is_suppressed = suppressed_rows(frame, codebook, roles.quasi + roles.strata, units)
    found, source = Suppressed.of(frame, codebook, is_suppressed, roles.sensitive), replace(source, frame=frame)
    if not found.set_aside:
        return source, np.arange(frame.height), found
    rows = np.flatnonzero(~is_suppressed)
    return source.take(rows), rows, found


def _of_classes(source: Source, roles: Roles, codes: list[str], options: RiskOptions) -> tuple[TableRisk, pl.DataFrame]:
    known, frame = roles.quasi + roles.strata, source.frame
    columns = {name: category_numbers(source, name) for name in known}
    row_weights, classes = sampling_weights(source, roles.weights), class_numbers(pl.DataFrame(columns), known)
    owners = Owners.of(source, roles._replace(household=[]))
    members = np.arange(frame.height) if owners is None else first_rows(classes, owners)
    sizes, totals = sample_and_population(classes[members], None if row_weights is None else row_weights[members])
    notes = notes_on_weights(None if row_weights is None else float(row_weights.mean()))
    each_row: dict[str, Floats] = {"individual_risk": individual_risks(sizes, totals)[classes]}
    linked, whole = Owners.of(source, roles) if roles.household else owners, None
    if roles.household:
        households = np.arange(frame.height) if linked is None else linked.units
        each_row["household_risk"] = household_risks(each_row["individual_risk"], households)
        kinds = row_for_row_classes(classes, [households])
        whole = len(np.unique(households[people_in_classes(kinds, households)[kinds] == 1])) / (households.max() + 1)
    uniques = find_uniques(columns, classes, sizes, options.set_size, None if owners is None else owners.numbers)
    fewest = pl.Series(uniques.fewest_columns).replace(0, None)
    counts = enumerate(np.bincount(uniques.fewest_columns[members]).tolist())
    found = replace(
        risk_of_rows(known, classes, row_weights, secrets_of(frame, source.codebook, roles.sensitive, codes), owners),
        household_risk=RiskSpread.of(each_row["household_risk"]) if roles.household else None,
        unique_household_share=whole,
        likely_person=_likely_person(source, roles, linked, options),
        set_size=uniques.set_size,
        unique_sets=uniques.sets,
        fewest_columns=Frozen({size: rows for size, rows in counts if size and rows}),
        notes=tuple(notes),
    )
    return found, pl.DataFrame({"class_size": sizes[classes], "fewest_columns": fewest} | each_row)


def _of_matches(source: Source, roles: Roles, codes: list[str], options: RiskOptions) -> tuple[TableRisk, pl.DataFrame]:
    known, frame = roles.quasi + roles.strata, _as_categories(source, roles)
    weights, secrets = (
        sampling_weights(source, roles.weights),
        secrets_of(frame, source.codebook, roles.sensitive, codes),
    )
    each = matches(frame, source.codebook, known, weights)
    totals = np.maximum(each.weight, each.rows)
    notes = (
        *each.notes(2),
        "Under that rule, the smallest sets of columns that make rows unique are not searched."
        + (" Attribute disclosure is that among equal rows." if secrets else ""),
        *notes_on_weights(None if weights is None else float(weights.mean())),
    )
    found = replace(
        risk_of_matches(measure_risk(frame, known, weights, secrets), each.rows, totals),
        likely_person=_likely_person(source, roles, None, options),
        notes=notes,
    )
    return found, pl.DataFrame({"class_size": each.rows, "individual_risk": individual_risks(each.rows, totals)})


def _as_categories(source: Source, roles: Roles) -> pl.DataFrame:
    known = roles.quasi + roles.strata
    return source.frame.with_columns(typed(source, name, Declared("nominal")).cells for name in known)


def _likely_person(source: Source, roles: Roles, owners: Owners | None, options: RiskOptions) -> str | None:
    return None if options.person == "" else unnamed_person(source.frame, roles, owners, options.quasi is not None)

"""What is grouped: single rows, or all rows of a person or a household as one record.

A person's rows are one record if no quasi-identifier varies among them. Otherwise, unless they stay linked, rows are
grouped one by one until each group has k people. Two groups with equal values form one class, which is checked again,
since a person may be in both.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from incrowd.core.arrays import Integers
from incrowd.grouping.diversity import People, Requirement, Secret
from incrowd.grouping.mixed.records import Records
from incrowd.grouping.partition import renumbered
from incrowd.grouping.population import population_of
from incrowd.privacy.encoding import encoded, require_enough_values
from incrowd.tables.columns import Column, records_of
from incrowd.tables.dataset import Table
from incrowd.tables.methods._grouping.strata import Stratifier, stratum_numbers
from incrowd.tables.options import ProtectOptions


class Batch(NamedTuple):
    """Records with the same columns. In a group, the rows that have one slot get the same values."""

    rows: Integers  # Of the table, record after record.
    members: Integers  # Each row's record.
    slots: Integers  # Each row's place in its record, where its rows differ. Otherwise 0.
    records: Records
    strata: Integers
    requirement: Requirement
    flaws: Integers  # For each record: a reason not to give its categories to a group.


def row_requirement(table: Table, options: ProtectOptions, rows: Integers) -> Requirement:
    """For these rows as records, if just they are released.

    A CSV file cannot declare a code missing, so the groups must pass with such codes taken as values too.
    """
    owners, secrets = None if table.owners is None else table.owners.among(rows), []
    for name in table.roles.sensitive if options.limits_secrets else ():
        column, is_nominal = table.passing[name].gather(rows), table.kinds[name] == "nominal"
        views = [table.source.codebook.with_gaps(column)]
        if table.source.codebook[name].is_missing(column).any():
            views.append(column)
        for values in (encoded(each, is_nominal) for each in views):
            require_enough_values(name, values, options.least_values, "table")
            secrets.append(Secret.of(*values, None if owners is None else owners.numbers))
    people = None if owners is None else People(owners.numbers, owners.is_known, options.least_people)
    population = None
    if options.max_risk is not None:
        assert table.weights is not None
        people = people or People(np.arange(len(rows)), np.ones(len(rows), np.bool_), 1)
        population = population_of(table.weights[rows], people.ids, options.max_risk)
    return Requirement(secrets, options.least_values, options.t_closeness, table.forbids_unanimity, people, population)


def whole_batch(
    table: Table, options: ProtectOptions, keys: Sequence[Column], column_weights: Mapping[str, float], flaws: Integers
) -> Batch:
    """For a table in which linked rows are equal. Rows are one record wherever they would share a group anyway."""
    members, owners = np.arange(table.rows), table.owners
    if owners is not None:
        members = owners.numbers if table.is_constant_in(owners.numbers) else owners.units
    rows, sizes = np.argsort(members, kind="stable"), np.bincount(members)
    firsts, requirement = rows[np.cumsum(sizes) - sizes], row_requirement(table, options, rows)
    if requirement.people is not None and len(sizes) < table.rows:
        secrets = [each._replace(sizes=sizes) for each in requirement.secrets]
        requirement = requirement.among(np.cumsum(sizes) - sizes)._replace(secrets=secrets)
    names = table.roles.strata
    labels = renumbered(stratum_numbers(table.passing, names, table.rows)[firsts])
    source = table.source.take(firsts) if names else table.source
    strata = Stratifier(source, names, options.least_people, requirement).fitted(labels, options.small_strata)
    chosen = firsts[strata.records]
    records = records_of(keys, column_weights).favouring_minorities().among(chosen)
    rows = rows[pl.Series(members[rows]).is_in(pl.Series(strata.records).implode()).to_numpy()]
    members = renumbered(members[rows])
    return Batch(
        rows, members, np.zeros_like(rows), strata.marked(records), strata.labels, strata.requirement, flaws[chosen]
    )

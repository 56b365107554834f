"""Units whose linked rows differ. Each is one wide record, and is grouped with units of its own shape.

A unit's shape is its number of rows, their strata, and how inner ids divide them. One that too few others share
loses its last rows until it has a common shape, or no row left.

The record has a slot for each row, in order of the first date that varies, or else of the column that makes the slots
most alike. A group gets the mean of each slot's numbers, and the categories of one unit, untrimmed if it has one.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from incrowd.core.arrays import Floats, Integers
from incrowd.core.errors import SettingsError
from incrowd.core.results import percent
from incrowd.grouping.diversity import Requirement
from incrowd.grouping.partition import renumbered
from incrowd.tables.columns import AVERAGED, Column, records_of
from incrowd.tables.dataset import Table
from incrowd.tables.methods._grouping.batches import Batch, row_requirement
from incrowd.tables.methods._grouping.strata import refuse_stratum, stratum_numbers
from incrowd.tables.options import ProtectOptions
from incrowd.tables.owners import Owners, is_constant

_MOST_LOST_TO_SECRETS = 0.05  # Of the rows. More would quietly change who the release is about.
_MOST_LEADS = 12


def shaped_batches(
    table: Table, options: ProtectOptions, keys: Sequence[Column], column_weights: Mapping[str, float], flaws: Integers
) -> list[Batch]:
    """One for each number of rows."""
    owners = table.owners
    assert owners is not None
    varying = [each for each in keys if not is_constant(each.values, owners.units)]
    rows, strata = _with_strata(table, owners, options)
    rows = _aligned(owners, rows, strata, varying)
    steps = _steps(owners, rows, strata)
    rows, requirement, shaped = _trimmed(table, options, rows, steps)
    sizes, batches = np.bincount(owners.units), []
    for places, shapes in shaped:
        (count, size), members = places.shape, rows[places]
        constant = [each for each in keys if each.name not in {other.name for other in varying}]
        columns = [each.among(members[:, 0]) for each in constant]
        columns += [each.among(members[:, slot]) for slot in range(size) for each in varying]
        weights = {**column_weights, **{each.name: size * column_weights.get(each.name, 1.0) for each in constant}}
        # A whole unit gives its categories where it can, so that a group has a real one's structure.
        is_trimmed = sizes[owners.units[members[:, 0]]] > size
        batches.append(
            Batch(
                rows=members.ravel(),
                members=np.repeat(np.arange(count), size),
                slots=np.tile(np.arange(size), count),
                records=records_of(columns, weights).favouring_minorities(),
                strata=shapes,
                requirement=_by_slot(requirement, places, not table.roles.household),
                flaws=flaws[members].sum(axis=1) + is_trimmed * (flaws.max() * size + 1),
            )
        )
    return batches


def _with_strata(table: Table, owners: Owners, options: ProtectOptions) -> tuple[Integers, Integers]:
    """The rows that the small strata leave, and each row's stratum. Pooled ones have 0."""
    rows, names = np.arange(table.rows), table.roles.strata
    strata = stratum_numbers(table.passing, names, table.rows)
    members = pl.DataFrame({"stratum": strata, "owner": owners.numbers}).filter(owners.is_known).unique()
    is_small = (np.bincount(members["stratum"].to_numpy(), minlength=strata.max() + 1) < options.least_people)[strata]
    if options.small_strata == "refuse":
        refuse_stratum(table.source, names, is_small, f"has fewer than {options.least_people} people or households")
    return rows[~is_small] if options.small_strata == "drop" else rows, np.where(is_small, 0, strata + 1)


def _aligned(owners: Owners, rows: Integers, strata: Integers, varying: Sequence[Column]) -> Integers:
    """The rows, unit after unit, in an order that gives like rows of different units one slot.

    A date leads if there is one, so that visits keep their order. Otherwise the column does that aligns best.
    """

    def in_order(lead: Column | None) -> Integers:
        keys = [each.values[rows] for each in reversed([*([] if lead is None else [lead]), *varying])]
        ranks = np.argsort(np.lexsort([rows, *keys, strata[rows]]))
        levels = [owners.units[rows]]
        for inner in (codes[rows] for codes in list(owners.links.values())[1:]):
            earliest = np.full(inner.max() + 1, len(rows))
            np.minimum.at(earliest, inner, ranks)
            levels += [-np.bincount(inner)[inner], earliest[inner]]
        return rows[np.lexsort([ranks, *reversed(levels)])]

    if not len(rows):
        return rows
    dates = [each for each in varying if each.kind == "date"]
    if dates or len(varying) < 2:
        return in_order(min(dates, key=lambda each: each.gaps.sum(), default=None))
    points = records_of(varying, {}).points()
    leads = [*varying, *(each._replace(values=-each.values) for each in varying if each.kind in AVERAGED)]
    return min(map(in_order, leads[:_MOST_LEADS]), key=lambda order: _spread(points[order], owners.units[order]))


def _spread(points: Floats, units: Integers) -> float:
    """The sum of squares within the slots of units of one size."""
    sizes = np.bincount(units)
    cells = np.unique(sizes[units] * sizes.max() + _slots(units), return_inverse=True)[1]
    return float(
        (points**2).sum() - sum((np.bincount(cells, each) ** 2 / np.bincount(cells)).sum() for each in points.T)
    )


def _slots(units: Integers) -> Integers:
    return np.arange(len(units)) - np.searchsorted(units, units)


def _steps(owners: Owners, rows: Integers, strata: Integers) -> Integers:
    """What the release shows of each row beside its values: its stratum, and how many ids change at it."""
    changes = sum(np.diff(codes[rows], prepend=-1) != 0 for codes in owners.links.values())
    return strata[rows] * (len(owners.links) + 1) + changes


def _trimmed(
    table: Table, options: ProtectOptions, rows: Integers, steps: Integers
) -> tuple[Integers, Requirement, list[tuple[Integers, Integers]]]:
    """The rows that stay, their requirement, and `_common_shapes` of them."""
    assert table.owners is not None
    units, after_sizes = table.owners.units, None
    while len(rows):
        requirement = row_requirement(table, options, rows)
        # Sizes go first, to tell what the sensitive columns cost.
        asked = requirement._replace(secrets=()) if after_sizes is None else requirement
        shaped = _common_shapes(units[rows], steps, asked, options.least_people, not table.roles.household)
        staying = np.sort(np.concatenate([np.empty(0, np.int64), *(places.ravel() for places, _ in shaped)]))
        if len(staying) == len(rows) and (after_sizes is not None or not requirement.secrets):
            return rows, requirement, shaped
        after_sizes = len(staying) if after_sizes is None else after_sizes
        if after_sizes - len(staying) > _MOST_LOST_TO_SECRETS * table.rows and requirement.secrets:
            way_out = "Give `l_diversity=1` to allow unanimous classes"
            if options.asks_diversity:
                way_out = "Ask for less in `l_diversity` or `t_closeness`"
            raise SettingsError(
                f"To keep `sensitive` diverse among linked rows, {percent(1 - len(staying) / after_sizes)} "
                f"of the rows or more would have to go. {way_out}, or take the columns that differ between linked "
                "rows out of `quasi`."
            )
        # What is left has another distribution, and so is checked again.
        rows, steps = rows[staying], steps[staying]
    if options.max_risk is not None:
        raise SettingsError(
            "The units that have rows in the same strata stand for too few people to meet `max_risk`. Raise it, or use "
            "coarser `strata`."
        )
    raise SettingsError(f"Fewer than {options.least_people} units have rows in the same strata. Use coarser `strata`.")


def _common_shapes(
    units: Integers, steps: Integers, requirement: Requirement, k: int, are_people: bool
) -> list[tuple[Integers, Integers]]:
    """For each size, the places of its units' rows as a matrix, and the units' shapes. Each shape can form a group."""
    starts = np.flatnonzero(np.diff(units, prepend=-1))
    sizes, found = np.diff(starts, append=len(units)), []
    if len(sizes) < k:
        return []
    sizes = np.minimum(sizes, np.sort(sizes)[-k])
    while size := int(sizes.max()):
        chosen = np.flatnonzero(sizes == size)
        places = starts[chosen, None] + np.arange(size)
        shapes = np.unique(steps[places], axis=0, return_inverse=True)[1]
        fits = (np.bincount(shapes) >= k)[shapes]
        if fits.any():
            fits &= ~_by_slot(requirement, places, are_people).failing(shapes)[shapes]
        if fits.any():
            found.append((places[fits], renumbered(shapes[fits])))
        sizes[chosen] = np.where(fits, 0, size - 1)
    return found


def _by_slot(requirement: Requirement, places: Integers, are_people: bool) -> Requirement:
    """Someone who finds a unit's group also finds each row's slot, so every slot must be diverse.

    If the units are people, they must not all have a value either, in whichever slots.
    """
    count, size = places.shape
    secrets = [secret.among(slot) for secret in requirement.secrets for slot in places.T]
    if are_people and size > 1 and requirement.forbids_unanimity:
        secrets += [each.among(places.ravel())._replace(sizes=np.full(count, size)) for each in requirement.secrets]
    return requirement.among(places[:, 0])._replace(secrets=secrets)

"""Attacks that try to pick a person's own row in a release."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from incrowd.core.arrays import Floats, Integers
from incrowd.core.results import interval_of
from incrowd.grouping.partition import equal_rows
from incrowd.privacy.equivalence_classes import people_in_classes
from incrowd.tables.columns import Column, records_of
from incrowd.tables.measures.rivals import chances_of_own

_MOST_TARGETS = 10_000
_BATCH = 500


@dataclass(frozen=True, kw_only=True)
class Attack:
    """How often the pick is right, with Wilson's 95% interval."""

    rate: float
    low: float
    high: float
    targets: int

    @classmethod
    def of(cls, credit: float, targets: int) -> "Attack":
        rate = min(float(credit) / targets, 1.0)
        low, high = interval_of(rate, targets)
        return cls(rate=rate, low=low, high=high, targets=targets)


def linked(
    known: Sequence[Column], released: Sequence[Floats], own_rows: Integers, people: Integers | None = None
) -> Attack:
    """`nearest_row` on columns: what is known of each person, and the released values in the same terms."""
    both = [each._replace(values=np.concatenate([each.values, new])) for each, new in zip(known, released, strict=True)]
    points = records_of(both, {}).points()
    return nearest_row(points[: len(own_rows)], points[len(own_rows) :], own_rows, people)


def nearest_row(originals: Floats, released: Floats, own_rows: Integers, people: Integers | None = None) -> Attack:
    """Pick the released row that is nearest to what is known of a person.

    Among t rows that are equally near, the right one counts 1 / t. A large table is attacked on a fixed sample.
    `people` says whose each target is. The pick is then among people, however many of the rows each has.
    """
    order, repeats = equal_rows(released)
    class_of = np.empty_like(order)
    class_of[order] = np.cumsum(~repeats) - 1
    sizes = np.bincount(class_of)
    if people is not None:
        extra = np.bincount(class_of[own_rows], minlength=len(sizes))
        found = people_in_classes(class_of[own_rows], people)
        sizes += np.pad(found, (0, len(sizes) - len(found))) - extra
    targets = targets_among(len(originals))
    chances = chances_of_own(released[order[~repeats]], sizes, originals[targets], class_of[own_rows[targets]])
    return Attack.of(chances.sum(), len(targets))


def intersection(
    classes: tuple[Integers, Integers], values: tuple[Integers, Integers], own_rows: tuple[Integers, Integers]
) -> Attack:
    """Pick among the rows of a person's first class whose unchanged values occur in their second class too.

    Each argument is for the two releases: every row's class, every row's values as one number, and each person's row.
    """
    from scipy.sparse import csr_array

    width = 1 + max(each.max() for each in values)
    first, second = (
        csr_array((np.ones(len(rows)), (rows, columns)), shape=(rows.max() + 1, width))
        for rows, columns in zip(classes, values, strict=True)
    )
    second.data[:] = 1.0
    targets, credit = targets_among(len(own_rows[0])), 0.0
    for start in range(0, len(targets), _BATCH):
        one, other = (
            labels[rows[targets[start : start + _BATCH]]] for labels, rows in zip(classes, own_rows, strict=True)
        )
        credit += (1 / first[one].multiply(second[other]).sum(axis=1)).sum()
    return Attack.of(credit, len(targets))


def joined_intersection(first: Integers, second: Integers) -> Attack:
    """Pick among the people who share a person's class in both releases. The arguments are each person's classes."""
    return Attack.of(len(np.unique(first * (second.max() + 1) + second)), len(first))


def targets_among(people: int) -> Integers:
    return np.random.default_rng(0).permutation(people)[:_MOST_TARGETS]

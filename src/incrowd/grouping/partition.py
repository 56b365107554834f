"""A partition is an array of labels, one for each record, that run from 0 with no gaps."""

import numpy as np

from incrowd.arrays import Flags, Floats, Integers
from incrowd.compiled.jit import inlined, kernel


def renumbered(labels: Integers) -> Integers:
    """The same groups, with the gaps in their numbers closed."""
    return (np.cumsum(np.bincount(labels) > 0) - 1)[labels]


def by_group(labels: Integers) -> tuple[Integers, Integers]:
    """The records ordered by group, and the bounds of each group's stretch in that order."""
    bounds = np.concatenate([[0], np.cumsum(np.bincount(labels))])
    order = np.empty(len(labels), np.int64)
    _counting_sort(labels, bounds.copy(), order)
    return order, bounds


@kernel
def _counting_sort(labels: Integers, next_place: Integers, order: Integers) -> None:
    for record in range(len(labels)):
        order[next_place[labels[record]]] = record
        next_place[labels[record]] += 1


def group_means(points: Floats, labels: Integers) -> Floats:
    sizes = np.bincount(labels)
    totals = np.zeros((len(sizes), points.shape[1]))
    _add_by_group(points, labels, totals)
    return totals / sizes[:, None]


@kernel
def _add_by_group(points: Floats, labels: Integers, totals: Floats) -> None:
    for record in range(len(labels)):
        for column in range(points.shape[1]):
            totals[labels[record], column] += points[record, column]


def squared_errors(points: Floats, labels: Integers) -> Floats:
    """Each record's squared distance to the mean of its group."""
    gaps = points - group_means(points, labels)[labels]
    errors: Floats = np.einsum("ij,ij->i", gaps, gaps)
    return errors


def equal_rows(points: Floats) -> tuple[Integers, Flags]:
    """An order that puts equal rows next to each other, and whether each place repeats the one before."""
    rows = np.ascontiguousarray(points + 0.0)  # Adding zero gives -0.0 the bits of 0.0.
    hashes = np.zeros(len(rows), np.uint64)
    for bits in rows.view(np.uint64).T:
        hashes = (hashes ^ bits ^ (bits >> 32)) * np.uint64(0x9E3779B97F4A7C15)
        hashes ^= hashes >> 29
    order = np.argsort(hashes, kind="stable")
    rows = rows[order]
    return order, np.concatenate([[False], (rows[1:] == rows[:-1]).all(axis=1)])


@inlined
def find_root(parents: Integers, node: int) -> int:
    """The root of a node in a union-find forest, halving the path on the way."""
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node

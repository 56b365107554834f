"""Quantile values: groups are ranked by their means, and each gets the mean of its own slice of the sorted values.

Plain means pull every tail to the middle. These keep the mean, and also the spread, the tails and the zeros.
"""

import numpy as np

from incrowd.core.arrays import Floats, Integers
from incrowd.grouping.partition import renumbered

_SLIVER = 1e-7  # Of a value's weight. Less is an error of rounding, and must not turn a slice of zeros positive.


def quantile_values(
    means: Floats,
    sizes: Floats,
    values: Floats,
    k: int,
    *,
    weights: Floats | None = None,
    people: Integers | None = None,
    strata: tuple[Integers, Integers] | None = None,
    caps_people: bool = False,
) -> Floats:
    """A value for each group, which is the mean of at least k people's. It is NaN where the group's mean is.

    `sizes` is what each group weighs in the release. `weights` and `people` are for each of the `values`, in which NaN
    is a gap and a negative person is unknown. `strata` numbers those of the groups, and those of the values. Groups
    with equal means get equal values, and a higher mean never gets a lower value. In a stratum where fewer than k
    people have a value, all get NaN. With `caps_people`, nobody dominates a mean by having many of its values, and the
    mean of all is kept only where nobody would have.
    """
    of_groups, of_values = strata or (np.zeros(len(means), np.int64), np.zeros(len(values), np.int64))
    count = max(of_groups.max(), of_values.max()) + 1
    has_mean, has_value = ~np.isnan(means), ~np.isnan(values)
    is_used = (np.bincount(of_groups, has_mean, count) > 0) & (np.bincount(of_values, has_value, count) > 0)
    groups, rows = np.flatnonzero(has_mean & is_used[of_groups]), np.flatnonzero(has_value & is_used[of_values])
    found = np.full(len(means), np.nan)
    if not len(groups):
        return found
    groups = groups[np.lexsort((means[groups], of_groups[groups]))]
    rows = rows[np.lexsort((values[rows], of_values[rows]))]
    masses = np.ones(len(rows)) if weights is None else weights[rows]
    # In each stratum, the groups are stretched to the length of its values.
    stretch = np.bincount(of_values[rows], masses, count) / np.maximum(
        np.bincount(of_groups[groups], sizes[groups], count), 1e-300
    )
    row_ends, group_ends = (
        np.cumsum(each, dtype=np.longdouble) for each in (masses, sizes[groups] * stretch[of_groups[groups]])
    )
    ends = np.union1d(row_ends, group_ends)
    lengths = np.diff(ends, prepend=0).astype(np.float64)
    in_row, in_group = (np.searchsorted(each, ends).clip(0, len(each) - 1) for each in (row_ends, group_ends))
    is_piece = (lengths > _SLIVER * masses[in_row]) & (of_values[rows[in_row]] == of_groups[groups[in_group]])
    in_row, in_group, lengths = in_row[is_piece], in_group[is_piece], lengths[is_piece]

    # A person counts for the slice that holds most of one of their values.
    counted = np.flatnonzero(np.diff(in_row[order := np.lexsort((-lengths, in_row))], prepend=-1))
    whose = rows[in_row[order[counted]]] if people is None else people[rows[in_row[order[counted]]]]
    is_new = (np.diff(of_groups[groups], prepend=-1) != 0) | np.append(True, means[groups][1:] != means[groups][:-1])
    slices, is_short = _widened(np.cumsum(is_new) - 1, of_groups[groups], in_group[order[counted]], whose, k)
    if caps_people and people is not None:
        lengths = _capped(lengths, masses[in_row], slices[in_group], people[rows[in_row]], k)
    found[groups] = np.where(is_short, np.nan, _means(values[rows[in_row]], lengths, slices[in_group], len(is_short)))[
        slices
    ]
    return found


def head_counts(labels: Integers, people: Integers, count: int) -> Integers:
    """How many different people each of `count` labels has. A negative person is unknown, and counts for none."""
    width = people.max(initial=0) + 1
    pairs = np.sort((labels * width + people)[people >= 0])  # Several times as fast as `np.unique`.
    return np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] // width, minlength=count)


def _widened(
    slices: Integers, strata: Integers, in_group: Integers, people: Integers, k: int
) -> tuple[Integers, np.ndarray]:
    """Pool neighbours until each slice has k people, or is its stratum's only one. Also gives which have too few."""
    while True:
        count = slices[-1] + 1
        is_short = head_counts(slices[in_group], people, count) < k
        own = strata[np.searchsorted(slices, np.arange(count))]
        has_next = np.append(own[1:] == own[:-1], False)
        # Every second one of a run, or a long run would become one slice.
        in_run = np.arange(count) - np.maximum.accumulate(np.where(is_short, -1, np.arange(count)))
        joins_next = has_next & ((is_short & (in_run % 2 == 1)) | np.append((is_short & ~has_next)[1:], False))
        if not joins_next.any():
            return slices, is_short
        slices = renumbered(np.append(0, np.cumsum(~joins_next[:-1])))[slices]


def _capped(lengths: Floats, masses: Floats, slices: Integers, people: Integers, k: int) -> Floats:
    """Scaled down, so that a person weighs at most a k-th of a slice, or else no more than one of their values does.

    The unknown may all be one person. If the j heaviest are cut to a cap, it is a k-th of the new total when it is the
    others' weight over k - j. The least of those caps, for j below k, is the highest that holds for everyone.
    """
    whose = np.maximum(people, -1) + 1
    width = whose.max() + 1
    pairs, of_piece = np.unique(slices * width + whose, return_inverse=True)
    own, weights, single = pairs // width, np.bincount(of_piece, lengths), np.zeros(len(pairs))
    np.maximum.at(single, of_piece, masses)
    totals = np.bincount(own, weights)
    is_uneven = np.bincount(own, (weights > single) & (k * weights > totals[own])) > 0
    order = np.flatnonzero(is_uneven[own])
    order = order[np.lexsort((-weights[order], own[order]))]
    firsts, before = np.searchsorted(own[order], own[order]), np.cumsum(weights[order]) - weights[order]
    ranks, others = np.arange(len(order)) - firsts, totals[own[order]] - (before - before[firsts])
    caps, is_heavy = np.full(len(totals), np.inf), ranks < k
    np.minimum.at(caps, own[order[is_heavy]], others[is_heavy] / (k - ranks[is_heavy]))
    capped: Floats = lengths * np.minimum(np.maximum(caps[own], single) / weights, 1)[of_piece]
    return capped


def _means(values: Floats, lengths: Floats, slices: Integers, count: int) -> Floats:
    """Within each slice's own range, so that a slice of equal values gives exactly that value."""
    shares = lengths / np.bincount(slices, lengths, count)[slices]
    firsts, lasts = (np.searchsorted(slices, np.arange(count), side) for side in ("left", "right"))
    lowest, highest = values[firsts.clip(0, len(values) - 1)], values[(lasts - 1).clip(0)]
    means: Floats = np.clip(np.bincount(slices, shares * values, count), lowest, highest)
    return means

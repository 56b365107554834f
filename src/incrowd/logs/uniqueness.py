"""Trace uniqueness: how often a few points of a case are, together, in no other case.

The j-th copy of a point in a case is one token, which turns multisets into sets. Tokens are numbered from rare
to common, with the copies of a point side by side. An inverted index finds a rival, so cases are never paired.
"""

import math
from typing import NamedTuple

import numpy as np

from incrowd.arrays import Flags, Floats, Integers
from incrowd.compiled.chance import Dice, below, new_dice
from incrowd.compiled.jit import kernel, subroutine
from incrowd.compiled.threads import in_parallel
from incrowd.sets.lists import Lists, has_rival
from incrowd.sets.sparse import classes_of, holder_counts, set_sizes, sets_of

EXACT_UP_TO = 3
_DRAWS, _FEWEST_DRAWS = 40_000, 8
_WORST_CASE_STEPS = 20_000
_CHUNK = 1024
_NEVER, _SOMETIMES, _UNDECIDED = range(3)


class Uniqueness(NamedTuple):
    shares: Floats  # For each case, the share of draws that single it out.
    is_exposed: Flags  # Whether any draw does. A case that the search could not settle counts as exposed.
    undecided: int
    interval: tuple[float, float] | None  # At 95%, for the mean. None if that is exact.


class _Scratch(NamedTuple):
    known: Integers
    places: Integers
    used: Integers
    ways: Floats


class PointIndex:
    """Built once for a kind of point, it answers for any number of them."""

    def __init__(self, owners: Integers, points: Integers, cases: int) -> None:
        holders = holder_counts(sets_of(owners, points, (cases, points.max(initial=0) + 1)))
        points = np.argsort(np.argsort(holders, kind="stable"))[points]
        keys, counts = np.unique(owners * len(holders) + points, return_counts=True)
        owners, points = np.divmod(np.repeat(keys, counts), len(holders))
        copies = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
        most = np.ones(len(holders), np.int64)
        np.maximum.at(most, points, copies + 1)
        bases = np.cumsum(most) - most
        self._copies = np.arange(most.sum()) - np.repeat(bases, most)
        sets = sets_of(owners, bases[points] + copies, (cases, len(self._copies)))
        # Equal cases are never unique, and one of them is rival enough for the others.
        self._classes = classes_of(sets)
        self._firsts, self._members = np.unique(self._classes, return_index=True, return_counts=True)[1:]
        sets = sets[self._firsts]
        self._lists, self._index, self._lengths = Lists.of(sets), Lists.inverted(sets), set_sizes(sets)

    def uniqueness(self, known: Integers) -> Uniqueness:
        """`known` is the number of points drawn from each case. A case with no events is not unique here."""
        known = known[self._firsts]
        candidates = np.flatnonzero((self._members == 1) & (known > 0))
        is_sampled = (known > EXACT_UP_TO) & (known < self._lengths) & (self._members == 1)
        draws = max(_FEWEST_DRAWS, _DRAWS // max(1, int(is_sampled.sum())))
        shares, verdicts = np.zeros(len(known)), np.full(len(known), _NEVER)

        def measure(start: int) -> None:
            room = int(self._lengths.max()) + 1
            scratch = _Scratch(
                np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
            )
            chunk, dice = candidates[start : start + _CHUNK], new_dice(np.random.default_rng(start))
            _measure(self._lists, self._index, self._copies, chunk, known, draws, scratch, dice, shares, verdicts)

        in_parallel(measure, range(0, len(candidates), _CHUNK), title="Counting unique cases")
        interval = None
        if is_sampled.any():
            low, high = _wilson(float(shares[is_sampled].mean()), draws * int(is_sampled.sum()))
            exact, weight = shares[~is_sampled].sum() / len(self._classes), is_sampled.sum() / len(self._classes)
            interval = float(exact + weight * low), float(exact + weight * high)
        undecided = int((verdicts == _UNDECIDED).sum())
        return Uniqueness(shares[self._classes], verdicts[self._classes] != _NEVER, undecided, interval)


def _wilson(share: float, draws: int) -> tuple[float, float]:
    """Drawing equally often from each case varies no more than drawing cases at random, which this assumes."""
    pull = 1.96**2 / draws
    reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return max(0.0, (share + pull / 2 - reach) / (1 + pull)), min(1.0, (share + pull / 2 + reach) / (1 + pull))


@kernel
def _measure(
    lists: Lists,
    index: Lists,
    copies: Integers,
    cases: Integers,
    known: Integers,
    draws: int,
    scratch: _Scratch,
    dice: Dice,
    shares: Floats,
    verdicts: Integers,
) -> None:
    for case in cases:
        tokens, size = lists.entries[lists.bounds[case] : lists.bounds[case + 1]], known[case]
        if has_rival(lists, index, case, tokens):
            continue
        if size == len(tokens):
            shares[case], verdicts[case] = 1.0, _SOMETIMES
            continue
        if size > EXACT_UP_TO:
            shares[case] = _sample(lists, index, copies, case, size, draws, scratch, dice)
        if shares[case] > 0:
            verdicts[case] = _SOMETIMES
            continue
        ways, verdicts[case] = _count_unique_draws(lists, index, copies, case, size, scratch)
        if size <= EXACT_UP_TO:
            shares[case] = ways / _choose(len(tokens), size)


@subroutine
def _choose(count: int, size: int) -> float:
    ways = 1.0
    for step in range(size):
        ways = ways * (count - step) / (step + 1)
    return ways


@subroutine
def _count_unique_draws(
    lists: Lists, index: Lists, copies: Integers, case: int, size: int, scratch: _Scratch
) -> tuple[float, int]:
    """Walk the sub-multisets, rarest point first. Once one has no rival, all ways to complete it count at once.

    Beyond the exact sizes, this only looks for one unique draw, and gives up after a fixed number of steps.
    """
    tokens = lists.entries[lists.bounds[case] : lists.bounds[case + 1]]
    known, places, used, ways = scratch
    depth, total, steps = 0, 0.0, 0
    places[0], used[0], ways[0] = 0, 0, 1.0
    while depth >= 0:
        place = places[depth]
        if place == len(tokens):
            depth -= 1
            continue
        taken, after = copies[tokens[place]] + 1, place + 1
        while after < len(tokens) and copies[tokens[after]] > 0:
            after += 1
        lacking = size - used[depth] - taken
        places[depth] = place + 1 if lacking > 0 else after
        if lacking > len(tokens) - after:
            continue
        known[depth], steps = tokens[place], steps + 1
        so_far = ways[depth] * _choose(after - place + taken - 1, taken)
        if not has_rival(lists, index, case, known[: depth + 1]):
            if size > EXACT_UP_TO:
                return 0.0, _SOMETIMES
            total += so_far * _choose(len(tokens) - after, lacking)
        elif size > EXACT_UP_TO and steps > _WORST_CASE_STEPS:
            return 0.0, _UNDECIDED
        elif lacking > 0:
            depth += 1
            places[depth], used[depth], ways[depth] = after, size - lacking, so_far
    return total, _SOMETIMES if total > 0 else _NEVER


@subroutine
def _sample(
    lists: Lists, index: Lists, copies: Integers, case: int, size: int, draws: int, scratch: _Scratch, dice: Dice
) -> float:
    tokens, hits = lists.entries[lists.bounds[case] : lists.bounds[case + 1]], 0
    for _ in range(draws):
        drawn, next_copy = 0, 0
        for place in range(len(tokens)):
            if copies[tokens[place]] == 0:
                next_copy = tokens[place]
            if below(dice, len(tokens) - place) < size - drawn:
                scratch.known[drawn] = next_copy
                drawn, next_copy = drawn + 1, next_copy + 1
        hits += not has_rival(lists, index, case, scratch.known[:size])
    return hits / draws


def positional_uniqueness(owners: Integers, points: Integers, known: Integers) -> Uniqueness:
    """The talk's form: a case's first points must be another case's first points, in the same order."""
    lengths = np.bincount(owners, minlength=len(known))
    starts, is_unique = np.cumsum(lengths) - lengths, np.zeros(len(known), np.bool_)
    alike, prefixes = np.arange(len(known)), np.zeros(len(known), np.int64)
    for depth in range(known.max(initial=0)):
        goes_on = lengths[alike] > depth
        alike, keys = alike[goes_on], prefixes[goes_on] * (points.max() + 1) + points[starts[alike[goes_on]] + depth]
        prefixes, sizes = np.unique(keys, return_inverse=True, return_counts=True)[1:]
        is_alone = sizes[prefixes] == 1
        is_unique[alike[is_alone]] = known[alike[is_alone]] > depth
        alike, prefixes = alike[~is_alone], prefixes[~is_alone]
    return Uniqueness(is_unique.astype(np.float64), is_unique, 0, None)

"""Minimal sample uniques: the sets of columns that single a row out, when no part of the set does."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from math import comb
from typing import NamedTuple

import numpy as np

from incrowd.core import progress
from incrowd.core.arrays import Flags, Integers
from incrowd.core.errors import SettingsError
from incrowd.tables.measures.distinct import first_of_each, has_one_holder

_USUAL_WORK, _MOST_WORK = 5e7, 2e10  # In rows looked at.
_WORK_PER_SET = 2000
_LISTED_OF_EACH_SIZE = 5
_COUNTS_PER_ROW = 8  # A table of counts that is larger than this costs more than sorting.


@dataclass(frozen=True, kw_only=True)
class UniqueSet:
    columns: tuple[str, ...]
    unique_rows: int
    minimal_rows: int  # Those that no part of the set makes unique.


class Uniques(NamedTuple):
    set_size: int  # The largest that was searched.
    sets: tuple[UniqueSet, ...]
    fewest_columns: Integers  # For each row, or 0 if no set that was searched makes it unique.


def find_uniques(
    columns: Mapping[str, Integers],
    classes: Integers,
    sizes: Integers,
    set_size: int | None,
    people: Integers | None,
) -> Uniques:
    """`sizes` counts the people in each class. A set singles a row out if all rows that match it are that person's."""
    names, firsts, is_alone = list(columns), first_of_each(classes), sizes == 1
    owners = None if people is None else np.where(is_alone, people[firsts], -1)
    largest = _size_to_search(len(names), len(firsts), set_size)
    codes = [each[firsts] for each in columns.values()]
    fewest, listed = np.zeros(len(firsts), np.int64), []
    smaller = {tuple[int, ...](): np.packbits(np.zeros(len(firsts), np.bool_))}
    for size in range(1, largest + 1 if is_alone.any() else 0):
        found, current = [], {}
        with progress.task(f"Trying sets of {size}", comb(len(names), size)) as show:
            for done, chosen in enumerate(combinations(range(len(names)), size)):
                explained = np.bitwise_or.reduce([smaller[part] for part in combinations(chosen, size - 1)])
                is_unique = np.unpackbits(explained, count=len(firsts)).view(np.bool_)
                minimal = _singled_out([codes[column] for column in chosen], owners, is_unique)
                minimal = minimal[is_alone[minimal]]
                is_unique[minimal] = True
                if size < largest:
                    current[chosen] = np.packbits(is_unique)
                if len(minimal):
                    own, rows = tuple(names[column] for column in chosen), int(np.count_nonzero(is_unique))
                    found.append(UniqueSet(columns=own, unique_rows=rows, minimal_rows=len(minimal)))
                    fewest[minimal[fewest[minimal] == 0]] = size
                show(done + 1)
        listed += sorted(found, key=lambda each: -each.minimal_rows)[:_LISTED_OF_EACH_SIZE]
        smaller = current
        if not any(np.bitwise_count(bits).sum() < is_alone.sum() for bits in current.values()):
            break
    return Uniques(largest, tuple(listed), fewest[classes])


def _size_to_search(columns: int, rows: int, wanted: int | None) -> int:
    budget, size, work = _USUAL_WORK if wanted is None else _MOST_WORK, 1, 0
    while size < min(columns, wanted or columns):
        work += comb(columns, size + 1) * (rows + _WORK_PER_SET)
        if work > budget:
            if wanted:
                raise SettingsError(f"`set_size={wanted}` gives too many sets to try. Give {size}, or fewer columns.")
            break
        size += 1
    return size


def _singled_out(columns: list[Integers], owners: Integers | None, is_explained: Flags) -> Integers:
    """The rows that need all these columns. One that some of them single out matches none of those, and is skipped."""
    if is_explained.all():
        return np.empty(0, np.int64)
    rest = np.flatnonzero(~is_explained) if is_explained.any() else None
    keys, *others = columns if rest is None else [each[rest] for each in columns]
    for codes in others:
        keys = keys * (codes.max() + 1) + codes
        if keys.max() > _COUNTS_PER_ROW * len(keys):
            keys = np.unique(keys, return_inverse=True)[1]
    if owners is None:
        is_single = np.bincount(keys) == 1
    else:
        is_single = has_one_holder(keys, owners if rest is None else owners[rest])
    found = np.flatnonzero(is_single[keys] if is_single.any() else [])
    return found if rest is None else rest[found]

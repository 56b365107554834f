"""Which case sits at which centre, and at what prices: the state that `assignment` changes, and can take back."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from incrowd.compiled.jit import subroutine
from incrowd.core.arrays import Flags, Integers
from incrowd.logs.methods._anonymous.blocks import Distances
from incrowd.logs.traces import wide

Cells = NDArray[np.int32]

FAR = 1 << 29
# The rows of the cells. By centre: its price (-FAR if it is closed), its cases, and the first of those that may move.
PRICE, LOAD, FIRST = map(wide, range(3))
OFFER = wide(3)  # By variant: the least distance less price.
CENTRE, NEXT, PREVIOUS = map(wide, range(4, 7))  # By case: where it sits, and the cases beside it there, or -1.
BOUND, CHANGED, REACHED, WORK = map(wide, range(4))  # The places in `totals`.
REACH, BY_CASE, TOWARDS, IS_SETTLED, IN_ORDER = map(wide, range(5))  # The rows of `path`.
_SCANNED_IN_A_STEP = 32
# Such an index cannot count from the end, which spares a test in each of the many copies that inlining makes.
_unsigned = cast(Callable[[int], int], np.uint64)


class Assignment(NamedTuple):
    distances: Distances
    k: int
    variant: Integers  # Of each case that may move. Those of one variant are side by side.
    bounds: Integers
    fixed: Integers  # By variant: the cases that may not.
    cells: Cells
    totals: Integers
    # A trial changes few cells, and only those are restored.
    before: Cells
    is_changed: Flags
    changes: Integers
    # Scratch space.
    path: Integers
    found: Integers
    marks: NDArray[np.uint8]
    mark_words: Integers  # The same bytes, eight at a time.


def new_assignment(distances: Distances, k: int, movable: Integers, fixed: Integers, homes: Integers) -> Assignment:
    """With each variant at a home that is its nearest centre, and with all prices 0."""
    variants, variant = np.arange(len(homes)), np.repeat(np.arange(len(homes)), movable)
    cells, order = np.full((7, len(variant)), -1, np.int32), np.argsort(homes[variant], kind="stable")
    load, offers = np.bincount(homes, movable + fixed, len(homes)), distances[variants, homes].astype(np.int64)
    cells[[PRICE, LOAD, OFFER], : len(homes)] = np.where(load > 0, 0, -FAR), load, offers
    cells[CENTRE] = homes[variant]
    follows = np.diff(cells[CENTRE, order], prepend=-1) == 0
    ahead, after = np.roll(order, 1)[follows], order[follows]
    cells[NEXT, ahead], cells[PREVIOUS, after] = after, ahead
    cells[FIRST, cells[CENTRE, order[~follows]]] = order[~follows]
    marks, bounds = np.zeros(-(-len(homes) // 8) * 8, np.uint8), np.append(0, np.cumsum(movable))
    journal = cells.copy(), np.zeros(cells.shape, np.bool_), np.empty((cells.size, 2), np.int64)
    path, found = np.zeros((5, len(homes)), np.int64), np.empty(len(marks) + 1, np.int64)
    path[REACH] = FAR
    totals = np.array([offers @ movable, 0, 0, 0])
    return Assignment(
        distances, k, variant, bounds, fixed, cells, totals, *journal, path, found, marks, marks.view(np.int64)
    )


@subroutine
def write(now: Assignment, row: int, place: int, value: int) -> None:
    cell = _unsigned(row), _unsigned(place)
    if not now.is_changed[cell]:
        change = _unsigned(now.totals[CHANGED])
        now.totals[CHANGED] += 1
        now.is_changed[cell], now.before[cell] = True, now.cells[cell]
        now.changes[change, 0], now.changes[change, 1] = row, place
    now.cells[cell] = value


@subroutine
def end_trial(now: Assignment, is_kept: bool) -> None:
    for change in range(now.totals[CHANGED]):
        row, place = now.changes[change, 0], now.changes[change, 1]
        now.is_changed[row, place] = False
        if not is_kept:
            now.cells[row, place] = now.before[row, place]
    now.totals[WORK] += now.totals[CHANGED]
    now.totals[CHANGED] = 0


@subroutine
def nearer_than(now: Assignment, variant: int, row: int, limit: int) -> int:
    """List the variants whose distance, less their cell in a row, is under a limit. The first loop is vectorised."""
    distances, values, marks, count = now.distances[variant], now.cells[row], now.marks, 0
    small = np.int32(limit)
    for other in range(len(distances)):
        marks[other] = np.int32(distances[other] - values[other]) < small
    for word in range(len(now.mark_words)):
        if now.mark_words[word]:
            for other in range(8 * word, 8 * word + 8):
                now.found[_unsigned(count)] = other
                count += marks[_unsigned(other)]
    now.totals[WORK] += len(distances) // _SCANNED_IN_A_STEP + count + 8
    return count


@subroutine
def move(now: Assignment, case: int, centre: int) -> None:
    cells = now.cells
    old, after, ahead = wide(cells[CENTRE, case]), wide(cells[NEXT, case]), wide(cells[PREVIOUS, case])
    write(now, NEXT if ahead >= 0 else FIRST, ahead if ahead >= 0 else old, after)
    if after >= 0:
        write(now, PREVIOUS, after, ahead)
    first = wide(cells[FIRST, centre])
    if first >= 0:
        write(now, PREVIOUS, first, case)
    write(now, CENTRE, case, centre)
    write(now, NEXT, case, first)
    write(now, PREVIOUS, case, wide(-1))
    write(now, FIRST, centre, case)
    write(now, LOAD, old, cells[LOAD, old] - 1)
    write(now, LOAD, centre, cells[LOAD, centre] + 1)


@subroutine
def set_offer(now: Assignment, variant: int, offer: int) -> None:
    now.totals[BOUND] += (offer - now.cells[OFFER, variant]) * (now.bounds[variant + 1] - now.bounds[variant])
    write(now, OFFER, variant, offer)


@subroutine
def raise_price(now: Assignment, centre: int, rise: int) -> None:
    now.totals[BOUND] += rise * (now.k - now.fixed[centre])
    write(now, PRICE, centre, now.cells[PRICE, centre] + rise)
    case = now.cells[FIRST, centre]
    while case >= 0:
        set_offer(now, now.variant[case], now.distances[centre, now.variant[case]] - now.cells[PRICE, centre])
        case = now.cells[NEXT, case]

"""Annealing over local optima: kick the groups around one record, descend, and keep or undo the whole trial.

Kicks do what single moves cannot: they dissolve a group, found one, or pass records along a chain of groups.
Each returns whether it left every group with k to 2k - 1 records.
"""

import numpy as np

from incrowd.compiled.chance import Dice, below, exponential
from incrowd.compiled.jit import kernel, subroutine
from incrowd.core.arrays import Integers
from incrowd.grouping.search.groups import Groups, joining_cost, leaving_gain
from incrowd.grouping.search.neighbours import Neighbours
from incrowd.grouping.search.trial import WORK, Trial, close, descend, has_room, move, new_stamp, undo, wake

_WORK_PER_KICK = 20
_CHAIN_NEIGHBOURS = 6
_CHAIN_LENGTH = 8
_SPARE_BONUS = 0.5  # How much a donor that ends the chain is preferred, as a share of the local scale.
# Of 100 kicks, these many are of each kind or an earlier one. The rest push a record into a nearby group.
_DISSOLVE, _FOUND, _RELOCATE, _PUSH_FAR = 10, 20, 35, 45


@kernel
def anneal(
    groups: Groups, neighbours: Neighbours, trial: Trial, visits: Integers, work: int, temperature: float, dice: Dice
) -> None:
    """The temperature is a share of each record's local scale, so dense and sparse regions cool together."""
    # Each call of a subroutine is compiled anew, so the first descents share this loop with the kicks.
    settled, limit = 0, 0
    while settled < len(groups.sizes) or trial.counters[WORK] < limit:
        record, is_valid = -1, True
        if settled < len(groups.sizes):
            wake(trial, settled)
        else:
            trial.counters[WORK] += _WORK_PER_KICK
            record, faraway = visits[below(dice, len(visits))], visits[below(dice, len(visits))]
            is_valid = _kick(groups, neighbours, trial, record, faraway, dice)
        if is_valid:
            descend(groups, neighbours, trial)
        if record < 0:
            settled, limit = settled + 1, trial.counters[WORK] + work
        elif not is_valid or trial.change[0] > temperature * neighbours.scales[record] * exponential(dice):
            undo(groups, trial)
        close(trial)


@subroutine
def _kick(groups: Groups, neighbours: Neighbours, trial: Trial, record: int, faraway: int, dice: Dice) -> bool:
    kind = below(dice, 100)
    nearby = neighbours.records[record, below(dice, neighbours.records.shape[1])]
    if kind < _DISSOLVE or _FOUND <= kind < _RELOCATE:
        is_dissolved = _dissolve(groups, neighbours, trial, groups.labels[record if kind < _DISSOLVE else nearby])
        if kind < _DISSOLVE or not is_dissolved:
            return is_dissolved
    if kind >= _RELOCATE:
        # Outliers are in nobody's list of neighbours. Only a far push brings two of them together.
        target = groups.labels[faraway if kind < _PUSH_FAR else nearby]
    elif _can_spare_a_group(groups):
        target = _unused_group(groups)
    else:
        return False
    return _push(groups, neighbours, trial, record, target, dice)


@subroutine
def _push(groups: Groups, neighbours: Neighbours, trial: Trial, record: int, target: int, dice: Dice) -> bool:
    """Refill the record's home if that is left short, and then the target if it is a new group."""
    short = groups.labels[record]
    if short == target or not has_room(trial, groups.k + 1):
        return False
    _add(groups, trial, record, target)
    while True:
        if groups.sizes[short] >= groups.k:
            short = target
        if groups.sizes[short] >= groups.k:
            return True
        if not _refill(groups, neighbours, trial, short, record, dice):
            return False
        short = target


@subroutine
def _can_spare_a_group(groups: Groups) -> bool:
    in_use = 0
    for size in groups.sizes:
        in_use += size > 0
    return (in_use + 1) * groups.k <= len(groups.labels)


@subroutine
def _dissolve(groups: Groups, neighbours: Neighbours, trial: Trial, group: int) -> bool:
    for slot in range(groups.sizes[group] - 1, -1, -1):
        record, cheapest, lowest = groups.members[group, slot], -1, np.inf
        trial.counters[WORK] += neighbours.records.shape[1]
        for neighbour in neighbours.records[record]:
            target = groups.labels[neighbour]
            cost = joining_cost(groups, record, target)
            if target != group and cost < lowest:
                cheapest, lowest = target, cost
        if cheapest < 0 or not has_room(trial, groups.k + 1):
            return False
        _add(groups, trial, record, cheapest)
    return True


@subroutine
def _add(groups: Groups, trial: Trial, record: int, group: int) -> None:
    """Move a record into a group, and halve that group if it reaches 2k."""
    move(groups, trial, record, group)
    if groups.sizes[group] < 2 * groups.k:
        return
    half = _unused_group(groups)
    for _ in range(groups.k):
        mover, lowest = -1, np.inf
        trial.counters[WORK] += 2 * groups.sizes[group]
        for member in groups.members[group, : groups.sizes[group]]:
            change = joining_cost(groups, member, half) - leaving_gain(groups, member)
            if change < lowest:
                mover, lowest = member, change
        move(groups, trial, mover, half)


@subroutine
def _unused_group(groups: Groups) -> int:
    group = len(groups.sizes) - 1
    while groups.sizes[group] > 0:
        group -= 1
    return group


@subroutine
def _refill(groups: Groups, neighbours: Neighbours, trial: Trial, group: int, barred: int, dice: Dice) -> bool:
    """Take a record from a neighbouring group, which does the same, until a donor can spare one."""
    stamp = new_stamp(trial)
    for _ in range(_CHAIN_LENGTH):
        trial.stamps[group] = stamp
        bonus = _SPARE_BONUS * neighbours.scales[groups.members[group, 0]] * exponential(dice)
        cheapest, lowest = -1, np.inf
        for member in groups.members[group, : groups.sizes[group]]:
            trial.counters[WORK] += 2 * _CHAIN_NEIGHBOURS
            for record in neighbours.records[member, :_CHAIN_NEIGHBOURS]:
                donor = groups.labels[record]
                spare = groups.sizes[donor] - groups.k
                if donor == group or record == barred or spare < 0 or (spare == 0 and trial.stamps[donor] == stamp):
                    continue
                change = joining_cost(groups, record, group) - leaving_gain(groups, record) - (spare > 0) * bonus
                if change < lowest:
                    cheapest, lowest = record, change
        if cheapest < 0 or not has_room(trial, 1):
            return False
        donor = groups.labels[cheapest]
        move(groups, trial, cheapest, group)
        if groups.sizes[donor] >= groups.k:
            return True
        group, barred = donor, cheapest
    return False

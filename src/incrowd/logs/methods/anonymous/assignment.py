"""The cheapest way to give each open centre k cases, kept up to date by shortest paths as centres come and go.

Each centre has a price, which it offers to attract cases. A case sits where distance less price is least, and a centre
with more than k cases offers nothing. Once both hold and no centre is short, the assignment is optimal.
"""

from typing import NamedTuple

from incrowd.arrays import Integers
from incrowd.compiled.jit import inlined, subroutine
from incrowd.logs.methods.anonymous.blocks import Distances

FAR = 1 << 60
OPEN, EDITS = 0, 1  # The places in `totals`.


class Assignment(NamedTuple):
    centre: Integers  # Of each case that may move.
    cost: Integers
    load: Integers  # Of each variant.
    price: Integers
    opened: Integers  # The centres, in its first `totals[OPEN]` places.
    totals: Integers


class Problem(NamedTuple):
    distances: Distances
    variant: Integers  # Of each case that may move.
    k: int
    # Scratch space for a shortest path, by centre.
    reach: Integers
    is_settled: Integers
    by_case: Integers
    by_centre: Integers
    work: Integers


@inlined
def move(problem: Problem, now: Assignment, case: int, centre: int) -> None:
    cost = problem.distances[centre, problem.variant[case]]
    now.load[now.centre[case]] -= 1
    now.load[centre] += 1
    now.totals[EDITS] += cost - now.cost[case]
    now.centre[case], now.cost[case] = centre, cost


@subroutine
def open_centre(problem: Problem, now: Assignment, centre: int, price: int) -> None:
    now.opened[now.totals[OPEN]], now.price[centre] = centre, price
    now.totals[OPEN] += 1
    for case in range(len(now.centre)):
        if problem.distances[centre, problem.variant[case]] - price < now.cost[case] - now.price[now.centre[case]]:
            move(problem, now, case, centre)
    problem.work[0] += len(now.centre)


@subroutine
def close_centre(problem: Problem, now: Assignment, centre: int) -> None:
    now.totals[OPEN] -= 1
    now.price[centre] = 0
    for place in range(now.totals[OPEN]):
        if now.opened[place] == centre:
            now.opened[place] = now.opened[now.totals[OPEN]]
    for case in range(len(now.centre)):
        if now.centre[case] == centre:
            best, least = 0, FAR
            for other in now.opened[: now.totals[OPEN]]:
                offer = problem.distances[problem.variant[case], other] - now.price[other]
                if offer < least:
                    best, least = other, offer
            move(problem, now, case, best)
            problem.work[0] += now.totals[OPEN]


@subroutine
def settle(problem: Problem, now: Assignment, limit: float, most_work: int) -> bool:
    """Make the assignment optimal again, unless it proves to need more edits than `limit`."""
    centres = now.opened[: now.totals[OPEN]]
    for centre in centres:
        while now.load[centre] < problem.k:
            room = (limit - _lower_bound(problem, now)) / (problem.k - now.load[centre])
            if problem.work[0] > most_work or not _pull(problem, now, centre, room):
                return False
    for centre in centres:
        while now.load[centre] > problem.k and now.price[centre] > 0:
            if problem.work[0] > most_work or _lower_bound(problem, now) > limit:
                return False
            _push(problem, now, centre)
    return bool(now.totals[EDITS] <= limit)


@subroutine
def _lower_bound(problem: Problem, now: Assignment) -> int:
    """The Lagrangian, which only rises as the prices adjust."""
    bound: int = now.totals[EDITS]
    for centre in now.opened[: now.totals[OPEN]]:
        bound += now.price[centre] * (problem.k - now.load[centre])
    return bound


@subroutine
def _pull(problem: Problem, now: Assignment, short: int, room: float) -> bool:
    """Bring one case to a centre that is short, along the cheapest chain from a centre with one to spare."""
    _start_path(problem, now, short)
    reach, taker = problem.reach, short
    while now.load[taker] <= problem.k:
        problem.is_settled[taker], base = 1, reach[taker] - now.price[taker]
        distances = problem.distances[taker]
        for case in range(len(now.centre)):
            giver = now.centre[case]
            through = base + distances[problem.variant[case]] - now.cost[case] + now.price[giver]
            if through < reach[giver]:
                reach[giver], problem.by_case[giver], problem.by_centre[giver] = through, case, taker
        taker = _next_on_path(problem, now)
        if taker < 0 or reach[taker] > room:
            return False
    for centre in now.opened[: now.totals[OPEN]]:
        now.price[centre] += max(0, reach[taker] - reach[centre])
    while taker != short:
        move(problem, now, problem.by_case[taker], problem.by_centre[taker])
        taker = problem.by_centre[taker]
    return True


@subroutine
def _push(problem: Problem, now: Assignment, full: int) -> None:
    """Pass one case on from a centre that pays for more than it needs, or drop its price if that costs less."""
    _start_path(problem, now, full)
    reach, giver, last, least = problem.reach, full, full, FAR
    while giver >= 0 and reach[giver] < least:
        problem.is_settled[giver] = 1
        if reach[giver] + now.price[giver] < least:
            last, least = giver, reach[giver] + now.price[giver]
        for case in range(len(now.centre)):
            if now.centre[case] == giver:
                base = reach[giver] - now.cost[case] + now.price[giver]
                for taker in now.opened[: now.totals[OPEN]]:
                    through = base + problem.distances[problem.variant[case], taker] - now.price[taker]
                    if through < reach[taker]:
                        reach[taker], problem.by_case[taker] = through, case
                problem.work[0] += now.totals[OPEN]
        giver = _next_on_path(problem, now)
    for centre in now.opened[: now.totals[OPEN]]:
        now.price[centre] -= max(0, least - reach[centre])
    while last != full:
        giver = now.centre[problem.by_case[last]]
        move(problem, now, problem.by_case[last], last)
        last = giver


@subroutine
def _start_path(problem: Problem, now: Assignment, start: int) -> None:
    for centre in now.opened[: now.totals[OPEN]]:
        problem.reach[centre], problem.is_settled[centre] = FAR, 0
    problem.reach[start] = 0


@subroutine
def _next_on_path(problem: Problem, now: Assignment) -> int:
    """The nearest centre that is not settled, or -1. Among equals, one with a case to spare."""
    best, least = -1, FAR
    for centre in now.opened[: now.totals[OPEN]]:
        key = 2 * problem.reach[centre] + (now.load[centre] <= problem.k)
        if key < least and not problem.is_settled[centre]:
            best, least = centre, key
    problem.work[0] += len(now.centre) + now.totals[OPEN]
    return best

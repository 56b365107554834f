"""The cheapest way to give each open centre k cases, kept up to date by shortest paths as centres come and go.

Each centre has a price, which it offers to attract cases. A case sits where distance less price is least, and a centre
with more than k cases offers nothing. Once both hold and no centre is short, the assignment is optimal. Until then the
Lagrangian, which only rises as the prices adjust, is a lower bound on its edits.
"""

from incrowd.compiled.jit import section, subroutine
from incrowd.logs.methods._anonymous.seats import (
    BOUND,
    BY_CASE,
    CENTRE,
    CHANGED,
    FAR,
    FIRST,
    IN_ORDER,
    IS_SETTLED,
    LOAD,
    NEXT,
    OFFER,
    PRICE,
    REACH,
    REACHED,
    TOWARDS,
    WORK,
    Assignment,
    move,
    nearer_than,
    raise_price,
    set_offer,
    write,
)
from incrowd.logs.traces import wide


@section
def open_centre(now: Assignment, centre: int, price: int) -> None:
    now.totals[BOUND] += price * now.k
    write(now, PRICE, centre, price)
    write(now, LOAD, centre, wide(0))  # So that `rebalance` looks at it.
    for variant in now.found[: nearer_than(now, centre, OFFER, price)]:
        set_offer(now, variant, now.distances[centre, variant] - price)
        for case in range(now.bounds[variant], now.bounds[variant + 1]):
            move(now, case, centre)


@section
def close_centre(now: Assignment, centre: int, limit: int) -> bool:
    """Unless that proves to need more edits than `limit`."""
    now.totals[BOUND] -= now.cells[PRICE, centre] * now.k
    write(now, PRICE, centre, wide(-FAR))
    while now.cells[FIRST, centre] >= 0:
        variant = now.variant[now.cells[FIRST, centre]]
        best, least = wide(-1), now.cells[OFFER, variant] + limit - now.totals[BOUND] + 1
        for other in now.found[: nearer_than(now, variant, PRICE, least)]:
            offer = now.distances[variant, other] - now.cells[PRICE, other]
            if offer < least:
                best, least = other, offer
        if best < 0:
            return False
        set_offer(now, variant, least)
        for case in range(now.bounds[variant], now.bounds[variant + 1]):
            if now.cells[CENTRE, case] == centre:
                move(now, case, best)
    return True


@section
def rebalance(now: Assignment, limit: int, most_work: int) -> bool:
    """Make the assignment optimal again, unless it proves to need more edits than `limit`."""
    cells, changed = now.cells, now.totals[CHANGED]
    for pulls in (True, False):
        for change in range(changed):
            centre = now.changes[change, 1]
            while now.changes[change, 0] == LOAD and cells[PRICE, centre] >= 0:
                room, lacking = limit - now.totals[BOUND], now.k - cells[LOAD, centre]
                if room < 0 or now.totals[WORK] > most_work:
                    return False
                if pulls and lacking > 0:
                    if not _pull(now, centre, room // lacking):
                        return False
                elif not pulls and lacking < 0 < cells[PRICE, centre]:
                    _push(now, centre)
                else:
                    break
    return bool(now.totals[BOUND] <= limit)


@section
def _pull(now: Assignment, short: int, room: int) -> bool:
    """Bring one case to a centre that is short, along the cheapest chain from a centre with one to spare."""
    cells, path, taker, giver, least = now.cells, now.path, short, wide(-1), room + 1
    _start_path(now, short)
    while taker >= 0:
        base = path[REACH, taker] - cells[PRICE, taker]
        for variant in now.found[: nearer_than(now, taker, OFFER, least - base)]:
            through = base + now.distances[taker, variant] - cells[OFFER, variant]
            for case in range(now.bounds[variant], now.bounds[variant + 1] if through < least else 0):
                centre = wide(cells[CENTRE, case])
                if _reach(now, centre, through, case, taker) and cells[LOAD, centre] > now.k:
                    giver, least = centre, through
        taker = _next_on_path(now, least)
    if giver < 0:
        return False
    _adjust_prices(now, least, wide(1))
    while giver != short:
        move(now, path[BY_CASE, giver], path[TOWARDS, giver])
        giver = path[TOWARDS, giver]
    return True


@section
def _push(now: Assignment, full: int) -> None:
    """Pass one case on from a centre that pays for more than it needs, or drop its price if that costs less."""
    cells, path, giver, last, least = now.cells, now.path, full, full, wide(now.cells[PRICE, full])
    _start_path(now, full)
    while giver >= 0:
        case = wide(cells[FIRST, giver])
        while case >= 0 and path[REACH, giver] < least:
            variant = now.variant[case]
            base = path[REACH, giver] - cells[OFFER, variant]
            for taker in now.found[: nearer_than(now, variant, PRICE, least - base)]:
                through = base + now.distances[variant, taker] - cells[PRICE, taker]
                if _reach(now, taker, through, case, giver) and through + cells[PRICE, taker] < least:
                    last, least = taker, through + cells[PRICE, taker]
            while case >= 0 and now.variant[case] == variant:
                case = cells[NEXT, case]
        giver = _next_on_path(now, least)
    _adjust_prices(now, least, wide(-1))
    while last != full:
        move(now, path[BY_CASE, last], last)
        last = path[TOWARDS, last]


@subroutine
def _start_path(now: Assignment, start: int) -> None:
    for centre in now.path[IN_ORDER, : now.totals[REACHED]]:
        now.path[REACH, centre], now.path[IS_SETTLED, centre] = FAR, 0
    now.path[REACH, start], now.path[IS_SETTLED, start], now.path[IN_ORDER, 0] = 0, 1, start
    now.totals[REACHED] = 1


@subroutine
def _reach(now: Assignment, centre: int, through: int, case: int, towards: int) -> bool:
    """Whether this is the shortest way to a centre so far."""
    path = now.path
    if through >= path[REACH, centre]:
        return False
    if path[REACH, centre] == FAR:
        path[IN_ORDER, now.totals[REACHED]] = centre
        now.totals[REACHED] += 1
    path[REACH, centre], path[BY_CASE, centre], path[TOWARDS, centre] = through, case, towards
    return True


@subroutine
def _next_on_path(now: Assignment, least: int) -> int:
    """Settle the nearest centre that is left, if it is nearer than `least`. Otherwise -1."""
    path, best = now.path, -1
    for centre in path[IN_ORDER, : now.totals[REACHED]]:
        if path[REACH, centre] < least and not path[IS_SETTLED, centre]:
            best, least = centre, path[REACH, centre]
    if best >= 0:
        path[IS_SETTLED, best] = 1
    now.totals[WORK] += now.totals[REACHED] // 4
    return best


@subroutine
def _adjust_prices(now: Assignment, least: int, sign: int) -> None:
    for centre in now.path[IN_ORDER, : now.totals[REACHED]]:
        if now.path[REACH, centre] < least:
            raise_price(now, centre, sign * (least - now.path[REACH, centre]))

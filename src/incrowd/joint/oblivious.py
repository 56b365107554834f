"""Steps on secret arrays whose work and messages depend only on the arrays' shapes."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from incrowd.core.arrays import Integers
from incrowd.joint.comparison import is_negative
from incrowd.joint.runtime import PRODUCTS_AT_ONCE, Numbers, Runtime, Secret, slices

COMPARISONS_AT_ONCE = 512


class Network(NamedTuple):
    layers: list[Integers]  # Pairs of wires, of which the first gets the larger value. No layer has a wire twice.
    order: Integers  # The wires, from the largest value down.


def merging_network(lists: int, length: int) -> Network:
    """Batcher's odd-even merge, for descending lists that are laid end to end."""
    layers: defaultdict[int, list[tuple[int, int]]] = defaultdict(list)
    depths = [0] * (lists * length)

    def compared(high: int, low: int) -> list[int]:
        depths[high] = depths[low] = max(depths[high], depths[low]) + 1
        layers[depths[high]].append((high, low))
        return [high, low]

    def merged(one: list[int], other: list[int]) -> list[int]:
        if not one or not other:
            return one + other
        if len(one) == len(other) == 1:
            return compared(one[0], other[0])
        (first, *evens), odds = merged(one[::2], other[::2]), merged(one[1::2], other[1::2])
        middle = [wire for pair in zip(odds, evens, strict=False) for wire in compared(*pair)]
        return [first, *middle, *odds[len(evens) :], *evens[len(odds) :]]

    runs = [list(range(start, start + length)) for start in range(0, len(depths), length)]
    while len(runs) > 1:
        runs = [*runs[2:], merged(*runs[:2])]
    return Network([np.array(layers[depth]) for depth in sorted(layers)], np.array(runs[0]))


async def dense_ranks(runtime: Runtime, lists: Sequence[Secret], bits: int) -> list[Secret]:
    """For each value in some descending lists of one length: how many distinct values in all of them are larger.

    The lists are merged, ranks are counted along the result, and the merge's swaps are undone on the ranks.
    """
    network, values = merging_network(len(lists), len(lists[0])), np.concatenate(lists)
    swaps = []
    for layer in network.layers:
        for part in slices(len(layer), COMPARISONS_AT_ONCE):
            high, low = layer[part].T
            swaps.append((high, low, await is_negative(runtime, values[high] - values[low], bits)))
            values = await _swapped(runtime, values, *swaps[-1])
    gaps, steps = values[network.order[1:]] - values[network.order[:-1]], [runtime.zeros(1)]
    for part in slices(len(gaps), COMPARISONS_AT_ONCE):
        steps.append(await is_negative(runtime, gaps[part], bits))
    ranks = np.cumsum(np.concatenate(steps))[np.argsort(network.order)]
    for swap in reversed(swaps):
        ranks = await _swapped(runtime, ranks, *swap)
    return [ranks[part] for part in slices(len(ranks), len(lists[0]))]


async def _swapped(runtime: Runtime, values: Secret, high: Integers, low: Integers, swaps: Secret) -> Secret:
    first, second = values[high], values[low]
    change = swaps * (second - first)
    values = runtime.mpc.np_update(values, high, first + change)
    return await runtime.awaited(runtime.mpc.np_update(values, low, second - change))


async def moved_down(runtime: Runtime, rows: Secret, distances: Secret, farthest: int) -> Secret:
    """Each row, moved down by its distance. What passes the end is lost, and the gaps are zero.

    Distances must never shrink from one row to the next, apart from rows of zeros, whose distance is 0. Then no two
    rows meet when all move by their highest bit first.
    """
    count, width = rows.shape
    levels = max(farthest, 1).bit_length()
    bits = [
        await runtime.awaited(runtime.mpc.np_to_bits(distances[part], levels))
        for part in slices(count, COMPARISONS_AT_ONCE)
    ]
    rows = np.concatenate([rows, np.concatenate(bits)], axis=1)
    for level in reversed(range(levels)):
        rows, moves, step = rows[:, :-1], rows[:, -1:], 1 << level
        moving: Secret = np.concatenate(
            [await runtime.awaited(rows[part] * moves[part]) for part in slices(count, PRODUCTS_AT_ONCE // width)]
        )
        rows = rows - moving
        if step < count:
            rows = rows + np.concatenate([runtime.zeros(step, rows.shape[1]), moving[:-step]])
    return await runtime.awaited(rows)


async def merged_rows(runtime: Runtime, one: Secret, other: Secret, bits: int) -> Secret:
    """Many merges side by side, of lists shaped (merge, place, column) that descend in column 0. Ties go to `one`.

    The result is cut to the length of one list, and each of its places takes one comparison. `taken` marks with a 1
    how many entries have come from `one` so far, which picks both heads without showing them.
    """
    count, length, _ = one.shape
    taken, zero, merged = runtime.zeros(count, 1, 1) + 1, runtime.zeros(count, 1, 1), []
    for place in range(length):
        head, other_head = taken @ one[:, : place + 1], taken @ other[:, place::-1]
        other_is_next = await is_negative(runtime, head[..., :1] - other_head[..., :1], bits)
        staying = taken * other_is_next
        taken = np.concatenate([staying, zero], axis=2) + np.concatenate([zero, taken - staying], axis=2)
        merged.append(await runtime.awaited(head + other_is_next * (other_head - head)))
    return np.concatenate(merged, axis=1)


async def powers(runtime: Runtime, values: Secret, count: int) -> Secret:
    """A row for each value, with its powers from 0 to count - 1."""
    found: Secret = np.concatenate([runtime.zeros(len(values), 1) + 1, values.reshape(-1, 1)], axis=1)
    while (known := found.shape[1]) < count:
        higher = found[:, 1 : 1 + min(known - 1, count - known)] * found[:, -1:]
        found = await runtime.awaited(np.concatenate([found, higher], axis=1))
    return found


def indicators(runtime: Runtime, count: int) -> Numbers:
    """The public matrix that turns the powers of a value below `count` into a row with a 1 at that value.

    Its columns are Lagrange's polynomials. It is linear, so it can wait until rows have been added up.
    """
    prime, points = int(runtime.field.modulus), np.arange(count).astype(object)
    product: Any = np.ones(1, object)  # Of x - point over all points, with the highest power first.
    for point in points:
        product = (np.append(product, 0) - point * np.append(0, product)) % prime
    quotients, at_point = [np.ones(count, object)], np.ones(count, object)
    for coefficient in product[1:-1]:  # Horner's rule divides by each x - point, and evaluates the quotient there.
        quotients.append((quotients[-1] * points + coefficient) % prime)
        at_point = (at_point * points + quotients[-1]) % prime
    matrix: Numbers = np.array(quotients[::-1]) * np.array([pow(each, -1, prime) for each in at_point], object) % prime
    return matrix

"""Points on a coarse grid, and which of them lie outside a shell, and so may be the nearest or the farthest.

Coordinates have 16 bits and go in pairs, as processors square and add such a pair in one step.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from incrowd.compiled.emitting import LANE, arrays_opened, broadcast, vector_sum
from incrowd.compiled.jit import subroutine
from incrowd.core.arrays import Floats

Pairs = NDArray[np.int32]  # Each entry is two coordinates.

TILE = 64
BEYOND = 2**31 - 1  # No squared distance on the grid is as large.

_WORDS, _HALVES = ir.VectorType(LANE, TILE), ir.VectorType(ir.IntType(16), 2 * TILE)


class Grid(NamedTuple):
    rows: Pairs
    tiles: Pairs  # The same by tile, pair and place. The last tile is filled up with zeros.
    step: float
    margin: float  # In steps: more than rounding can add to a distance, or take from it.


def on_grid(points: Floats) -> Grid:
    """The grid lies around 0, and is as fine as the largest coordinate allows."""
    count, width = points.shape
    step = (float(max(points.max(), -points.min())) or 1.0) / int((BEYOND / 4 / (width + 1)) ** 0.5)
    coordinates = np.zeros((count + -count % TILE, width + width % 2), np.int16)
    coordinates[:count, :width] = np.rint(points / step)
    rows = coordinates.view(np.int32)
    return Grid(rows, rows.reshape(-1, TILE, rows.shape[1]).transpose(0, 2, 1).copy(), step, width**0.5 + 1)


@subroutine
def at_least(grid: Grid, distance: float) -> int:
    """The least that a squared distance can be on the grid."""
    return int(max(np.sqrt(distance) / grid.step - grid.margin, 0.0) ** 2)


@subroutine
def at_most(grid: Grid, distance: float) -> int:
    return int(min((np.sqrt(distance) / grid.step + grid.margin) ** 2, BEYOND))


def _outside_shell(_: Any, tiles: Any, tile: Any, centre: Any, inner: Any, outer: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        tiles, tile, centre, *limits = arrays_opened(context, builder, signature, arguments)
        width = builder.extract_value(tiles.shape, 1)
        pairs = builder.gep(builder.bitcast(tiles.data, _HALVES.as_pointer()), [builder.mul(tile, width)])
        halves = [ir.Constant(_WORDS, list(range(first, 2 * TILE, 2))) for first in (0, 1)]

        def squares(pair: Any) -> Any:
            own = builder.bitcast(broadcast(builder, builder.load(builder.gep(centre.data, [pair])), _WORDS), _HALVES)
            gaps = builder.sub(builder.load(builder.gep(pairs, [pair]), align=4, typ=_HALVES), own)
            wide = builder.sext(gaps, ir.VectorType(LANE, 2 * TILE))
            both = builder.mul(wide, wide)
            return builder.add(*(builder.shuffle_vector(both, both, half) for half in halves))

        total = vector_sum(builder, _WORDS, squares, width)
        inner, outer = (broadcast(builder, builder.trunc(each, LANE), _WORDS) for each in limits)
        is_inside = builder.and_(builder.icmp_signed(">", total, inner), builder.icmp_signed("<", total, outer))
        return builder.not_(builder.bitcast(is_inside, ir.IntType(TILE)))

    return types.int64(types.int32[:, :, ::1], types.int64, types.int32[::1], types.int64, types.int64), emit


# One bit for each place of the tile: is its squared distance to `centre` at most `inner`, or at least `outer`?
outside_shell: Callable[[Pairs, int, Pairs, int, int], int] = intrinsic(_outside_shell)

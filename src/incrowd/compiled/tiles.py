"""Distances from one point to a tile of 64 others at once, in single precision.

A tile holds its points column by column, so each step is one wide vector instruction. The order of additions is
fixed, which makes results the same on every processor.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from incrowd.compiled.emitting import arrays_opened, broadcast, vector_sum
from incrowd.core.arrays import Floats

Singles = NDArray[np.float32]
Keys = NDArray[np.int32]

TILE = 64
INDEX_MASK = (1 << 13) - 1  # A key is a squared distance whose lowest bits are replaced by the point's number.
NO_KEY = np.iinfo(np.int32).max

_CACHE_LINE = 64
_FLOATS, _KEYS = ir.VectorType(ir.FloatType(), TILE), ir.VectorType(ir.IntType(32), TILE)
_ROWS_TYPE, _TILES_TYPE, _KEYS_TYPE = types.float32[:, ::1], types.float32[:, :, ::1], types.int32[:, ::1]


def singles(points: Floats, origin: int) -> Singles:
    """The columns that vary, measured from one of the points so that little precision is lost."""
    rows = (points - points[origin]).astype(np.float32)
    varying: Singles = rows.take(np.flatnonzero(rows.any(axis=0)), axis=1)
    return varying


def tiled(rows: Singles) -> Singles:
    """Indexed by tile, column and place. The last tile is filled up with points at infinity."""
    filled = np.full((-(-len(rows) // TILE) * TILE, rows.shape[1]), np.inf, np.float32)
    filled[: len(rows)] = rows
    tiles = _aligned((len(filled) // TILE, rows.shape[1], TILE), np.float32)
    tiles[:] = filled.reshape(len(tiles), TILE, rows.shape[1]).transpose(0, 2, 1)
    return tiles


def new_keys(rows: int) -> Keys:
    keys = _aligned((rows, TILE), np.int32)
    keys.fill(NO_KEY)
    return keys


def _aligned(shape: tuple[int, ...], kind: type) -> np.ndarray:
    """It begins with a line of the cache, as a vector that lies across two is slower to load."""
    size = math.prod(shape) * np.dtype(kind).itemsize
    room = np.empty(size + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:size].view(kind).reshape(shape)


def _lower_keys(_: Any, rows: Any, row: Any, tiles: Any, tile: Any, keys: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, row, tiles, tile, keys = arrays_opened(context, builder, signature, arguments)
        width = builder.extract_value(rows.shape, 1)
        point = builder.gep(rows.data, [builder.mul(row, width)])
        columns = builder.gep(builder.bitcast(tiles.data, _FLOATS.as_pointer()), [builder.mul(tile, width)])

        def square(column: Any) -> Any:
            own = broadcast(builder, builder.load(builder.gep(point, [column])), _FLOATS)
            gaps = builder.fsub(builder.load(builder.gep(columns, [column]), align=4, typ=_FLOATS), own)
            return builder.fmul(gaps, gaps)

        total = vector_sum(builder, _FLOATS, square, width)
        first = builder.trunc(builder.mul(tile, tile.type(TILE)), _KEYS.element)
        numbers = builder.add(broadcast(builder, first, _KEYS), ir.Constant(_KEYS, list(range(TILE))))
        distances = builder.and_(builder.bitcast(total, _KEYS), ir.Constant(_KEYS, [~INDEX_MASK] * TILE))
        place = builder.gep(builder.bitcast(keys.data, _KEYS.as_pointer()), [row])
        new, old = builder.or_(distances, numbers), builder.load(place, align=4, typ=_KEYS)
        builder.store(builder.select(builder.icmp_signed("<", new, old), new, old), place, align=4)

    return types.void(_ROWS_TYPE, types.int64, _TILES_TYPE, types.int64, _KEYS_TYPE), emit


# For each place in the tile: keys[row, place] = min(keys[row, place], the key from rows[row] to that point).
lower_keys: Callable[[Singles, int, Singles, int, Keys], None] = intrinsic(_lower_keys)

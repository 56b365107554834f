"""The processor's instruction for counting bits."""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import intrinsic


def _count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


count_bits: Callable[[int], int] = intrinsic(_count_bits)

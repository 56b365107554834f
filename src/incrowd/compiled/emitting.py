"""Pieces of LLVM code for the intrinsics, which numba's low-level extension API lets a kernel call."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import create_struct_proxy

LANE = ir.IntType(32)


def arrays_opened(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """An intrinsic's arguments, of which the arrays show their `data` and `shape`."""
    return [
        create_struct_proxy(kind)(context, builder, value=value) if isinstance(kind, types.Array) else value
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def broadcast(builder: Any, number: Any, kind: Any) -> Any:
    """Emit a vector with the number in every lane."""
    vector = builder.insert_element(ir.Constant(kind, ir.Undefined), number, LANE(0))
    return builder.shuffle_vector(vector, vector, ir.Constant(ir.VectorType(LANE, kind.count), [0] * kind.count))


def vector_sum(builder: Any, kind: Any, term: Callable[[Any], Any], stop: Any, step: int = 1) -> Any:
    """Emit sum(term(index) for index in range(0, stop, step)), for vectors of this kind."""
    before = builder.block
    test, body, after = (builder.append_basic_block(name) for name in ("test", "body", "after"))
    builder.branch(test)
    builder.position_at_end(test)
    index, total = builder.phi(stop.type), builder.phi(kind)
    index.add_incoming(stop.type(0), before)
    total.add_incoming(ir.Constant(kind, None), before)
    builder.cbranch(builder.icmp_signed("<", index, stop), body, after)
    builder.position_at_end(body)
    add = builder.add if isinstance(kind.element, ir.IntType) else builder.fadd
    total.add_incoming(add(total, term(index)), builder.block)
    index.add_incoming(builder.add(index, stop.type(step), flags=["nsw"]), builder.block)
    builder.branch(test)
    builder.position_at_end(after)
    return total

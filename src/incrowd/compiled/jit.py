"""Decorators for numba kernels.

Kernels run without numba's reference counting, which would otherwise cost more than their arithmetic.
So they cannot allocate: the caller hands in every array, scratch space too.
"""

import gc
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from incrowd.core import progress

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the machine code on disk."""
    with suppress(RuntimeError):  # Neither the install nor the home folder is writable.
        return _compiled(function, cache=True)
    return _compiled(function)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call. Calling it from Python would crash.

    It is inlined, because a call passes every array as seven or more words, and that slows the search by a third.
    """
    return _compiled(function, no_cpython_wrapper=True, forceinline=True)


def section(function: Function) -> Function:
    """A subroutine with one call, that itself calls long ones. It is compiled only as a part of its caller.

    Otherwise all that it calls would be optimised once more for it.
    """
    return _compiled(function, no_cpython_wrapper=True, inline="always")


def _compiled(function: Function, **more: bool | str) -> Function:
    return cast(Function, numba.njit(**_OPTIONS, **more)(function))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    def __init__(self) -> None:
        self.said = False

    def on_start(self, _: object) -> None:
        if not self.said:
            self.said = True
            progress.notice("Compiling this method for your machine. Later runs skip this step.")

    def on_end(self, _: object) -> None:
        pass


class _CollectorPause(event.Listener):  # type: ignore[misc]
    """The compiler makes millions of objects, which the collector would search for cycles again and again."""

    def __init__(self) -> None:
        self.was_on: list[bool] = []  # Compiles nest, and numba runs only one nest at a time.

    def on_start(self, _: object) -> None:
        self.was_on.append(gc.isenabled())
        gc.disable()

    def on_end(self, _: object) -> None:
        if self.was_on and self.was_on.pop():
            gc.enable()


event.register("numba:compile", _CompileNotice())
event.register("numba:compile", _CollectorPause())

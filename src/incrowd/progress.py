"""How long work tells a front end where it stands. Silent unless one is listening."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Protocol

ShowDone = Callable[[float], None]


class Listener(Protocol):
    def task(self, title: str, total: float) -> AbstractContextManager[ShowDone]: ...

    def notice(self, text: str) -> None: ...


_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def task(title: str, total: float) -> AbstractContextManager[ShowDone]:
    """Open a piece of work. The context gives a function that takes how much of `total` is done."""
    listener = _listener.get()
    return listener.task(title, total) if listener else nullcontext(lambda done: None)


def notice(text: str) -> None:
    if listener := _listener.get():
        listener.notice(text)

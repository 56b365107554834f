"""How a server ends."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def stopping_on_signal(stop: Callable[[], None]) -> Iterator[None]:
    """A signal is a server's normal end. Uvicorn raises it again once it has finished the open requests."""
    before = {number: signal.signal(number, lambda *_: stop()) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

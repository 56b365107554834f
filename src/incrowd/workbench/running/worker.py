"""The process that runs jobs, one after another. Requests and replies are lines of JSON."""

import os
import sys
import tempfile
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import Any, BinaryIO

import msgspec

from incrowd.core import progress
from incrowd.core.errors import IncrowdError
from incrowd.privacy.dp.allowance import NoisyRefusalError
from incrowd.workbench.running.tasks import TASKS

_ENCODER = msgspec.json.Encoder(enc_hook=lambda scalar: scalar.item())  # Of NumPy.


class _Reporter:
    def __init__(self, replies: BinaryIO) -> None:
        self._replies, self._lock = replies, threading.Lock()
        self._open: list[list[Any]] = []  # The title of each piece of work, and its share done if that is known.

    def send(self, **reply: Any) -> None:
        with self._lock:
            self._replies.write(_ENCODER.encode(reply) + b"\n")
            self._replies.flush()

    @contextmanager
    def task(self, title: str, total: float) -> Iterator[progress.ShowDone]:
        def show(done: float) -> None:
            if total and (share := round(min(done / total, 1), 2)) != step[1]:
                step[1] = share
                self._send_step()

        step: list[Any] = [title, None]
        self._open.append(step)
        self._send_step()
        try:
            yield show
        finally:
            self._open.pop()
            self._send_step()

    def notice(self, text: str) -> None:
        self.send(notice=text)

    def _send_step(self) -> None:
        """The outermost that can be measured, so that a sweep's bar runs once."""
        for title, share in [each for each in self._open if each[1] is not None][:1] or self._open[-1:]:
            self.send(step=title, share=share)


def main() -> None:
    reporter, requests = _Reporter(os.fdopen(os.dup(1), "wb")), SimpleQueue[bytes]()
    os.dup2(2, 1)  # What a library prints must not pass for a reply.
    threading.Thread(target=_listen, args=[requests], daemon=True).start()
    warnings.simplefilter("ignore")  # The results hold the warnings.
    while True:
        request = msgspec.json.decode(requests.get())
        tempfile.tempdir = request["scratch"]
        try:
            with progress.listening(reporter):
                reporter.send(outcome=TASKS[request["task"]](**request["arguments"]))
        except NoisyRefusalError as error:
            reporter.send(problem=str(error), epsilon=error.epsilon)
        except IncrowdError as error:
            reporter.send(problem=str(error))
        except MemoryError:
            reporter.send(problem="There is not enough memory for this job. Use a smaller file or a larger machine.")
        except BaseException as error:  # A panic in Polars is no Exception, and any message may quote a cell.
            place = traceback.extract_tb(error.__traceback__)[-1]
            where = f"{type(error).__name__} in {place.filename}, line {place.lineno}"
            reporter.send(problem=f"Internal error: {where}. Please report it.")


def _listen(requests: SimpleQueue[bytes]) -> None:
    """The input ends when the server does, however it died, and no job may outlast that."""
    for line in sys.stdin.buffer:
        requests.put(line)
    os._exit(0)


if __name__ == "__main__":
    main()

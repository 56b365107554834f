"""What the benchmarks share: run a whole command, time it, and print Markdown."""

import json
import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple


class Run(NamedTuple):
    output: str
    seconds: float
    peak_megabytes: float

    @property
    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = json.loads(self.output)
        return summary


def public_data() -> Path:
    if "INCROWD_DATA" not in os.environ:
        sys.exit("Set INCROWD_DATA to the folder of public data sets: see docs/development.md.")
    return Path(os.environ["INCROWD_DATA"])


def timed(*words: object) -> Run:
    started = time.perf_counter()
    with subprocess.Popen([str(word) for word in words], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {words}")
    return Run(output, time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def incrowd(*words: object) -> Run:
    return timed(sys.executable, "-m", "incrowd", *words, "--json")


def print_machine() -> None:
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")


def print_header(*cells: object) -> None:
    print()
    print_row(*cells)
    print("|" + "---|" * len(cells))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)

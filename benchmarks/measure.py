"""What the benchmarks share: run a whole command, time it, and write Markdown."""

import hashlib
import json
import os
import platform
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

ROOT = Path(__file__).parents[1]
INCROWD = (sys.executable, "-m", "incrowd")

Result = TypeVar("Result")
Row = Sequence[object]


class Run(NamedTuple):
    output: str
    seconds: float
    peak_megabytes: float
    cpu_seconds: float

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
        sys.exit(f"Failed: {' '.join(map(str, words))}")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Run(output, time.perf_counter() - started, megabytes, usage.ru_utime + usage.ru_stime)


def incrowd(*words: object) -> Run:
    return timed(*INCROWD, *words, "--json")


def warm(*words: object) -> Run:
    """A command that had to compile a kernel is run again. A smaller trial could miss the kernels of large inputs."""
    cache = Path(os.environ.get("NUMBA_CACHE_DIR") or Path(find_spec("incrowd").origin).parent)

    def kernels() -> dict[Path, int]:
        return {path: path.stat().st_mtime_ns for path in cache.rglob("*.nbi")}

    before, run = kernels(), incrowd(*words)
    return run if kernels() == before else incrowd(*words)


def once(folder: Path, words: Sequence[object], run: Callable[..., Run] = warm) -> Run:
    """Sections that share a folder measure the same command only once."""
    record = folder / f"{hashlib.sha256(str(list(map(str, words))).encode()).hexdigest()}.json"
    if not record.exists():
        record.write_text(json.dumps(run(*words)))
    return Run(*json.loads(record.read_text()))


def command(folder: Path, line: str, source: Path, *more: object) -> Run:
    """A line such as `table protect -k 3`, on a source. `verify` checks what the last `protect` made of that source."""
    shape, verb, *options = line.split()
    release = folder / f"{'protect' if verb == 'verify' else verb}-{source.name.partition('.')[0]}.csv"
    output = ("-o", release) if verb in ("protect", "dfg", "convert") else ()
    return once(folder, (shape, verb, release if verb == "verify" else source, *output, *options, *more))


def apart(function: Callable[..., Result], *arguments: object) -> Result:
    """In another process. Inputs are made so, as a child's peak memory starts from that of its parent."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


@contextmanager
def largest_descendant() -> Iterator[list[float]]:
    """Gives a list that fills with samples of the largest process's megabytes."""
    import psutil

    samples, ended = [0.0], threading.Event()

    def watch() -> None:
        while not ended.wait(0.25):
            with suppress(psutil.Error):
                samples.extend(each.memory_info().rss / 1e6 for each in psutil.Process().children(recursive=True))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield samples
    finally:
        ended.set()


def best_of(times: int, run: Callable[[], Run]) -> Run:
    return min((run() for _ in range(times)), key=lambda each: each.seconds)


def machine() -> str:
    details = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    named = re.search(r"model name\s*: (.*)", details)
    processor = re.sub(r"\((R|TM)\)", "", named[1]) if named else platform.machine()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return f"{os.cpu_count()} cores ({processor}) with {memory:.0f} GiB and Python {platform.python_version()}"


def figure(value: float) -> str:
    """With three digits, or all of those before the point."""
    return f"{value:,.{(value < 100) + (value < 10)}f}"


def judged(text: str, is_met: bool) -> str:
    return text if is_met else f"{text}, missed"


def table(header: Row, rows: Iterable[Row]) -> str:
    """Each row is printed too, as it comes."""

    def line(cells: Row) -> str:
        text = f"| {' | '.join(map(str, cells))} |"
        print(text, flush=True)
        return text

    return "\n".join([line(header), "|" + "---|" * len(header), *map(line, rows)])

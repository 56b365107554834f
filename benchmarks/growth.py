"""What ten times the input costs on each default path, and what a cluster adds."""

from collections.abc import Callable, Iterator
from pathlib import Path

import inputs
import logs
from environments import Peers
from measure import Row, Run, apart, command, figure, judged, largest_descendant, table

MOST_TIME, MOST_MEMORY = 13, 10
# The larger input of each pair. Slower paths take less, as their work outweighs the start of a command sooner.
ROWS, RECODED_ROWS, ADMISSIONS, CUSTOMERS, EVENTS = 1_000_000, 200_000, 200_000, 50_000, 3_000_000
DEFAULT, FAST = "table protect -k 3", "table protect -k 3 --effort fast"
KEYS = "--quasi born,sex,zip"


def grown(title: str, size: int, run: Callable[[int], Run]) -> Row:
    small, large = run(size // 10), run(size)
    time, memory = large.cpu_seconds / small.cpu_seconds, large.peak_megabytes / small.peak_megabytes
    return (
        title,
        f"{size:,}",
        figure(large.cpu_seconds),
        judged(f"{time:.1f}x", time <= MOST_TIME),
        f"{large.peak_megabytes:,.0f}",
        judged(f"{memory:.1f}x", memory <= MOST_MEMORY),
    )


def paths(
    folder: Path, make: Callable[[Path, int], Path], size: int, lines: dict[str, str], *more: object
) -> Iterator[Row]:
    sources = {each: apart(make, folder, each) for each in (size // 10, size)}
    for title, line in lines.items():
        yield grown(title, size, lambda each, line=line: command(folder, line, sources[each], *more))


def linked_run(folder: Path, admissions: int) -> Run:
    source = apart(inputs.extract, folder, admissions)
    return command(folder, "table protect", source, "--settings", source.with_suffix(".toml"))


def _table(shape: str, unit: str, *parts: Iterator[Row]) -> str:
    header = f"`{shape}`", unit, "CPU seconds", "Growth", "Peak MB", "Growth"
    return table(header, (row for part in parts for row in part))


def of_tables(folder: Path, peers: Peers) -> str:
    numbers = {"`risk`": "table risk", "`protect`": DEFAULT, "`verify`": "table verify", "`--effort fast`": FAST}
    recoded = {f"`{each}-recoding`": f"{DEFAULT} --method {each}-recoding" for each in ("local", "global")}
    people = {
        "`--person --sensitive`": f"{DEFAULT} {KEYS} --person patient --sensitive ward",
        "`--household`": f"{DEFAULT} {KEYS},admitted --household patient",
    }
    return _table(
        "table",
        "Rows",
        paths(folder, inputs.gaussian, ROWS, numbers),
        paths(folder, inputs.gaussian, RECODED_ROWS, recoded),
        paths(folder, inputs.survey, ADMISSIONS, {"`--weights`": f"{DEFAULT} --quasi age,job,region --weights weight"}),
        paths(folder, inputs.extract, ADMISSIONS, people),
        iter([grown("Linked tables", ADMISSIONS, lambda each: linked_run(folder, each))]),
    )


def of_purchases(folder: Path, peers: Peers) -> str:
    protect = "purchases protect -k 4"
    lines = {"`risk`": "purchases risk", "`protect`": protect, "`verify`": "purchases verify"}
    lines |= {"`--rows baskets`": f"{protect} --rows baskets", "`km`": f"{protect} --method km"}
    segments = {"Customer table": "table protect -k 4 --quasi recency,frequency,spend --aggregate quantile"}
    return _table(
        "purchases",
        "Customers",
        paths(folder, inputs.shop, CUSTOMERS, lines),
        paths(folder, inputs.customers, ROWS, segments),
    )


def of_logs(folder: Path, peers: Peers) -> str:
    lines = {f"`{verb}`": f"log {verb}" for verb in ("risk", "dfg", "quality", "convert")}
    lines |= {"`protect`": "log protect -k 4", "`verify`": "log verify"}
    private = {"`--epsilon 1`": "log protect --epsilon 1 --delta 1e-8"}
    return _table(
        "log",
        "Events",
        paths(folder, logs.log_file, EVENTS, lines),
        paths(folder, logs.log_of_people, EVENTS, {"`--person`": "log protect -k 4 --person patient"}),
        paths(folder, logs.log_file, EVENTS, private, "--activities", folder / "activities.txt"),
    )


def on_a_cluster(folder: Path, peers: Peers) -> str:
    source = apart(inputs.gaussian, folder, ROWS)
    one = command(folder, FAST, source)
    with largest_descendant() as megabytes:
        many = command(folder, f"{FAST} --cluster local", source)
    runs = ("One process", one, one.peak_megabytes), ("`--cluster local`", many, max(many.peak_megabytes, *megabytes))
    return table(
        (f"{ROWS:,} x 10", "Seconds", "Loss", "Largest process, MB"),
        ((name, figure(run.seconds), f"{run.summary['loss']:.3%}", f"{peak:,.0f}") for name, run, peak in runs),
    )

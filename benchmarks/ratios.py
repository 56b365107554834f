"""Paths on which users wait, each over a job that it should not much outlast, by CPU time."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path
from unittest.mock import patch

import growth
import inputs
import joint
import logs
import recoding
import speed
from environments import EARLIER, Peers, earlier_incrowd
from measure import INCROWD, Row, Run, apart, command, figure, incrowd, judged, public_data, table, timed, warm

ACTIVITIES = (200, 2000)
MDAV_LOSS = 0.07991  # On the Gaussian table, as the section on speed measures it.
COPY = "import sys, polars; [polars.read_csv(each).write_csv(each + '.copy') for each in sys.argv[1:]]"


def row(job: str, run: Run, baseline: str, other: Run, most: float | None = None) -> Row:
    ratio = run.cpu_seconds / other.cpu_seconds
    target = "" if most is None else judged(f"{most:.2g}", ratio <= most)
    return job, figure(run.cpu_seconds), baseline, figure(ratio), target


def tables(folder: Path) -> Iterator[Row]:
    source, adult = apart(inputs.gaussian, folder, speed.ROWS), public_data() / "tables" / "adult.csv"
    default = "`table protect`", command(folder, growth.DEFAULT, source)
    keys = ",".join(inputs.ADULT_NUMBERS + inputs.ADULT_CATEGORIES)
    mixed = command(folder, f"table protect -k 5 --quasi {keys} --keep income", adult)
    yield row("Adult, seven mixed keys, k = 5", mixed, *default, 0.7)
    yield row("`table frontier`", command(folder, "table frontier", source), *default, 7)
    fast = command(folder, growth.FAST, source)
    job, *cells, target = row(f"`--effort fast`, {fast.summary['loss']:.3%} loss", fast, *default, 0.5)
    yield job, *cells, f"{target}; {judged(f'{MDAV_LOSS:.3%}', fast.summary['loss'] <= MDAV_LOSS)}"

    large = apart(inputs.gaussian, folder, growth.ROWS)
    risk, fast = (command(folder, line, large) for line in ("table risk", growth.FAST))
    yield row(f"`table risk`, {growth.ROWS:,} rows", risk, "`--effort fast`", fast, 1 / 3)

    averaged = recoding.protect(folder, 5)
    for method in ("local-recoding", "global-recoding"):
        yield row(f"`{method}`, Adult", recoding.protect(folder, 5, "--method", method), "Microaggregation", averaged)

    linked, main = growth.linked_run(folder, growth.ADMISSIONS), apart(inputs.extract, folder, growth.ADMISSIONS)
    copy = timed(sys.executable, "-c", COPY, main, main.with_suffix(".labs.csv"))
    yield row("Linked tables", linked, "Polars copying them", copy)


def alphabets(folder: Path) -> Iterator[Row]:
    def runs(count: int) -> dict[str, Run]:
        source, names = logs.wide_log(folder, count)
        private, engine = ("--epsilon", 1, "--activities", names), folder / f"engine-{count}"
        timed(*INCROWD, "engine", "init", engine)
        incrowd("engine", "register", engine, "wide", source, "--epsilon", 10, "--activities", names)
        return {
            "`log dfg --epsilon`": command(folder, "log dfg", source, *private),
            "The engine's graph": warm("engine", "query", engine, "wide", "dfg", "--epsilon", 1, "--purpose", "timing"),
            "`sacofa`": command(folder, "log protect --method sacofa", source, *private),
        }

    few, many = map(runs, ACTIVITIES)
    for job in few:
        yield row(f"{job}, {ACTIVITIES[1]:,} activities", many[job], f"{ACTIVITIES[0]:,}", few[job], 5)


def first_runs(folder: Path) -> Iterator[Row]:
    jobs = (
        ("log", "Sepsis", "logs/sepsis.xes.gz", 4),
        ("table", "Census", "tables/census.csv", None),
        ("purchases", "400 customers", "purchases/retail_400.csv", None),
    )
    for shape, name, file, most in jobs:
        with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / f"kernels-{shape}")):
            words = shape, "protect", public_data() / file, "-o", folder / "first.csv", "-k", 4
            first, later = incrowd(*words), incrowd(*words)
        yield row(f"First `{shape} protect`, {name}", first, "Later runs", later, most)


def event_split(folder: Path) -> Iterator[Row]:
    ours = joint.event_split(folder, joint.FEW_CASES)
    earlier = joint.event_split(folder, joint.FEW_CASES, program=earlier_incrowd(folder))
    yield row(f"Event split, {joint.FEW_CASES} cases", ours, f"Commit {EARLIER}", earlier, 0.5)


def measure(folder: Path, peers: Peers) -> str:
    rows = (each for jobs in (tables, alphabets, first_runs, event_split) for each in jobs(folder))
    return table(("Job", "CPU seconds", "Over", "Ratio", "Target"), rows)

"""Edits and similarity of the methods for logs: by k, and under differential privacy."""

from pathlib import Path
from statistics import mean

import numpy as np
import polars as pl
from environments import Peers
from measure import Row, public_data, table

from incrowd import logs
from incrowd.logs.measures.distances import similarity
from incrowd.logs.reading.loading import load

STRENGTHS, EPSILONS = (4, 16, 64), (0.3, 1, 10)
SMALL_LOGS = {"Sepsis": "sepsis", "Receipt": "receipt", "BPIC 2020": "bpic2020_domestic"}
LARGE_LOGS = {"BPIC 2012": "bpic2012", "Fines": "road_traffic_fines"}
RUNS = 5


def events_of(name: str) -> pl.DataFrame:
    return load(public_data() / "logs" / f"{name}.xes.gz").events.select("case", "activity")


def scored(frame: pl.DataFrame, **options: object) -> tuple[logs.LogRelease, float]:
    """A release without times, and its similarity."""
    release = logs.protect(frame, **options)
    sides = [each.group_by("case").agg("activity").group_by("activity").len() for each in (frame, release.data)]
    parts = [part for side in sides for part in (side["activity"], side["len"].cast(pl.Int64).to_numpy())]
    return release, similarity(*parts)


def edits(folder: Path, peers: Peers) -> str:
    sepsis = events_of("sepsis")
    choices = {f"`{name}`": {"method": name} for name in ("cluster", "pretsa", "pretsa-best-first")}
    choices |= {f"`tlkc`, {way}": {"method": "tlkc", "length": 3, "deletion": way} for way in ("local", "global")}

    def row(title: str, options: dict[str, object]) -> Row:
        runs = (scored(sepsis, k=k, **options) for k in STRENGTHS)
        return title, *(f"{release.edits:,}/{score:.3f}" for release, score in runs)

    return table(("Edits/similarity", *(f"k = {k}" for k in STRENGTHS)), map(row, choices, choices.values()))


def permits(cases: int = 1500, stages: int = 7) -> pl.DataFrame:
    """Long cases over many activities. Each stage has a usual form, and rarer ones: longer, skipped or done again."""
    generator, forms, odds, rows = np.random.default_rng(0), [], [], []
    for stage in range(stages):
        *usual, one, other = (f"{stage}.{step}" for step in range(generator.integers(4, 7)))
        forms.append([usual, [*usual[:-1], one, usual[-1]], [usual[0], other, *usual], [], usual[::-1], usual * 2])
        odds.append(np.append(1, generator.permutation([0.22, 0.07, 0.03, 0.015, 0.005]) * generator.uniform(0.2, 1.2)))
    for case in range(cases):
        is_special, trace = generator.random() < 0.3, ["apply"]
        for stage in range(min(1 + generator.geometric(0.04), stages)):
            form = generator.choice(6, p=odds[stage] / odds[stage].sum())
            trace += forms[stage][1 if is_special and stage % 3 == 1 else form]
        if generator.random() < 0.2:  # One event is recorded out of turn.
            moved = trace.pop(generator.integers(len(trace)))
            trace.insert(generator.integers(len(trace) + 1), moved)
        rows += [(case, activity) for activity in trace]
    return pl.DataFrame(rows, ["case", "activity"], orient="row")


def mean_scores(frame: pl.DataFrame, runs: int, **options: object) -> str:
    found = [scored(frame, delta=1e-6, activities=frame["activity"].unique(), **options) for _ in range(runs)]
    return f"{mean(score for _, score in found):.3f}/{mean(release.loss for release, _ in found):.3f}"


def private(folder: Path, peers: Peers) -> str:
    frames = {title: (events_of(name), RUNS) for title, name in SMALL_LOGS.items()} | {"Permits": (permits(), RUNS)}
    frames |= {title: (events_of(name), 1) for title, name in LARGE_LOGS.items()}
    rows = (
        (f"`{method}`", *(mean_scores(*each, method=method, epsilon=1) for each in frames.values()))
        for method in ("synthesis", "selection", "sacofa", "prefix-tree")
    )
    return table(("Epsilon 1", *frames), rows)


def gan(folder: Path, peers: Peers) -> str:
    sepsis = events_of("sepsis")
    choices = (
        ("`synthesis`", RUNS, {}),
        ("`gan`", 1, {"method": "gan"}),
        ("`gan`, untrained", 1, {"method": "gan", "steps": 0}),
    )
    rows = (
        (title, *(mean_scores(sepsis, runs, epsilon=epsilon, **options) for epsilon in EPSILONS))
        for title, runs, options in choices
    )
    return table(("Sepsis", *(f"Epsilon {epsilon}" for epsilon in EPSILONS)), rows)

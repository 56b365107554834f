"""How true an analyst's answers stay in a log's release: deadlines, counts of activities and the calendar."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl
from environments import Peers
from measure import Row, public_data, table

from incrowd import logs
from incrowd.logs.reading.loading import load

LOGS = {"Sepsis": "sepsis", "Receipt": "receipt", "BPIC 2020": "bpic2020_domestic", "BPIC 2012": "bpic2012"}
STRENGTHS, RUNS = (4, 16), {1: 20, 10: 5, 100: 5}  # Runs by epsilon.
_LEAST_CASES, _COMMON = 100, 25


def first_seconds(events: pl.DataFrame) -> pl.DataFrame:
    """For each case and activity, when it first happens."""
    seconds = events.with_columns(pl.col("time").dt.epoch("s"))
    return seconds.pivot("activity", index="case", values="time", aggregate_function="min").drop("case")


def deadline_error(before: pl.DataFrame, after: pl.DataFrame) -> float:
    """Of "B within T of A", for the pairs that 100 cases have, with T half a minute past each true quartile."""
    true, released = first_seconds(before), first_seconds(after)
    errors = []
    for first, second in combinations(sorted(true.columns), 2):
        if len(real := (true[second] - true[first]).drop_nulls().to_numpy()) >= _LEAST_CASES:
            is_there = {first, second} <= set(released.columns)
            given = (released[second] - released[first]).drop_nulls().to_numpy() if is_there else np.empty(0)
            for limit in np.quantile(real, [0.25, 0.5, 0.75]) + 30:
                errors.append(abs((real <= limit).mean() - (given <= limit).mean()) if len(given) else 1)
    return float(np.mean(errors))


def worst_count(before: pl.DataFrame, after: pl.DataFrame) -> float:
    """The largest relative error in the number of cases that have an activity, among those that 25 have."""
    true, released = (dict(each.group_by("activity").agg(pl.n_unique("case")).rows()) for each in (before, after))
    return max(abs(released.get(name, 0) / count - 1) for name, count in true.items() if count >= _COMMON)


def shift(before: pl.Series, after: pl.Series) -> float:
    """The total variation distance."""
    true, released = (dict(each.value_counts(normalize=True).rows()) for each in (before, after))
    return sum(abs(true.get(key, 0) - released.get(key, 0)) for key in true | released) / 2


def of_groups(folder: Path, peers: Peers) -> str:
    def rows(title: str) -> Iterator[Row]:
        events = load(public_data() / "logs" / f"{LOGS[title]}.xes.gz").events
        frame = events.select("case", "activity", time="clock")
        for k in STRENGTHS:
            relative, absolute = (logs.protect(frame, k=k, times=times).data for times in ("relative", "absolute"))
            errors = [worst_count(frame, relative), deadline_error(frame, relative), deadline_error(frame, absolute)]
            calendar = [
                shift(*(each["time"].dt.to_string(part) for each in (frame, absolute)))
                for part in ("%Y-%m", "%u", "%H")
            ]
            yield title, k, *(f"{each:.1%}" for each in errors), "/".join(f"{each:.1%}" for each in calendar)

    header = "Log", "k", "Worst count", "Deadlines", "Absolute: deadlines", "Months/weekdays/hours"
    return table(header, (row for title in LOGS for row in rows(title)))


def of_synthesis(folder: Path, peers: Peers) -> str:
    """What a process miner asks of Sepsis."""
    frame = load(public_data() / "logs" / "sepsis.xes.gz").events.select("case", "activity", "time")

    def asked(log: pl.DataFrame) -> list[float]:
        firsts, days = first_seconds(log), pl.col("time").diff().over("case").dt.total_seconds() / 86_400
        since_triage = [firsts[name] - firsts["ER Sepsis Triage"] for name in ("LacticAcid", "IV Antibiotics")]
        return [
            log.filter(activity="Admission IC")["case"].n_unique(),
            log.select(days.filter(pl.col("activity") == "Return ER").median()).item() or 0,
            *(100 * (span <= 3600 * hours).mean() for span, hours in zip(since_triage, (3, 1), strict=True)),
            100 * deadline_error(frame, log),
        ]

    def rows() -> Iterator[Row]:
        yield "Original", *(f"{each:.0f}" for each in asked(frame))
        for epsilon, count in RUNS.items():
            options = {"epsilon": epsilon, "delta": 1e-6, "activities": frame["activity"].unique()}
            found = np.quantile([asked(logs.protect(frame, **options).data) for _ in range(count)], [0.5, 0, 1], axis=0)
            cells = (f"{a:.{p}f} ({b:.{p}f}-{c:.{p}f})" for (a, b, c), p in zip(found.T, (0, 0, 0, 0, 1), strict=True))
            yield f"Epsilon {epsilon}, {count} runs", *cells

    header = (
        "Median (range)",
        "Cases in intensive care",
        "Days before a return",
        "Lactic acid within 3h, %",
        "Antibiotics within 1h, %",
        "Deadlines, %",
    )
    return table(header, rows())

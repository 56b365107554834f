"""Time and bytes of joint mining: the case split beside plain `log dfg`, and how the event split grows."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
from environments import Peers
from measure import INCROWD, Row, Run, command, figure, once, public_data, table, timed

from incrowd.logs.reading.loading import load

CASE_LOG, EVENT_LOG = "road_traffic_fines.xes.gz", "receipt.xes.gz"
FEW_CASES, ALL_CASES = 358, 1434


def events_of(name: str) -> pl.DataFrame:
    log = load(public_data() / "logs" / name)
    return log.events.select(case=log.ids.gather(log.owners), activity="activity", timestamp="time", number="case")


def mined(
    folder: Path, events: pl.DataFrame, names: pl.Series, owner: pl.Expr, *flags: object, program: Sequence[object]
) -> Run:
    """Without noise, the graph must be that of `log dfg` on the pooled file."""
    folder.mkdir(exist_ok=True)
    parts = [part.drop("number") for _, part in sorted(events.group_by(owner), key=lambda group: group[0])]
    paths = [folder / f"owner{number}.csv" for number in range(len(parts))]
    for part, path in zip([*parts, pl.concat(parts)], [*paths, folder / "pooled.csv"], strict=True):
        part.write_csv(path)
    (folder / "names.txt").write_text("\n".join(names.unique().sort()), encoding="utf-8")
    graph = folder / ("noisy.csv" if "--epsilon" in flags else "exact.csv")
    words = "joint", "local", *paths, "-o", graph, "--activities", folder / "names.txt", *flags, "--json"
    run = once(folder, (*program, *words), timed)
    if "--epsilon" not in flags:
        plain_graph(folder)
        if (folder / "dfg-pooled.csv").read_bytes() != graph.read_bytes():
            sys.exit("The joint graph is not the pooled one.")
    return run


def plain_graph(folder: Path) -> Run:
    return command(folder, "log dfg", folder / "pooled.csv")


def event_split(folder: Path, cases: int, *flags: object, program: Sequence[object] = INCROWD) -> Run:
    """Two owners share the activities. Unless flags say otherwise, every case is padded to the log's longest."""
    log = events_of(EVENT_LOG)
    flags = "--split", "events", *(flags or ("--length-limit", log["number"].unique_counts().max()))
    events, owner = log.filter(pl.col("number") < cases), pl.col("activity").rank("dense") % 2
    return mined(folder / f"events-{cases}", events, log["activity"], owner, *flags, program=program)


def rows(folder: Path) -> Iterator[Row]:
    def row(title: str, cases: int, run: Run) -> Row:
        sent = run.summary.get("bytes_sent")
        return title, f"{cases:,}", figure(run.seconds), figure(sent / 1e6) if sent else ""

    log, home = events_of(CASE_LOG), folder / "cases"
    for title, flags in {"Case split": (), "`--epsilon 1`": ("--epsilon", 1)}.items():
        run = mined(home, log, log["activity"], pl.col("number") % 3, "--split", "cases", *flags, program=INCROWD)
        yield row(title, log["number"].n_unique(), run)
    yield row("`log dfg`, pooled", log["number"].n_unique(), plain_graph(home))
    for cases in (FEW_CASES, ALL_CASES):
        yield row("Event split", cases, event_split(folder, cases))
    run = event_split(folder, FEW_CASES, "--epsilon", 1, "--length-limit", 10)
    yield row("`--epsilon 1 --length-limit 10`", FEW_CASES, run)


def measure(folder: Path, peers: Peers) -> str:
    return table(("Job", "Cases", "Seconds", "MB sent"), rows(folder))

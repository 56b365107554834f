"""`log dfg`: how often each activity directly follows another."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import polars as pl

from incrowd.arrays import Integers
from incrowd.files.formats import Location, as_path, format_of
from incrowd.files.frames import Flavour
from incrowd.files.reading import Data
from incrowd.files.writing import escape_notes, write_table
from incrowd.logs.events import LogOptions
from incrowd.logs.loading import load
from incrowd.logs.traces import Traces
from incrowd.results import Grid, Result, Section, counted
from incrowd.settings_file import takes_settings

_SHOWN = 10
_NOT_PROTECTED = "The counts are exact and private: a rare edge can show that a case is in the log."


@dataclass(frozen=True, repr=False, eq=False)
class Graph(Result):
    cases: int
    edges: int
    notes: tuple[str, ...]
    _frame: pl.DataFrame
    _flavour: Flavour

    @property
    def data(self) -> Any:
        """The columns `source`, `target` and `count`. A missing source is the start, and a missing target the end."""
        return self._flavour.convert(self._frame)

    def _sections(self) -> list[Section]:
        top = self._frame.sort("count", descending=True, maintain_order=True).head(_SHOWN)
        rows = [(f"{source or '(start)'} -> {target or '(end)'}", f"{count:,}") for source, target, count in top.rows()]
        summary = f"{counted(self.edges, 'edge')} from {counted(self.cases, 'case')}."
        return [
            ("Directly-follows graph", [summary, Grid(("Most frequent", "Count"), rows)]),
            ("Notes", [*self.notes, _NOT_PROTECTED]),
        ]


@takes_settings
def dfg(
    data: Data, output: Location | None = None, *, escape_formulas: bool = True, **reading: Unpack[LogOptions]
) -> Graph:
    """Count the directly-follows graph exactly, and write it if `output` names a file."""
    path: Path | None = None if output is None else as_path(output)
    if path:
        format_of(path)
    log = load(data, **reading)
    frame, notes = directly_follows(log.variants.sequences, log.variants.counts), list(log.notes)
    if path:
        escaped = write_table(frame, path, log.origin.paths, private=False, escape_formulas=escape_formulas)
        notes += [f"Written to {path}.", *escape_notes(escaped)]
    return Graph(log.cases, frame.height, tuple(notes), frame, log.origin.flavour)


def graph_error(before: tuple[Traces, pl.Series], after: tuple[Traces, pl.Series]) -> float:
    """Of two logs, each as traces and their names: the L1 distance of the graphs, over the first one's total."""
    graphs = []
    for traces, names in (before, after):
        variants, of_case = traces.distinct()
        graphs.append(directly_follows(variants.named(names), np.bincount(of_case)))
    old, new = paired_counts(*graphs)
    return float(np.abs(old - new).sum() / max(old.sum(), 1))


def paired_counts(one: pl.DataFrame, other: pl.DataFrame) -> tuple[Integers, Integers]:
    edges = one.join(other, on=("source", "target"), how="full", nulls_equal=True).fill_null(0)
    return edges["count"].to_numpy(), edges["count_right"].to_numpy()


def directly_follows(sequences: pl.Series, counts: Integers) -> pl.DataFrame:
    steps, edge = pl.col("steps"), pl.lit([None], pl.List(pl.String))
    variants = pl.DataFrame({"steps": sequences, "count": counts}).filter(pl.col("count") > 0)
    pairs = variants.select("count", source=pl.concat_list(edge, steps), target=pl.concat_list(steps, edge))
    return (
        pairs.explode("source", "target")
        .group_by("source", "target")
        .agg(pl.col("count").sum())
        .sort("source", "target")
    )

"""From opened totals to the graph, its summary and its files."""

from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from incrowd.files.atomic import check_writable, replacing
from incrowd.files.formats import Location, as_path, format_of
from incrowd.files.frames import Flavour
from incrowd.files.reading import sha256_of
from incrowd.files.writing import escape_notes, with_formulas_escaped, write_frame
from incrowd.joint.holdings import Holding
from incrowd.joint.opening import Totals
from incrowd.joint.parties import Party
from incrowd.joint.terms import Terms
from incrowd.logs.methods.private.cases import places_in
from incrowd.logs.methods.private.edges import cleaned, edge_frame
from incrowd.manifest import Guarantee, Manifest, manifest_path
from incrowd.noise.accounting import as_text, in_plain_words
from incrowd.noise.budget import Budget
from incrowd.results import Grid, Result, Section, counted

_SHOWN = 10
_EXACT = (
    "The counts are exact and private: rare cases can show in them, and each owner can subtract its own part. "
    "--epsilon protects the cases."
)
_OWN_NOTES = "This summary is private: its notes speak of the logs that were read here."


@dataclass(frozen=True, repr=False, eq=False)
class JointGraph(Result):
    split: str
    owners: int
    cases: int | None  # Noisy with epsilon. Like `edges`, None for a helper.
    edges: int | None
    guarantee: Guarantee | None
    cap: int | None
    bytes_sent: int  # By the parties that ran here, before TLS.
    notes: tuple[str, ...]
    _frame: pl.DataFrame | None
    _flavour: Flavour

    @property
    def data(self) -> Any:
        """As that of `logs.dfg`. Durations add `total_seconds` and `mean_seconds`. None for a helper."""
        return None if self._frame is None else self._flavour.convert(self._frame)

    def _sections(self) -> list[Section]:
        sent = f"{self.bytes_sent / 1e6:,.2f} MB were sent."
        if self._frame is None:
            return [("Helped", [f"{self.owners} owners have their graph. A helper does not get it. {sent}"])]
        top = self._frame.select("source", "target", "count").sort("count", descending=True, maintain_order=True)
        rows = [
            (f"{one or '(start)'} -> {other or '(end)'}", f"{count:,}") for one, other, count in top[:_SHOWN].rows()
        ]
        cases = ("about " if self.guarantee else "") + counted(self.cases or 0, "case")
        summary = f"{counted(self.edges or 0, 'edge')} from {cases} of {self.owners} owners. {sent}"
        return [
            ("Joint directly-follows graph", [summary, Grid(("Most frequent", "Count"), rows)]),
            ("Guarantee", [self.guarantee.statement] if self.guarantee else []),
            ("Not covered", [f"- {each}" for each in self.guarantee.exclusions] if self.guarantee else []),
            ("Notes", self.notes),
        ]


@dataclass(frozen=True)
class Output:
    paths: list[Path]  # None, the graph, or the graph and its manifest.
    escape_formulas: bool

    @classmethod
    def planned(cls, location: Location | None, terms: Terms, inputs: list[Path], escape_formulas: bool) -> Self:
        """Checked now, because a run that fails at its end has spent the others' time, and its epsilon."""
        paths = []
        if location is not None:
            format_of(path := as_path(location))
            paths = [path] if terms.epsilon is None else [path, manifest_path(path)]
            check_writable(paths, inputs)
        return cls(paths, escape_formulas)

    def write(self, frame: pl.DataFrame, settings: dict[str, Any], guarantee: Guarantee | None) -> list[str]:
        if not self.paths:
            return []
        escapes = self.escape_formulas and format_of(self.paths[0]).separator
        frame, escaped = with_formulas_escaped(frame) if escapes else (frame, 0)
        with replacing(self.paths) as drafts:
            write_frame(frame, drafts[0])
            if guarantee:
                drafts[1].write_bytes(Manifest("log", "joint", settings, guarantee, sha256_of(drafts[0])).to_json())
        return [f"Written to {' and '.join(map(str, self.paths))}.", *escape_notes(escaped)]


def joint_graph(
    terms: Terms, parties: tuple[Party, ...], totals: Totals, sent: int, holdings: list[Holding], output: Output
) -> JointGraph:
    owners = sum(party.is_owner for party in parties)
    guarantee = None if terms.epsilon is None else _guarantee(terms, terms.epsilon)
    if totals.counts is None:
        return JointGraph(terms.split, owners, None, None, guarantee, totals.cap, sent, (), None, Flavour())
    frame, notes = _frame(terms, totals), [note for holding in holdings for note in holding.notes]
    cases = int(frame.filter(pl.col("source").is_null())["count"].sum())
    if terms.epsilon is None:
        notes.append(_EXACT)
    else:
        notes.append(
            f"A case counts for at most {totals.cap} pairs. The noise on a count has a standard deviation of "
            f"{totals.deviation:,.1f}, and edges that noise alone could give were dropped."
        )
        if terms.max_cases and cases + 3 * totals.deviation > terms.max_cases:
            notes.append("The number of cases is near max_cases. Any beyond it were left out.")
        notes.append(_OWN_NOTES)
    notes += output.write(frame, _settings(terms, owners, totals.cap), guarantee)
    flavour = holdings[0].flavour
    return JointGraph(
        terms.split, owners, cases, frame.height, guarantee, totals.cap, sent, tuple(notes), frame, flavour
    )


def _frame(terms: Terms, totals: Totals) -> pl.DataFrame:
    assert totals.counts is not None
    names, opened = pl.Series(terms.activities), totals.counts.astype(np.float64).reshape(terms.side, -1)
    counts = opened if terms.epsilon is None else cleaned(opened, totals.deviation, Budget(terms.epsilon, Fraction(0)))
    frame = edge_frame(counts, names)
    if totals.seconds is None:
        return frame
    sources, targets = (places_in(frame[end], names, len(names)) for end in ("source", "target"))
    seconds = totals.seconds.astype(np.float64).reshape(terms.side, -1)[sources, targets]
    means = (seconds / opened[sources, targets]).clip(0, terms.max_seconds)
    columns = {
        "total_seconds": pl.Series(seconds if terms.epsilon is None else means * frame["count"].to_numpy()),
        "mean_seconds": pl.Series(means),
    }
    is_inner = pl.col("source").is_not_null() & pl.col("target").is_not_null()
    return frame.with_columns(
        total_seconds=pl.when(is_inner).then(columns["total_seconds"].round().cast(pl.Int64)),
        mean_seconds=pl.when(is_inner).then(columns["mean_seconds"].round(3)),
    )


def _settings(terms: Terms, owners: int, cap: int | None) -> dict[str, Any]:
    settings = {
        "epsilon": terms.epsilon and as_text(terms.epsilon),
        "split": terms.split,
        "owners": owners,
        "activities": terms.activities,
        "cap": cap,
        "max_cases": terms.max_cases,
        "max_length": terms.max_length,
        "max_days": terms.max_seconds and terms.max_seconds / 86400,
    }
    return {name: value for name, value in settings.items() if value is not None}


def _guarantee(terms: Terms, epsilon: Fraction) -> Guarantee:
    unit = "one whole case, or any change to its events at any owners" if terms.split == "events" else "one whole case"
    statement = (
        f"Differential privacy with epsilon {as_text(epsilon)} for {unit}, against outsiders and against any one "
        f"party. {in_plain_words(epsilon, Fraction(0), 'case')}"
    )
    exclusions = [
        "Two parties that pool what they saw, or a party that departs from the protocol.",
        "What an owner knows from its own log.",
        "People with several cases: each case costs epsilon.",
        "Other runs and releases on the same cases: their epsilons add up.",
        "The activities and limits, which were declared public.",
    ]
    if terms.split == "cases":
        exclusions.append("A case that several owners hold: it costs epsilon at each of them.")
    return Guarantee("differential privacy", statement, tuple(exclusions))

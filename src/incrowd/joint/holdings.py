"""From an owner's log to its input. Each case is treated by itself, and nothing here depends on another owner.

For the event split, an id is trimmed, loses a spreadsheet's `.0`, and is hashed with SHA-256 to a tag. Tags leave the
owner only as shares, and are never opened.
"""

import hashlib
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl

from incrowd.core.arrays import Integers
from incrowd.core.errors import InputError
from incrowd.core.results import counted
from incrowd.core.value_types import Data
from incrowd.io.frames import Flavour
from incrowd.io.identifiers import without_zero_decimals
from incrowd.joint.inputs import Input, PartialCases, WholeCases
from incrowd.joint.parameters import TAG_BITS, TIME_BITS, Parameters
from incrowd.logs.dataset import Log
from incrowd.logs.options import LogReading
from incrowd.logs.reading.events import read_events
from incrowd.logs.reading.loading import load
from incrowd.logs.reading.strict import load_strictly, require_clear_dates
from incrowd.logs.traces import Traces, edge_cells
from incrowd.privacy.dp.domains import places_in, tidied

_ORIGIN, _FIRST_YEAR, _LAST_YEAR = datetime(1899, 12, 31), 1900, 2177


@dataclass(frozen=True)
class Holding:
    name: str
    ids: pl.Series
    # With a listed activity, in order of `case` and then sequence: `letter`, and `time` in milliseconds if needed.
    events: pl.DataFrame
    notes: list[str]
    flavour: Flavour

    def tagged(self) -> pl.DataFrame:
        """The events in descending order of their case's `tag`, then by time, and then as they were."""
        names = without_zero_decimals(tidied(self.ids).fill_null(""))
        hashes = np.frombuffer(b"".join(hashlib.sha256(name.encode()).digest()[:8] for name in names), ">u8")
        tags = np.maximum(hashes >> (64 - TAG_BITS), 1).astype(np.int64)
        events = self.events.with_columns(tag=tags[self.events["case"].to_numpy()])
        return events.sort("tag", "time", descending=[True, False], maintain_order=True)

    def as_input(self, parameters: Parameters) -> Input:
        return self._whole_cases(parameters) if parameters.split == "cases" else self._partial_cases(parameters)

    def _whole_cases(self, parameters: Parameters) -> WholeCases:
        traces = Traces(self.events["letter"].to_numpy(), _run_lengths(self.events["case"]))
        gaps = np.zeros(0, np.int64)
        if parameters.durations:
            steps = np.diff(self.events["time"].to_numpy() // 1000, prepend=0).clip(0, parameters.gap_seconds)
            gaps = Traces(steps * (traces.steps > 0), traces.lengths).closed(0).letters
        return WholeCases(traces.lengths, edge_cells(traces, len(parameters.activities))[1], gaps)

    def _partial_cases(self, parameters: Parameters) -> PartialCases:
        (most_cases, most_events, width), events = parameters.table_shape, self.tagged()
        traces = Traces(events["letter"].to_numpy() + 1, _run_lengths(events["tag"]))
        self._mind_limit(parameters, len(traces) - most_cases, f"more than the limit of {most_cases:,}", "case_limit")
        too_long = int((traces.lengths > most_events).sum())
        self._mind_limit(parameters, too_long, f"with more events than the limit of {most_events:,}", "length_limit")
        times, fits = events["time"].to_numpy(), (traces.owners < most_cases) & (traces.steps < most_events)
        table, heads = np.zeros(parameters.table_shape, np.int64), np.zeros((2, most_cases), np.int64)
        columns = np.column_stack([(1 << TIME_BITS) - times, traces.letters, times // 1000][:width])
        table[traces.owners[fits], traces.steps[fits]] = columns[fits]
        kept = min(len(traces), most_cases)
        heads[:, :kept] = events["tag"].to_numpy()[traces.bounds[:kept]], traces.lengths[:kept].clip(0, most_events)
        return PartialCases(heads[0], heads[1], table)

    def _mind_limit(self, parameters: Parameters, cases: int, what: str, key: str) -> None:
        """With epsilon, to stop would tell the others something that has no noise on it."""
        if cases > 0:
            excess = f"{self.name} has {counted(cases, 'case')} {what}."
            if parameters.epsilon is None:
                raise InputError(f"{excess} Raise {key}.")
            self.notes.append(f"{excess} What is beyond {key} was left out.")


def read_holding(data: Data, parameters: Parameters, reading: LogReading) -> Holding:
    log = (load if parameters.epsilon is None else load_strictly)(data, reading)
    if parameters.split == "events":
        _require_matchable(log, data, reading, is_noisy=parameters.epsilon is not None)
    name, notes = log.source.name, list(log.notes)
    letters = places_in(tidied(log.activities), pl.Series(parameters.activities), -1)[log.traces.letters]
    events = log.events.with_columns(letter=letters).filter(letters >= 0)
    if unlisted := log.events.height - events.height:
        if events.is_empty() and parameters.epsilon is None:
            raise InputError(f"{name} has none of the listed activities. Check the list, and `activity`.")
        notes.append(f"Left out {counted(unlisted, 'event')} whose activity is not listed.")
    if empty := log.cases - events["case"].n_unique():
        notes.append(f"Left out {counted(empty, 'case')} with no listed event.")
    if parameters.split == "events" and "clock" in events and events["clock"].equals(events["time"]):
        notes.append("Its times were read as UTC. If they are local, check that all owners use the same clock.")
    if parameters.split == "events" or parameters.durations:
        events = events.with_columns(time=_milliseconds(log, events))
    notes = [f"{name}: {note}" for note in notes]
    return Holding(name, log.ids, events, notes, Flavour(log.source.flavour.is_pandas))


def _require_matchable(log: Log, data: Data, reading: LogReading, *, is_noisy: bool) -> None:
    """No case may change how another one is matched or merged."""
    if not log.has_own_ids:  # Numbered by place, strangers would match, and one case less would shift them all.
        raise InputError(
            f"{log.source.name} has traces whose concept:name is missing or repeated. The event split matches cases "
            "by it: give each case one trace, with the id that the other owners use."
        )
    if is_noisy and reading.dates is None and log.roles.time:
        require_clear_dates(read_events(data, reading, keeps_text=True))


def _milliseconds(log: Log, events: pl.DataFrame) -> pl.Series:
    if events.is_empty():
        return pl.Series([], dtype=pl.Int64)
    if "time" not in events:
        raise InputError(f"{log.source.name} has no times, which the event split and durations need. Give `time`.")
    times, source = events["time"], log.source
    unusable = ~times.dt.year().is_between(_FIRST_YEAR, _LAST_YEAR).fill_null(False)
    if unusable.any():
        marks = pl.repeat(False, len(source.positions), eager=True).scatter(events["row"].filter(unusable), True)
        cause = f"the time is missing, or not in the years {_FIRST_YEAR} to {_LAST_YEAR}"
        source.refuse(marks, log.roles.time[0], cause, "Correct it, or remove the event.")
    return (times - _ORIGIN).dt.total_milliseconds()


def _run_lengths(keys: pl.Series) -> Integers:
    return keys.rle().struct.field("len").cast(pl.Int64).to_numpy()

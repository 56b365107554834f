"""From the events of a file to a log that is ready to be measured."""

from dataclasses import replace
from typing import Unpack

import numpy as np
import polars as pl

from incrowd.arrays import Integers
from incrowd.errors import SettingsError
from incrowd.files.dates import INSTANT
from incrowd.files.frames import Flavour
from incrowd.files.identifiers import identifiers
from incrowd.files.reading import Data
from incrowd.files.source import ROW_LABELS, Source
from incrowd.logs.events import Events, LogOptions, event_order, read_events
from incrowd.logs.model import Log
from incrowd.logs.roles import Roles
from incrowd.results import counted
from incrowd.settings import one_of

MISSING_ACTIVITY = "(missing)"


def load(data: Data, **options: Unpack[LogOptions]) -> Log:
    return log_of(read_events(data, options), options)


def log_of(events: Events, options: LogOptions) -> Log:
    source, roles, notes, dates = events.source, events.roles, list(events.notes), options.get("dates")
    if roles.activity is None and len(events.owners):
        raise SettingsError(f"{source.name} has nothing with a usual name for the activity. Name it with --activity.")
    if dates is not None and not roles.time:
        raise SettingsError("--dates needs a time column. Name it with --time.")
    times = events.times(roles.time, dates) if roles.time else None
    order = event_order(events, times)
    if ownerless := len(events.owners) - len(order):
        notes.append(f"Left out {counted(ownerless, 'row')} with no case.")
    columns = {"row": pl.Series(np.arange(len(events.owners))), "case": pl.Series(events.owners)}
    columns["activity"] = _activities(source, roles.activity)
    if unnamed := int((columns["activity"].gather(order) == MISSING_ACTIVITY).sum()):
        notes.append(f"{counted(unnamed, 'event')} with no activity, counted as {MISSING_ACTIVITY}.")
    if times is not None:
        columns |= {"clock": times["clock"], "time": times.select(INSTANT).to_series()}
    if roles.start:
        starts = events.times(roles.start, dates)
        columns |= {"start_clock": starts["clock"], "start": starts.select(INSTANT).to_series()}
    if roles.lifecycle:
        columns["stage"] = source.frame[roles.lifecycle].str.to_lowercase()
    log = Log(
        ids=events.cases[roles.case],
        events=pl.DataFrame(columns)[order],
        case_attributes={name: column for name, column in events.cases.items() if name != roles.case},
        event_attributes=_event_attributes(source, roles, order, notes),
        roles=roles,
        rows_without_case=ownerless,
        origin=replace(source, frame=source.frame.clear(), flavour=Flavour(source.flavour.is_pandas)),
        notes=tuple(notes),
    )
    return _at_stage(log, one_of("--lifecycle", options.get("lifecycle") or "all", ("all", "complete")))


def _activities(source: Source, name: str | None) -> pl.Series:
    names = source.words(name) if name else pl.Series([], dtype=pl.String)
    names = identifiers(names) if names.dtype.is_float() else names.cast(pl.String)  # One gap makes 1 into 1.0.
    return names.set((names.str.strip_chars() == "").fill_null(True), MISSING_ACTIVITY)


def _event_attributes(source: Source, roles: Roles, order: Integers, notes: list[str]) -> dict[str, pl.Series]:
    attributes = {}
    for column in source.frame.drop(*roles.columns, ROW_LABELS, strict=False):
        if column.dtype.is_nested() or column.dtype.is_object():
            notes.append(f"{column.name!r} holds lists or objects, and is in no figure. Make it text to count it.")
        else:  # "activity" and "time" name the fields of a point.
            attributes[f"event:{column.name}" if column.name in ("activity", "time") else column.name] = column.gather(
                order
            )
    return attributes


def _at_stage(log: Log, lifecycle: str) -> Log:
    if lifecycle == "complete" and log.events.height and "stage" not in log.events:
        raise SettingsError(
            f"--lifecycle complete needs a column of stages, such as lifecycle:transition, and {log.origin.name} has "
            "none that holds only those of XES. Leave the flag out, or give the column that name."
        )
    stages = log.events["stage"] if "stage" in log.events else pl.repeat("complete", log.events.height, eager=True)
    is_complete = (stages == "complete").fill_null(True)
    if lifecycle == "all":
        note = "Start events and the like count as events. --lifecycle complete leaves them out."
        return log if is_complete.all() else replace(log, notes=(*log.notes, note))
    return replace(
        log,
        events=log.events.filter(is_complete),
        event_attributes={name: column.filter(is_complete) for name, column in log.event_attributes.items()},
        notes=(*log.notes, f"--lifecycle complete left out {counted(int((~is_complete).sum()), 'event')}."),
        unfiltered=log,
    )

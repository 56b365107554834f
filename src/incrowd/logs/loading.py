"""From an XES file, a table or a frame to a log."""

from dataclasses import dataclass, replace
from typing import Unpack, cast

import numpy as np
import polars as pl

from incrowd.arrays import Integers
from incrowd.errors import SettingsError
from incrowd.files.dates import INSTANT, clock_times
from incrowd.files.formats import as_path, is_xes
from incrowd.files.frames import Flavour
from incrowd.files.identifiers import identifiers
from incrowd.files.reading import Data, read
from incrowd.files.source import ROW_LABELS, ReadOptions, Source
from incrowd.files.xes.document import Document
from incrowd.files.xes.flattening import CASE, CASE_PREFIX, event_columns, trace_columns
from incrowd.files.xes.reading import read_xes
from incrowd.logs.model import Log
from incrowd.logs.roles import Roles, assign_roles
from incrowd.results import counted
from incrowd.settings import Names, one_of

MISSING_ACTIVITY = "(missing)"


class LogOptions(ReadOptions, total=False):
    """How to read a log. None means guess."""

    case: str | None
    activity: str | None
    time: Names | None
    dates: str | None
    lifecycle: str | None


_LOG_ONLY = LogOptions.__annotations__.keys() - ReadOptions.__annotations__.keys()


@dataclass(frozen=True)
class Events:
    """A log as its file has it: a row for each event, and one in `cases` for each case."""

    source: Source
    roles: Roles
    cases: dict[str, pl.Series]  # The id, under the name of its column, and the attributes of whole cases.
    owners: Integers  # -1 for a row with no case.
    notes: list[str]
    document: Document | None

    def times(self, names: tuple[str, ...], dates: str | None) -> pl.DataFrame:
        source = self.source
        if len(names) == 2:
            day, clock = (source.frame[name] for name in names)
            day = day.cast(pl.Date) if day.dtype == pl.Datetime else day
            joined = (day.cast(pl.String) + " " + clock.cast(pl.String).fill_null("00:00")).alias(names[0])
            source = replace(source, frame=joined.to_frame())
        return clock_times(source, names[0], dates)


def read_events(data: Data, options: LogOptions) -> Events:
    reading = cast(ReadOptions, {name: value for name, value in options.items() if name not in _LOG_ONLY})
    if not is_xes(data):
        return _from_table(read(data, reading), options)
    for name, value in {**reading, "case": options.get("case")}.items():
        if value is not None:
            raise SettingsError(f"--{name} does not apply to XES. Leave it out.")
    path, notes = as_path(data), list[str]()
    document = read_xes(path)
    if loose := sum(node.tag == "event" for node in document.header.children):
        notes.append(f"{counted(loose, 'event')} outside any trace: they are in no figure and no table.")
    cases = trace_columns(document, notes)
    frame = pl.DataFrame({CASE: cases[CASE].gather(document.owners)} | event_columns(document, cases))
    source = Source(frame, str(path), {}, np.arange(1, frame.height + 1), path, unit="event")
    roles = assign_roles(source, CASE, options.get("activity"), options.get("time"), notes)
    return Events(source, roles, cases, document.owners, notes, document)


def _from_table(source: Source, options: LogOptions) -> Events:
    notes = list(source.notes)
    roles = assign_roles(source, options.get("case"), options.get("activity"), options.get("time"), notes)
    others = [column for column in source.frame if column.name not in roles.columns and column.dtype == pl.String]
    # R writes NA for missing, and no empty cells. In any other file NA may be a real code.
    if source.unit == "line" and not any(map(pl.Series.has_nulls, others)) and any("NA" in column for column in others):
        source = replace(source, frame=source.frame.with_columns(column.replace("NA", None) for column in others))
        notes.append("In attributes, NA was taken to mean missing.")
    ids = source.frame[roles.case]
    ids = identifiers(ids) if ids.dtype.is_float() else ids.cast(pl.String).str.strip_chars().replace("", None)
    names = ids.drop_nulls().unique(maintain_order=True)
    owners = ids.replace_strict(names, np.arange(len(names)), default=-1, return_dtype=pl.Int64).to_numpy()
    firsts = ids.arg_unique().to_numpy()
    firsts, cases = firsts[owners[firsts] >= 0], {roles.case: names}
    for column in source.frame:
        is_marked = column.name.startswith(CASE_PREFIX) and column.name not in roles.columns
        if is_marked and len(names) and column.gather(firsts[owners]).equals(column):
            cases[column.name] = column.gather(firsts)
    source = replace(source, frame=source.frame.drop(name for name in cases if name != roles.case))
    return Events(source, roles, cases, owners, notes, None)


def event_order(events: Events, times: pl.DataFrame | None) -> Integers:
    """By case and time. Equal and missing times keep the file's order, and so does all of XES, which defines one."""
    keys = pl.DataFrame({"case": events.owners}).with_row_index()
    if times is not None and events.document is None:
        keys = keys.with_columns(time=times.select(INSTANT).to_series())
        keys = keys.with_columns(pl.col("time").forward_fill().over("case"))
    keys = keys.filter(pl.col("case") >= 0).sort(keys.columns[1:], maintain_order=True)
    return keys["index"].cast(pl.Int64).to_numpy()


def load(data: Data, **options: Unpack[LogOptions]) -> Log:
    events = read_events(data, options)
    source, roles, notes, dates = events.source, events.roles, list(events.notes), options.get("dates")
    if roles.activity is None and len(events.owners):
        raise SettingsError(f"{source.name} has nothing with a usual name for the activity. Name it with --activity.")
    if dates is not None and not roles.time:
        raise SettingsError("--dates needs a time column. Name it with --time.")
    times = events.times(roles.time, dates) if roles.time else None
    order = event_order(events, times)
    if ownerless := len(events.owners) - len(order):
        notes.append(f"Left out {counted(ownerless, 'row')} with no case.")
    stages = source.frame[roles.lifecycle].str.to_lowercase() if roles.lifecycle else None
    is_complete = (
        np.ones(len(order), bool) if stages is None else (stages.fill_null("complete") == "complete").to_numpy()[order]
    )
    if one_of("--lifecycle", options.get("lifecycle") or "all", ("all", "complete")) == "complete":
        notes.append(f"--lifecycle complete left out {counted(int((~is_complete).sum()), 'event')}.")
        order = order[is_complete]
    elif not is_complete.all():
        notes.append("Start events and the like count as events. --lifecycle complete leaves them out.")
    names = source.frame[roles.activity].cast(pl.String) if roles.activity else pl.Series([], dtype=pl.String)
    is_named = (names.str.strip_chars() != "").fill_null(False)
    if unnamed := int((~is_named).gather(order).sum()):
        notes.append(f"{counted(unnamed, 'event')} with no activity, counted as {MISSING_ACTIVITY}.")
    columns = {
        "row": pl.Series(np.arange(len(names))),
        "case": pl.Series(events.owners),
        "activity": names.set(~is_named, MISSING_ACTIVITY),
    }
    if times is not None:
        columns |= {"clock": times["clock"], "time": times.select(INSTANT).to_series()}
    if roles.start:
        columns["start"] = events.times((roles.start,), dates).select(INSTANT).to_series()
    if stages is not None:
        columns["stage"] = stages
    set_aside = (*roles.columns, ROW_LABELS)
    return Log(
        ids=events.cases[roles.case],
        events=pl.DataFrame(columns)[order],
        case_attributes={name: column for name, column in events.cases.items() if name != roles.case},
        event_attributes={
            column.name: column.gather(order)
            for column in source.frame
            if column.name not in set_aside and not (column.dtype.is_nested() or column.dtype.is_object())
        },
        roles=roles,
        rows_without_case=ownerless,
        origin=replace(source, frame=source.frame.clear(), flavour=Flavour(source.flavour.is_pandas)),
        notes=tuple(notes),
    )

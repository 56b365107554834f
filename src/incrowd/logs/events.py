"""The events of an XES file, a table or a frame, as the file has them."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import polars as pl

from incrowd.arrays import Integers
from incrowd.errors import SettingsError
from incrowd.files.dates import INSTANT, clock_times
from incrowd.files.formats import as_path, is_xes
from incrowd.files.identifiers import identifiers
from incrowd.files.reading import Data, read
from incrowd.files.source import ReadOptions, Source
from incrowd.files.xes.document import Document
from incrowd.files.xes.flattening import CASE, CASE_PREFIX, event_columns, trace_columns
from incrowd.files.xes.reading import read_xes
from incrowd.logs.roles import Roles, assign_roles
from incrowd.results import counted
from incrowd.settings import Names


class LogOptions(ReadOptions, total=False):
    """How to read a log. None means guess."""

    case: str | None
    activity: str | None
    time: Names | None
    start: Names | None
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


def read_events(data: Data, options: LogOptions, *, keeps_text: bool = False) -> Events:
    """`keeps_text` is for a copy into another text file, in which NA stays NA."""
    reading = cast(ReadOptions, {name: value for name, value in options.items() if name not in _LOG_ONLY})
    if not is_xes(data):
        return _from_table(read(data, reading), options, keeps_text)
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
    roles = assign_roles(source, CASE, options.get("activity"), options.get("time"), options.get("start"), notes)
    return Events(source, roles, cases, document.owners, notes, document)


def _from_table(source: Source, options: LogOptions, keeps_text: bool) -> Events:
    notes = list(source.notes)
    roles = assign_roles(
        source, options.get("case"), options.get("activity"), options.get("time"), options.get("start"), notes
    )
    others = [column for column in source.frame if column.name not in roles.columns and column.dtype == pl.String]
    # R writes NA for missing, and no empty cells. In any other file NA may be a real code.
    is_from_r = not any(map(pl.Series.has_nulls, others)) and any("NA" in column for column in others)
    if is_from_r and source.unit == "line" and not keeps_text:
        source = replace(source, frame=source.frame.with_columns(column.replace("NA", None) for column in others))
        notes.append("In attributes, NA was taken to mean missing.")
    ids = source.frame[roles.case]
    ids = identifiers(ids) if ids.dtype.is_float() else ids.cast(pl.String).str.strip_chars().replace("", None)
    names = ids.drop_nulls().unique(maintain_order=True)
    owners = ids.replace_strict(names, np.arange(len(names)), default=-1, return_dtype=pl.Int64).to_numpy()
    cases = {roles.case: names}
    for column in source.frame:
        if column.name.lower().startswith(CASE_PREFIX) and column.name not in (*roles.columns, *roles.start):
            stated = pl.DataFrame({"case": owners, "value": column}).filter(owners >= 0).drop_nulls().unique()
            if stated["case"].is_unique().all():
                every = pl.DataFrame({"case": np.arange(len(names))})
                cases[column.name] = every.join(stated, on="case", how="left", maintain_order="left")["value"]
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

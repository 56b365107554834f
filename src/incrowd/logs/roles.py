"""Which columns of a table of events are the case, the activity and the time."""

from typing import NamedTuple

import polars as pl

from incrowd.errors import SettingsError
from incrowd.files.dates import looks_like_dates
from incrowd.files.source import Source
from incrowd.settings import Names

# As PM4Py, Disco, bupaR and Celonis name them, without letter case and punctuation.
_CASES = "caseconceptname caseid casekey case traceid caseidentifier"
_ACTIVITIES = "conceptname activity activityen activityname activityid activityde eventname task"
_TIMES = (
    "timetimestamp completetimestamp timestamp eventtime endtimestamp completetime endtime complete end datetime "
    "enddate time date"
)
_STARTS = "starttimestamp starttime start startdate"
_LIFECYCLES = "lifecycletransition lifecycle lifecycleid transition registrationtype status"
_CLOCK = r"^\s*\d{1,2}[:.]\d{2}([:.]\d{2}([.,]\d+)?)?\s*([AaPp][Mm])?\s*$"


class Roles(NamedTuple):
    case: str
    activity: str | None
    time: tuple[str, ...]  # None, one column, or a date and a time of day.
    start: str | None
    lifecycle: str | None

    @property
    def columns(self) -> list[str]:
        return [name for name in (self.case, self.activity, *self.time, self.start) if name]


def assign_roles(source: Source, case: str | None, activity: str | None, time: Names | None, notes: list[str]) -> Roles:
    case_column = source.guess(_CASES) if case is None else source.column(case, "--case")
    if case_column is None:
        raise SettingsError(f"{source.name} has no column with a usual name for the case. Name it with --case.")
    activity_column = (
        source.guess(_ACTIVITIES, [case_column]) if activity is None else source.column(activity, "--activity")
    )
    taken = [case_column, activity_column or ""]
    is_timeless = time is not None and not any([time] if isinstance(time, str) else time)
    times = [] if is_timeless else _guess_time(source, taken) if time is None else source.columns(time, "--time")
    if len(times) > 2 or len({*taken, *times}) < 2 + len(times):
        raise SettingsError("--case, --activity and --time need different columns, and --time one or two.")
    times.sort(key=lambda name: _is_clock(source.frame[name]))
    start = source.guess(_STARTS, taken + times) if times else None
    lifecycle = source.guess(_LIFECYCLES, taken + times)
    roles = Roles(
        case_column,
        activity_column,
        tuple(times),
        start if start and looks_like_dates(source.frame[start]) else None,
        lifecycle if lifecycle and _names_transitions(source.frame[lifecycle]) else None,
    )
    for name in roles.columns:
        source.require_plain(name)
    given = {"case": (case, case_column), "activity": (activity, activity_column), "time": (time, ",".join(times))}
    guesses = [
        f"--{flag} {found!r}" for flag, (name, found) in given.items() if name is None and found and ":" not in found
    ]
    if guesses:
        notes.append(f"Guessed from the header: {' '.join(guesses)}.")
    return roles


def _guess_time(source: Source, taken: list[str]) -> list[str]:
    name = source.guess(_TIMES, taken) or source.guess(_STARTS, taken)
    if name and _is_clock(source.frame[name]) and (date := source.guess("enddate date eventdate startdate", taken)):
        return [date, name]
    if name is None and source.unit != "event":
        # To go on without the times would understate the risk.
        for column in source.frame:
            if column.name not in taken and not column.name.startswith("case:") and looks_like_dates(column):
                raise SettingsError(
                    f"{source.name} has no column with a usual name for the time, but {column.name!r} holds dates. "
                    'Name the column with --time, or give --time "" to do without.'
                )
    return [name] if name else []


def _is_clock(column: pl.Series) -> bool:
    is_text = column.dtype == pl.String
    return column.dtype == pl.Time or (is_text and column.drop_nulls().head(20).str.contains(_CLOCK).any())


def _names_transitions(column: pl.Series) -> bool:
    return column.dtype == pl.String and bool(column.unique().str.to_lowercase().is_in(["start", "complete"]).any())

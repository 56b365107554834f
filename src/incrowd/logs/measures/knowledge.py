"""What an attacker knows about a case: some of its attributes, and some of its events cut down to a few fields.

Such an event is a point. Fields are matched within one event, and a case's points are a multiset. A share of a case's
events is rounded down, but is at least one.
"""

import math
from dataclasses import dataclass
from numbers import Integral

import numpy as np
import polars as pl

from incrowd.core.arrays import Flags, Floats, Integers
from incrowd.core.errors import SettingsError
from incrowd.core.results import counted, percent
from incrowd.core.value_types import Names
from incrowd.core.wording import listed
from incrowd.io.dates import RESOLUTIONS
from incrowd.logs.dataset import Log
from incrowd.logs.measures.draws import EXACT_UP_TO, Uniqueness, shares_of, unique_draws
from incrowd.logs.measures.uniqueness import by_first_points, known_points, ways_by_activity
from incrowd.logs.options import RiskOptions
from incrowd.logs.roles import as_list
from incrowd.logs.traces import Traces, codes_of

_OVERVIEW = ("month", "day", "hour", "second")
# For each projection: the fields of a point, whether event attributes join them, and whether case attributes count.
_PROJECTIONS = {
    "A": (("activity", "time"), False, False),
    "B": (("activity",), True, True),
    "C": (("activity",), True, False),
    "D": (("activity",), False, True),
    "E": (("activity",), False, False),
    "F": ((), False, True),
}


@dataclass(frozen=True, kw_only=True)
class Knowledge:
    fields: tuple[str, ...]
    knows: tuple[str, ...] = ()
    points: int | float = 2  # A whole number of events, or a float for a share of each case's.
    resolution: str | None = "day"
    positional: bool = False

    def __str__(self) -> str:
        parts = [f"the case's {listed(self.knows, 8)}"] if self.knows else []
        if self.fields:
            amount = (
                counted(self.points, "event")
                if isinstance(self.points, int)
                else f"{percent(self.points)} of the events"
            )
            fields = [str(self.resolution) if name == "time" else name for name in self.fields]
            parts.append(
                f"{'the first ' if self.positional else ''}{amount} by {listed(fields, 8).replace(', ', ' and ')}"
            )
        return " and ".join(parts) or "nothing"


def assumed_knowledge(log: Log, options: RiskOptions | None = None) -> Knowledge:
    options = options or RiskOptions()
    projection, fields, points, positional = options.projection, options.fields, options.points, options.positional
    attributes, named = log.attribute_names(options.knows, "knows"), _field_names(log, fields)
    if projection is not None:
        own, with_event, with_case = _PROJECTIONS[projection]
        if (named and not with_event) or (attributes and not with_case) or "time" in named:
            raise SettingsError(f"`projection={projection!r}` has no place for `fields` or `knows`. Leave one out.")
        if with_event and not named:
            varying = (name for name in log.event_attributes if name not in log.case_like_attributes)
            named = [name for name in varying if log.is_knowable(name)]
        named = list(dict.fromkeys([*own, *named]))
        attributes = attributes or (log.case_like_attributes if with_case else [])
    elif fields is None:
        named = ["activity", "time"] if "time" in log.events else ["activity"]
    if "time" in named and "time" not in log.events:
        raise SettingsError(f"{log.source.name} has no times. Name their column with `time`, or choose other fields.")
    if "resolution" in options.given and "time" not in named:
        raise SettingsError("`resolution` applies only if the time is among the fields. Leave it out.")
    if not named and (points is not None or positional):
        raise SettingsError("`points` and `positional` need events to be known. Choose another projection.")
    return Knowledge(
        fields=tuple(named),
        knows=tuple(attributes),
        points=_amount(2 if points is None else points),
        resolution=options.resolution if "time" in named else None,
        positional=positional,
    )


def _field_names(log: Log, fields: Names | None) -> list[str]:
    usual = {"activity": "activity", "time": "time"} | dict.fromkeys(log.roles.time, "time")
    usual[log.roles.activity or "activity"] = "activity"
    names = []
    for entry in as_list(fields):
        for name in [entry] if entry in log.event_attributes else map(str.strip, entry.split(",")):
            names.append(usual.get(name) or log.attribute_names([name], "fields")[0])
    if misplaced := [name for name in names if name in log.case_attributes]:
        raise SettingsError(f"{misplaced[0]!r} belongs to whole cases. Name it in `knows`, not in `fields`.")
    return list(dict.fromkeys(names))


def _amount(points: int | float | str) -> int | float:
    try:
        text = str(points).strip()
        if text.isdecimal() and (isinstance(points, Integral | str)) and int(text) > 0:
            return int(text)
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        share = math.nan
    if not 0 < share <= 1:
        raise SettingsError(f"`points` must be a number of events, such as 3, or a share, such as 10%, not {points!r}.")
    return share


def case_classes(log: Log, names: tuple[str, ...]) -> Integers:
    """Missing is a value of its own."""
    if not names:
        return np.zeros(log.cases, np.int64)
    return codes_of(*map(log.case_values, names))


def attribute_rows(names: tuple[str, ...], log: Log) -> pl.DataFrame:
    """For `Log.tallied`: a row for each case, with `value0`, `value1` and so on."""
    values = {f"value{number}": log.case_values(name) for number, name in enumerate(names)}
    ones = pl.Series(np.ones(log.cases, np.int64))
    return pl.DataFrame((values or {"value0": ones}) | {"count": ones})


def is_alone(classes: Integers) -> Flags:
    alone: Flags = np.bincount(classes)[classes] == 1
    return alone


def overview_rows(has_times: bool) -> dict[str, Knowledge]:
    timed = {unit: Knowledge(fields=("activity", "time"), resolution=unit) for unit in _OVERVIEW if has_times}
    return {"no time": Knowledge(fields=("activity",), resolution=None)} | timed


def trace_uniqueness(log: Log, knowledge: Knowledge) -> Uniqueness:
    # Whoever the attributes single out is exposed with any number of points, even none.
    alone = is_alone(case_classes(log, knowledge.knows))
    if not knowledge.fields:
        return Uniqueness(alone.astype(np.float64), alone, 0, None)
    known = known_points(log.lengths, knowledge.points)
    if knowledge.positional:
        is_unique = by_first_points(log.owners, _point_numbers(log, knowledge), known) | alone
        return Uniqueness(is_unique.astype(np.float64), is_unique, 0, None)
    few, shares = np.where(known <= EXACT_UP_TO, known, 0), alone.astype(np.float64)
    if few.any():
        exact = shares_of(unique_ways(log, knowledge, int(few.max())), log.lengths, few)
        shares = np.where(few > 0, exact, shares)
    if (few == known).all():
        return Uniqueness(shares, shares > 0, 0, None)
    from incrowd.logs.measures.sampling import PointIndex

    found = PointIndex(log.owners, _point_numbers(log, knowledge), log.cases).sampled(known - few)
    gain = float((shares * (few == known)).mean())
    interval = found.interval and (found.interval[0] + gain, found.interval[1] + gain)
    return Uniqueness(np.maximum(found.shares, shares), found.is_exposed | (shares > 0), found.undecided, interval)


def point_fields(log: Log, knowledge: Knowledge) -> pl.DataFrame:
    """What is known of each event. Times are cut down on the local clock, and come first: cases lie close in time."""
    columns: dict[str, pl.Series] = {}
    if "time" in knowledge.fields:
        clocks = pl.col("^(start_)?clock$").dt.truncate(RESOLUTIONS[str(knowledge.resolution)])
        columns |= log.events.select(clocks).to_dict()
    for number, name in enumerate(name for name in knowledge.fields if name != "time"):
        columns[f"field{number}"] = log.events[name] if name == "activity" else log.event_attributes[name]
    return pl.DataFrame(columns)


def is_by_activity(knowledge: Knowledge) -> bool:
    return knowledge.fields == ("activity",) and not knowledge.knows


def unique_ways(log: Log, knowledge: Knowledge, most: int) -> Floats:
    if is_by_activity(knowledge):
        return ways_by_activity(log.variants, most)[log.variants.of_case]
    return unique_draws(Traces(_point_numbers(log, knowledge), log.lengths), None, most)


def _point_numbers(log: Log, knowledge: Knowledge) -> Integers:
    """Cases that differ in a known attribute share no point."""
    context = [pl.Series(case_classes(log, knowledge.knows)[log.owners])] if knowledge.knows else []
    return codes_of(*context, *point_fields(log, knowledge))

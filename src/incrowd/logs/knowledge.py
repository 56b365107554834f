"""What an attacker knows about a case: some of its attributes, and some of its events cut down to a few fields."""

import math
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral

import numpy as np
import polars as pl

from incrowd.arrays import Flags, Integers
from incrowd.errors import SettingsError
from incrowd.files.dates import RESOLUTIONS
from incrowd.logs.model import Log
from incrowd.logs.uniqueness import PointIndex, Uniqueness, positional_uniqueness
from incrowd.results import counted, percent
from incrowd.sets.sparse import numbered
from incrowd.settings import Names, listed, one_of

# For each projection: the fields of a point, whether event attributes join them, and whether case attributes count.
_PROJECTIONS = {
    "A": (("activity", "time"), False, False),
    "B": (("activity",), True, True),
    "C": (("activity",), True, False),
    "D": (("activity",), False, True),
    "E": (("activity",), False, False),
    "F": ((), False, True),
}


@dataclass(frozen=True)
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
            parts.append(f"{'the first ' * self.positional}{amount} by {listed(fields, 8).replace(', ', ' and ')}")
        return " and ".join(parts) or "nothing"


def settle_knowledge(
    log: Log,
    knows: Names | None,
    fields: Names | None,
    projection: str | None,
    points: int | float | str | None,
    resolution: str | None,
    positional: bool,
) -> Knowledge:
    attributes, named = log.attribute_names(knows, "--knows"), _field_names(log, fields)
    if projection is not None:
        own, with_event, with_case = _PROJECTIONS[one_of("--projection", projection, _PROJECTIONS)]
        if (named and not with_event) or (attributes and not with_case) or "time" in named:
            raise SettingsError(f"--projection {projection} has no place for these --fields or --knows. Leave one out.")
        if with_event and not named:
            varying = (name for name in log.event_attributes if name not in log.case_like_attributes)
            named = [name for name in varying if log.is_knowable(name)]
        named = list(dict.fromkeys([*own, *named]))
        attributes = attributes or (log.case_like_attributes if with_case else [])
    elif fields is None:
        named = ["activity", "time"] if "time" in log.events else ["activity"]
    if "time" in named and "time" not in log.events:
        raise SettingsError(f"{log.origin.name} has no times. Name their column with --time, or choose other fields.")
    if resolution is not None and "time" not in named:
        raise SettingsError("--resolution applies only if the time is among the fields. Leave it out.")
    if not named and (points is not None or positional):
        raise SettingsError("--points and --positional need events to be known. Choose another projection.")
    unit = one_of("--resolution", resolution or "day", RESOLUTIONS) if "time" in named else None
    return Knowledge(tuple(named), tuple(attributes), _amount(2 if points is None else points), unit, positional)


def _field_names(log: Log, fields: Names | None) -> list[str]:
    usual = {"activity": "activity", "time": "time"} | dict.fromkeys(log.roles.time, "time")
    usual[log.roles.activity or "activity"] = "activity"
    names = []
    for entry in [fields] if isinstance(fields, str) else fields or []:
        for name in [entry] if entry in log.event_attributes else map(str.strip, entry.split(",")):
            names.append(usual.get(name) or log.attribute_names([name], "--fields")[0])
    if misplaced := [name for name in names if name in log.case_attributes]:
        raise SettingsError(f"{misplaced[0]!r} belongs to whole cases. Name it in --knows, not in --fields.")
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
        raise SettingsError(f"--points must be a number of events, such as 3, or a share, such as 10%, not {points!r}.")
    return share


def case_classes(log: Log, names: tuple[str, ...]) -> Integers:
    """Missing is a value of its own."""
    if not names:
        return np.zeros(log.cases, np.int64)
    values = pl.DataFrame({f"value{number}": log.case_values(name) for number, name in enumerate(names)})
    return numbered(values, *values.columns)


def is_alone(classes: Integers) -> Flags:
    alone: Flags = np.bincount(classes)[classes] == 1
    return alone


def point_numbers(log: Log, knowledge: Knowledge) -> Integers:
    """Times are cut down on the local clock. Cases that differ in a known attribute share no point."""
    columns = {"context": pl.Series(case_classes(log, knowledge.knows)[log.owners])}
    for number, name in enumerate(knowledge.fields):
        if name == "time":
            clocks = log.events.select(pl.col("^(start_)?clock$").dt.truncate(RESOLUTIONS[str(knowledge.resolution)]))
            columns |= clocks.to_dict()
        else:
            columns[f"field{number}"] = log.events[name] if name == "activity" else log.event_attributes[name]
    return numbered(pl.DataFrame(columns), *columns)


def known_points(log: Log, points: int | float) -> Integers:
    if isinstance(points, int):
        return np.minimum(log.lengths, min(points, log.events.height))
    share = Fraction(points).limit_denominator(10**6)  # So that 29% of 100 is 29, and not 28.
    return np.minimum(log.lengths, np.maximum(1, log.lengths * share.numerator // share.denominator))


def trace_uniqueness(log: Log, knowledge: Knowledge) -> Uniqueness:
    # Whoever the attributes single out is exposed with any number of points, even none.
    alone = is_alone(case_classes(log, knowledge.knows))
    if not knowledge.fields:
        return Uniqueness(alone.astype(np.float64), alone, 0, None)
    points, known = point_numbers(log, knowledge), known_points(log, knowledge.points)
    if knowledge.positional:
        found = positional_uniqueness(log.owners, points, known)
    else:
        found = PointIndex(log.owners, points, log.cases).uniqueness(known)
    gain = float((alone & (known == 0)).mean())
    interval = found.interval and (found.interval[0] + gain, found.interval[1] + gain)
    return Uniqueness(np.maximum(found.shares, alone), found.is_exposed | alone, found.undecided, interval)

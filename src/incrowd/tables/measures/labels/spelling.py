"""What the text of a label says: a range of numbers, dates or times of day, a masked code, or a set.

Ranges are such as `30-39`, `30 to 39`, `[30, 40[`, `[30, 40)`, `(29,39]`, `<50`, `>=50`, `90+` and `under 20`. Periods
are such as `2020-03`, `2020-Q1` and `2020-2029`, and masked codes such as `81***` and `**667`. A hierarchy outranks a
label's text.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from incrowd.core.arrays import Floats
from incrowd.io.kinds import seconds_of
from incrowd.io.numbers import UNIT

TOP = r"^\*+$"
CLOSED = r"^\[.+, ?.+\]$"  # As `--aggregate range` writes them.
PREFIX, SUFFIX, SET = r"^([^*]+)\*[-*./: ]*$|^([^*].*?)\*+$|^(\d+)[xX]{2,}$", r"^\*+([^*]+)$", r"^\{(.+)\}$"

_ENDLESS = r"[-+]?(?:inf(?:inity)?|∞)"
_DASH = r"\s*(?:[-\u2013\u2014]|\.\.|to)\s*"
# LOW and HIGH stand for the ends. An end is inside, unless its `above` or `below` mark matches.
_FORMS = (
    r"(?:\[|(?<above>[(\]]))\s*LOW(?:\s*[,;]\s*|DASH)HIGH\s*(?:\]|(?<below>[)\[]))",
    r"LOWDASHHIGH",
    r"LOW(?:DASH|\s+)(?<below><|under|less than)\s*HIGH",
    r"(?:<=|≤|up to|at most|(?<below><|under|below|less than|before))\s*HIGH",
    r"(?:>=|≥|at least|from|(?<above>>|over|above|more than|after))\s*LOW",
    r"LOW\s*(?:\+|(?:and|or) (?:over|above|more|older|later|up))",
    r"HIGH\s*(?:and|or) (?:under|below|less|younger|earlier)",
)


class Bounds(NamedTuple):
    """The low end is inside, and the high one is not. Both are NaN for a text that is no range."""

    low: Floats
    high: Floats


class Axis(NamedTuple):
    pattern: str  # Of one end.
    reach: Callable[[pl.Series], Bounds]  # An end is a small range itself: a month, or a single number.
    unit: float = 1.0  # Of a column's `values`.

    def bounds(self, texts: pl.Series) -> Bounds:
        texts = texts.str.to_lowercase().str.replace_all("\u2212", "-")
        texts = texts.str.replace(rf"(\d|\+|[\])\[])\s*(?:{UNIT})(\s|$)", "${1}${2}")
        is_one = texts.str.contains(f"^(?:{self.pattern})$").fill_null(False)
        low, high = (each.copy() for each in self.reach(texts.set(~is_one, None)))
        for form in _FORMS:
            unread = np.flatnonzero(np.isnan(low))
            if not len(unread):
                break
            for end in ("low", "high"):
                form = form.replace(end.upper(), f"(?<{end}>{self.pattern}|{_ENDLESS})")
            parts = texts.gather(unread).str.extract_groups(f"^{form.replace('DASH', _DASH)}$").struct.unnest()
            ends = self._end(parts, "low", "above", -np.inf), self._end(parts, "high", "below", np.inf)
            is_range = ends[0] < ends[1]
            low[unread[is_range]], high[unread[is_range]] = (each[is_range] for each in ends)
        return Bounds(low, high)

    def _end(self, parts: pl.DataFrame, name: str, mark: str, endless: float) -> Floats:
        if name not in parts:
            return np.full(parts.height, endless)
        start, stop = self.reach(parts[name])
        is_outside = parts[mark].is_not_null().to_numpy() if mark in parts else False
        found = np.where(is_outside, stop, start) if name == "low" else np.where(is_outside, start, stop)
        return np.where(parts[name].str.contains(f"^{_ENDLESS}$").fill_null(False).to_numpy(), endless, found)


def points(values: Floats) -> Bounds:
    with np.errstate(over="ignore"):
        return Bounds(values, np.nextafter(values, np.inf))


def milliseconds(moments: pl.Series) -> Floats:
    """On the local clock, which is the one that a label speaks of. Floats hold these exactly."""
    clock = moments if moments.dtype == pl.Date else moments.dt.replace_time_zone(None)
    return (clock.dt.epoch("us") // 1000).cast(pl.Float64).to_numpy()


def _numbers(ends: pl.Series) -> Bounds:
    return points(ends.cast(pl.Float64, strict=False).to_numpy())


def _periods(ends: pl.Series) -> Bounds:
    ends = ends.str.replace(r"^(\d\d)[./](\d{4})$", "${2}-${1}").str.replace(r"^q(\d)[-/ ](\d{4})$", "${2}-q${1}")
    parts = ends.str.extract_groups(
        r"^(?<year>\d{1,4})(?:(?<decade>s)|[- ]?q(?<quarter>\d)"
        r"|[-/](?<month>\d\d)(?:-(?<day>\d\d)(?:[t ](?<time>.+))?)?)?$"
    ).struct.unnest()
    month = pl.coalesce(pl.col("month").cast(pl.Int64), 3 * pl.col("quarter").cast(pl.Int64) - 2, 1)
    day = pl.col("day").fill_null("1")
    start = pl.format("{}-{}-{}", pl.col("year").str.zfill(4), month, day).str.to_date("%Y-%m-%d", strict=False)
    spans = {"day": "1d", "month": "1mo", "quarter": "3mo", "decade": "10y", "year": "1y"}
    span = pl.coalesce(pl.when(pl.col(part).is_not_null()).then(pl.lit(each)) for part, each in spans.items())
    low, high = (milliseconds(each) for each in parts.select(low=start, high=start.dt.offset_by(span)))
    has_time = parts["time"].is_not_null().to_numpy()
    first, last = (low + 1000 * each for each in _clocks(parts["time"]))
    return Bounds(np.where(has_time, first, low), np.where(has_time, last, high))


def _clocks(ends: pl.Series) -> Bounds:
    """In seconds. An end lasts as long as its last unit."""
    parts = ends.str.extract_groups(r"^(\d+):(\d\d)(?::(\d\d(?:\.\d+)?))?$").struct.unnest().cast(pl.Float64)
    hours, minutes, seconds = (each.to_numpy() for each in parts)
    low = 3600 * hours + 60 * minutes + np.nan_to_num(seconds)
    return Bounds(low, low + np.where(np.isnan(seconds), 60, np.where(seconds % 1 == 0, 1, 1e-6)))


def _durations(ends: pl.Series) -> Bounds:
    return points(seconds_of(ends.str.to_uppercase()).to_numpy())


_CLOCK = r"[0-9]+:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?"
NUMBERS = Axis(r"[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e[-+]?[0-9]+)?", _numbers)
CLOCKS = Axis(_CLOCK, _clocks)
DURATIONS = Axis(r"-?pt?[0-9][0-9.dthms]*", _durations)
DATES = Axis(
    rf"[0-9]{{4}}(?:s|[- ]?q[1-4]|[-/][0-9]{{2}}(?:-[0-9]{{2}}(?:[t ]{_CLOCK})?)?)"
    r"|(?:[0-9]{2}[./]|q[1-4][-/ ])[0-9]{4}|[0-9]{1,4}",
    _periods,
    86_400_000,
)

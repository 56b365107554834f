"""Columns as points in time, in the spellings that people use. Day and month are never guessed."""

import polars as pl

from incrowd.errors import InputError
from incrowd.files.numbers import MISSING_MARKS
from incrowd.files.source import Source
from incrowd.settings import one_of

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_MONTH_NUMBERS = {name[:length]: number for number, name in enumerate(_MONTHS, 1) for length in (3, 4, 9)}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_YEAR = r"(?<year>\d{4}|\d{2})"
_DAY = r"(?<day>\d{1,2})(?:st|nd|rd|th|\.)?"
_CLOCK = (
    r"(?:(?:t|,? +|[:_])(?<hour>\d{1,2})[:.]?(?<minute>\d{2})(?:[:.]?(?<second>\d{2})(?:[.,](?<fraction>\d+))?)?"
    r"\s*(?<half>[ap]m)?\s*(?:z|utc|gmt)?(?:(?<sign>[-+])(?<zone_hour>\d{2}):?(?<zone_minute>\d{2})?)?)?"
)
_CLEAR_SPELLINGS = (
    r"(?<year>\d{4})[-/.](?<month>\d{1,2})[-/.](?<day>\d{1,2})",
    r"(?<year>(?:19|20)\d{2})(?<month>\d{2})(?<day>\d{2})",
    rf"{_DAY}[-/ ]?(?<month>[a-z]+)\.?,?[-/ ]?{_YEAR}",
    rf"(?<month>[a-z]+)\.? {_DAY},? {_YEAR}",
)
_ORDERS = {
    "dmy": rf"(?<day>\d{{1,2}})[-/.] ?(?<month>\d{{1,2}})[-/.] ?{_YEAR}",
    "mdy": rf"(?<month>\d{{1,2}})[-/.] ?(?<day>\d{{1,2}})[-/.] ?{_YEAR}",
}
_WAY_OUT = "Write it like 2024-12-31 or 2024-12-31 23:59:00."


def moments(source: Source, name: str, dates: str | None) -> pl.Series:
    """A column as times without a zone, null where missing. Times with an offset are moved to UTC."""
    orders = list(_ORDERS) if dates is None else [one_of("--dates", dates, _ORDERS)]
    column = source.frame[name]
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if column.dtype in (pl.Date, pl.Datetime):
        return column.cast(pl.Datetime("us"))
    if column.dtype != pl.String and not column.dtype.is_integer():
        raise InputError(f"{source.name}, column {name!r}: it holds {column.dtype.base_type()}, not dates. {_WAY_OUT}")
    text = column.cast(pl.String).str.strip_chars().str.to_lowercase()
    text = text.set(text.is_in(MISSING_MARKS).fill_null(False), None)
    unread, known = text.drop_nulls().unique(), []
    for spelling in _CLEAR_SPELLINGS:
        known.append(_read(unread, spelling))
        unread = unread.filter(~unread.is_in(known[-1]["text"].implode()))
    lookups = [pl.concat([*known, _read(unread, _ORDERS[order])]) for order in orders]
    readings = [
        text.replace_strict(each["text"], each["moment"], default=None, return_dtype=pl.Datetime("us"))
        for each in lookups
    ]
    best = min(readings, key=pl.Series.null_count)
    cause = "the value is no date, or has day and month in another order than the rest"
    source.refuse(best.is_null() & text.is_not_null(), name, cause, _WAY_OUT + (" Check --dates." if dates else ""))
    if len(readings) > 1 and readings[0].null_count() == readings[1].null_count():
        cause = "day and month cannot be told apart"
        source.refuse(readings[0] != readings[1], name, cause, "Give --dates dmy or --dates mdy.")
    return best


def _read(texts: pl.Series, spelling: str) -> pl.DataFrame:
    """The texts that are real moments in this spelling, and those moments."""
    parts = pl.DataFrame({"text": texts}).with_columns(
        pl.col("text").str.extract_groups(f"^{_WEEKDAY}{spelling}{_CLOCK}$").struct.unnest()
    )

    def number(part: str) -> pl.Expr:
        return pl.col(part).cast(pl.Int64, strict=False).fill_null(0)

    year = number("year")
    year += pl.when(pl.col("year").str.len_chars() == 4).then(0).when(year < 69).then(2000).otherwise(1900)
    month = pl.col("month").replace_strict(_MONTH_NUMBERS, default=number("month"))
    day = pl.format("{}-{}-{}", year, month, number("day")).str.to_date("%Y-%m-%d", strict=False)
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "pm"))
    offset = (60 * number("zone_hour") + number("zone_minute")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    micro = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
    clock = pl.duration(hours=hour, minutes=number("minute") - offset, seconds=number("second"), microseconds=micro)
    is_real = (number("hour") < 24) & (number("minute") < 60) & (number("second") < 61)
    return parts.filter(is_real).select("text", moment=day.cast(pl.Datetime("us")) + clock).drop_nulls()

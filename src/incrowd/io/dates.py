"""Columns as points in time, in the spellings that people use. Day and month are never guessed."""

from datetime import date

import polars as pl

from incrowd.core.errors import InputError
from incrowd.io.codebook import Variable, code_texts
from incrowd.io.months import month_numbers
from incrowd.io.naming import BIRTH, says
from incrowd.io.numbers import MISSING_MARKS
from incrowd.io.serials import spelled_out
from incrowd.io.source import Source
from incrowd.io.spellings import (
    CLEAR_SPELLINGS,
    CLOCK,
    MONTH,
    MONTH_SPELLINGS,
    ORDERS,
    WEEKDAY,
    any_of,
    is_spelled,
    respelled,
)
from incrowd.io.zones import zone_offsets

RESOLUTIONS = {"year": "1y", "month": "1mo", "day": "1d", "hour": "1h", "minute": "1m", "second": "1s"}
INSTANT = pl.col("clock") - pl.duration(minutes=pl.col("offset").fill_null(0))

_YEARS_AHEAD = 10  # How far a year of two digits may lie in the future, unless it is one of birth.
_ISO = r"^[12][0-9]{3}-[0-9]{2}-[0-9]{2}[T ]([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?"
_ISO_ZONE = r"[-+][0-9]{2}:[0-9]{2}"
_WAY_OUT = "Write it like 2024-12-31 or 2024-12-31 23:59:00."


def clock_times(source: Source, name: str, dates: str | None) -> pl.DataFrame:
    """A column as `clock`, the local time as it is written, and `offset`, in minutes from UTC or null."""
    orders = [dates] if dates in ORDERS else list(ORDERS)
    column = source.frame[name]
    if column.dtype in (pl.Date, pl.Datetime, pl.Null):
        return typed_times(column)
    if column.dtype != pl.String and not column.dtype.is_numeric():
        raise InputError(f"{source.name}, column {name!r}: it holds {column.dtype.base_type()}, not dates. {_WAY_OUT}")
    if column.dtype == pl.String and source.codebook[name] == Variable() and (plain := _plain_iso(column)) is not None:
        return plain
    text = code_texts(column).str.strip_chars().str.to_lowercase()
    text = text.set(text.is_in(MISSING_MARKS).fill_null(False) | source.codebook[name].is_missing(column), None)
    text = respelled(spelled_out(text, dates), dates)
    unread, known, century = text.drop_nulls().unique(), [], source.options.century
    has_no_days = all(each.str.contains(any_of(MONTH_SPELLINGS)).all() for each in (unread.head(100), unread))
    for spelling in MONTH_SPELLINGS if has_no_days else CLEAR_SPELLINGS:
        known.append(_read(unread, spelling, century))
        unread = unread.filter(~unread.is_in(known[-1]["text"].implode()))
        if unread.is_empty():
            lookups = [pl.concat(known)]
            break
    else:
        lookups = [pl.concat([*known, _read(unread, ORDERS[order], century)]) for order in orders]
    readings = [text.to_frame("text").join(each, on="text", how="left", maintain_order="left") for each in lookups]
    best = min(readings, key=lambda reading: reading["clock"].null_count())
    cause = "its time zone is unknown, is one of several of that name, or has this time twice or never"
    source.refuse(best["lacks_zone"], name, cause, "Write its offset, like +01:00.")
    cause = "the value is no date, or has day and month in another order than the rest"
    way_out = _WAY_OUT + (
        " Check `dates`." if dates else " For serial numbers, give `dates='excel'` or `dates='unix'`."
    )
    way_out += " Name a placeholder with `missing`."
    source.refuse(best["clock"].is_null() & text.is_not_null(), name, cause, way_out)
    for order, reading in zip(orders, readings, strict=False):
        if reading["clock"].null_count() == best["clock"].null_count():
            cause = f"day and {'year' if order == 'ymd' else 'month'} cannot be told apart"
            source.refuse(reading["clock"] != best["clock"], name, cause, "Give `dates='dmy'`, mdy or ymd.")
    if century is None:
        latest = date.today().year + (0 if says(BIRTH, name) else _YEARS_AHEAD)
        is_unclear = best["is_short"] & (best["clock"].dt.year() > latest)
        way_out = "Give the earliest year that it can mean, like `century=1930`."
        source.refuse(is_unclear, name, "its year has two digits, and may be of either century", way_out)
    return best.select("clock", "offset")


def _plain_iso(text: pl.Series) -> pl.DataFrame | None:
    """The quick way, for a column that a program wrote. None unless every value has the same plain shape."""
    zones = {"": 0, "Z": 1, _ISO_ZONE: 6}
    zone = next((each for each in zones if text.head(100).str.contains(f"{_ISO}{each}$").all()), None)
    if zone is None or not text.str.contains(f"{_ISO}{zone}$").all():
        return None
    whole = pl.col("text")
    clock = (whole.str.head(-zones[zone]) if zone else whole).str.replace("T", " ", literal=True)
    offset: pl.Expr = pl.when(whole.is_not_null() & bool(zone)).then(pl.lit(0, pl.Int64))
    if zone == _ISO_ZONE:
        minutes = 60 * whole.str.slice(-5, 2).cast(pl.Int64) + whole.str.tail(2).cast(pl.Int64)
        offset = pl.when(whole.str.slice(-6, 1) == "-").then(-minutes).otherwise(minutes)
    clock = clock.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False, cache=False)
    times = text.to_frame("text").lazy().select(clock=clock, offset=offset).collect(engine="streaming")
    return times if times["clock"].null_count() == text.null_count() else None


def looks_like_dates(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype in (pl.Date, pl.Datetime)
    return date_shaped(column.drop_nulls().head(20).str.strip_chars().str.to_lowercase()).any()


def date_shaped(text: pl.Series) -> pl.Series:
    """Where trimmed, lower-case text is spelled like a date. Eight digits are not, as they are as often an id."""
    has_two_numbers = text.str.contains(r"\d\D+\d")
    if not has_two_numbers.any():  # Compiling the patterns takes longer than reading a small table.
        return has_two_numbers
    return is_spelled(text, (*CLEAR_SPELLINGS[:1], *CLEAR_SPELLINGS[2:], ORDERS["dmy"]), CLOCK)


def full_years(short: pl.Expr, century: int) -> pl.Expr:
    return century + (short - century) % 100


def as_iso(times: pl.DataFrame) -> pl.Series:
    offset = pl.col("offset")
    hours, minutes = (part.cast(pl.String).str.zfill(2) for part in (offset.abs() // 60, offset.abs() % 60))
    zone = pl.format("{}{}:{}", pl.when(offset < 0).then(pl.lit("-")).otherwise(pl.lit("+")), hours, minutes)
    return times.select(pl.col("clock").dt.to_string("%Y-%m-%dT%H:%M:%S%.f") + zone.fill_null("")).to_series()


def typed_times(column: pl.Series) -> pl.DataFrame:
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        offset = (column.dt.base_utc_offset() + column.dt.dst_offset()).dt.total_minutes()
        return pl.DataFrame({"clock": column.dt.replace_time_zone(None).cast(pl.Datetime("us")), "offset": offset})
    return pl.DataFrame({"clock": column.cast(pl.Datetime("us"))}).with_columns(offset=pl.lit(None, pl.Int64))


def _read(texts: pl.Series, spelling: str, century: int | None) -> pl.DataFrame:
    """The texts that are real moments in this spelling, and those moments."""
    parts = (
        texts.to_frame("text")
        .with_columns(day=pl.lit("1"))
        .with_columns(pl.col("text").str.extract_groups(f"^{WEEKDAY}{spelling}{CLOCK}$").struct.unnest())
    )

    def number(part: str) -> pl.Expr:
        return pl.col(part).cast(pl.Int64, strict=False).fill_null(0)

    is_short = pl.col("year").str.len_chars() == 2
    year = (
        pl.when(is_short)
        .then(full_years(number("year"), century or 1969))
        .otherwise(pl.col("year").cast(pl.Int64, strict=False))
    )
    names = month_numbers(parts["month"].drop_nulls().unique().to_list() if MONTH in spelling else ())
    month = (
        pl.col("month")
        .fill_null("1")
        .replace_strict(names, default=pl.col("month").fill_null("1").cast(pl.Int64, strict=False))
    )
    day = pl.format("{}-{}-{}", year, month, number("day")).str.to_date("%Y-%m-%d", strict=False)
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(number("hour")).otherwise(number("hour") % 12 + 12 * (half == "pm"))
    micro = pl.col("fraction").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False).fill_null(0)
    clock = pl.duration(hours=hour, minutes=number("minute"), seconds=number("second"), microseconds=micro)
    is_midnight = clock == pl.duration(hours=24)  # SAP ends its days with 24:00:00.
    is_real = ((number("hour") < 24) | is_midnight) & (number("minute") < 60) & (number("second") < 61)
    sign = pl.col("sign").replace_strict({"+": 1, "-": -1}, default=None)
    times = parts.filter(is_real).select(
        "text",
        "zone",
        clock=day.cast(pl.Datetime("us")) + clock,
        offset=sign * (60 * number("zone_hour") + number("zone_minute")),
        is_short=is_short,
    )
    offsets = times["offset"].fill_null(zone_offsets(times["zone"], times["clock"]))
    times = times.with_columns(offsets, lacks_zone=times["zone"].is_not_null() & offsets.is_null())
    return times.drop("zone").drop_nulls("clock")

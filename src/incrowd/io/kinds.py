"""What kind of values a column holds, and those values. A column that is mostly one kind is never quietly another."""

import csv
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import polars as pl

from incrowd.core.errors import SettingsError
from incrowd.core.options import Options
from incrowd.io.bounds import Bound, bound_codes, bounded_numbers, without_marks
from incrowd.io.cells import without_negative_zeros
from incrowd.io.codebook import Variable, code_texts
from incrowd.io.codes import are_ticks, kind_of_numbers
from incrowd.io.dates import INSTANT, clock_times, date_shaped, full_years
from incrowd.io.naming import BIRTH, YEAR, says
from incrowd.io.numbers import MISSING_MARKS, is_plain_number, number_shaped, numbers
from incrowd.io.options import Ordinals
from incrowd.io.source import Source, tidied
from incrowd.io.spellings import are_months

KINDS = ("numeric", "ordinal", "nominal", "date", "boolean")
CLOCKS = (pl.Time, pl.Duration)  # They are ordered, and measured in seconds.

_TRUTHS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}
_SHORT_TRUTHS = _TRUTHS | {"t": 1.0, "f": 0.0, "y": 1.0, "n": 0.0, "1": 1.0, "0": 0.0}
_DAY = 86_400_000_000


class Declared(NamedTuple):
    kind: str
    order: tuple[str, ...] = ()


class Typed(NamedTuple):
    """A column in two forms. Both are null where a value is missing, but a category keeps its declared code."""

    kind: str
    cells: pl.Series  # For writing: floats, dates or date-times, or categories in the file's own type and spelling.
    values: pl.Series  # For measuring, as floats: the number, days since 1970, seconds, 0 or 1, or a category's rank.
    bounds: tuple[Bound, ...] = ()  # The top and bottom codes among numbers.


def declared_kinds(source: Source, options: Options) -> dict[str, Declared]:
    """The kinds that the user gave, each in the option of its name, by the columns' exact names."""
    plain = {kind: options.given.get(kind) for kind in KINDS}
    ordinal = plain.pop("ordinal")
    given = [(name, Declared(kind)) for kind, names in plain.items() for name in source.columns(names, kind)]
    declared: dict[str, Declared] = {}
    for name, each in (*given, *_ordinals(source, ordinal)):
        if declared.setdefault(name, each) != each:
            raise SettingsError(f"Column {name!r} is in both `{declared[name].kind}` and `{each.kind}`. Choose one.")
    return declared


def typed(source: Source, name: str, declared: Declared | None = None, dates: str | None = None) -> Typed:
    """Parse a column as the kind that was declared, or else as the kind that it seems to be."""
    source.require_plain(name)
    kind, order = declared or Declared(infer_kind(source, name))
    bounds: tuple[Bound, ...] = ()
    if kind == "numeric":
        way_out = "Correct it, name the word with `missing`, or give `nominal` if the column holds categories."
        values, bounds = bounded_numbers(source, name, way_out)
        cells = values = _with_centuries(values.alias(name), source.options.century)
    elif kind == "date":
        cells = _moments(source, name, dates)
        values = days_of(cells)
    else:
        cells = categories(source.frame[name])
        known = cells.set(source.codebook[name].is_missing(cells), None) if cells.dtype != pl.Null else cells
        if kind == "boolean":
            values = _truths(source, known)
            spellings = pl.DataFrame({"cell": cells, "value": values})
            cells = spellings.select(pl.col("cell").min().over("value")).to_series().zip_with(values >= 0, cells)
        elif kind == "ordinal" and cells.dtype in CLOCKS:
            values = seconds_of(known)
        else:
            keys = _ordinal_keys(source, known, order) if kind == "ordinal" else known
            values = keys.rank("dense").cast(pl.Float64) - 1
    return Typed(kind, cells.alias(name), values.alias(name), bounds)


def infer_kind(source: Source, name: str) -> str:
    """One of KINDS. A column of numbers or dates with stray words still counts as such, so that `typed` refuses it."""
    column, variable = source.frame[name], source.codebook[name]
    if column.dtype == pl.Boolean:
        return "boolean"
    if column.dtype in (pl.Date, pl.Datetime):
        return "date"
    if column.dtype in CLOCKS or variable.order:
        return "ordinal"
    if variable.levels:
        return "nominal"
    column = column.filter(~variable.is_missing(column))
    if labelled := _labelled_kind(column, variable):
        return labelled
    if column.dtype != pl.String:
        return kind_of_numbers(source, name)
    if are_ticks(source, name):
        return "nominal"
    is_plain = is_plain_number(column)
    # Most of the rows are numbers, and not all of them digits alone, as codes would be.
    if (
        2 * is_plain.sum() > column.count()
        and not column.head(1000).filter(is_plain.head(1000)).str.contains(r"^\d+$").all()
    ):
        return kind_of_numbers(source, name)
    counts = column.alias("text").value_counts().with_columns(pl.col("text").str.strip_chars().str.to_lowercase())
    text, rows = counts.filter(~pl.col("text").is_in(MISSING_MARKS)).get_columns()
    is_number = number_shaped(text)
    if text.str.contains(r"^0\d+$").any() and text.filter(is_number).str.contains(r"^\d+$").all():
        return "date" if kind_of_numbers(source, name) == "date" else "nominal"
    if len(text) and text.is_in(list(_TRUTHS)).all():
        return "boolean"
    if are_months(text):
        return "date"
    if is_number.any() and len(bound_codes(text)) <= 2 and number_shaped(without_marks(text)).all():
        return kind_of_numbers(source, name)
    is_date = text.is_in(_dates_among(text).implode())
    for kind, fits in (("date", is_date), ("numeric", is_number)):
        if fits.any() and (2 * rows.filter(fits).sum() >= rows.sum() or 2 * fits.sum() >= len(text)):
            return kind if kind == "date" else kind_of_numbers(source, name)
    return "nominal" if len(text) else "numeric"


def days_of(moments: pl.Series) -> pl.Series:
    """Since 1970."""
    return moments.cast(pl.Datetime("us")).dt.epoch("us") / _DAY


def seconds_of(clocks: pl.Series) -> pl.Series:
    """Also from the text that they are written as: a time of day, or a duration of ISO 8601."""
    if clocks.dtype == pl.Time:
        return clocks.to_physical() / 1e9
    if clocks.dtype == pl.Duration:
        return clocks.dt.total_microseconds() / 1e6
    text = clocks.cast(pl.String).str.strip_prefix("'")
    units = {"D": 86400, "H": 3600, "M": 60, "S": 1}
    parts = (
        size * text.str.extract(rf"([\d.]+){unit}").cast(pl.Float64, strict=False).fill_null(0)
        for unit, size in units.items()
    )
    spans = sum(parts, pl.Series([0.0])) * (1 - 2 * text.str.starts_with("-").cast(pl.Int64))
    return spans.zip_with(text.str.contains("^-?P"), seconds_of(text.str.to_time("%H:%M:%S%.f", strict=False)))


def _with_centuries(values: pl.Series, century: int | None) -> pl.Series:
    """Years of birth may have two digits."""
    if century is None or not (says(BIRTH, values.name) and says(YEAR, values.name)):
        return values
    year = pl.first()
    return values.to_frame().select(pl.when(year.is_between(0, 99)).then(full_years(year, century)).otherwise(year))[
        :, 0
    ]


def _dates_among(text: pl.Series) -> pl.Series:
    others = text.filter(~is_plain_number(text))
    return others.filter(date_shaped(others))


def _labelled_kind(column: pl.Series, variable: Variable) -> str | None:
    """A label on a value or two, such as "90 or more", does not make a scale into categories."""
    if not variable.value_labels:
        return None
    has_label = code_texts(column.drop_nulls().unique()).is_in(list(variable.value_labels))
    if has_label.any() and variable.measure in ("nominal", "ordinal"):
        return variable.measure
    return "nominal" if 2 * has_label.sum() > len(has_label) else None


def _ordinals(source: Source, ordinal: Ordinals | None) -> Iterable[tuple[str, Declared]]:
    if isinstance(ordinal, Mapping):
        orders = [(name, [order] if isinstance(order, str) else order) for name, order in ordinal.items()]
    else:
        orders = []
        for entry in [] if ordinal is None else [ordinal] if isinstance(ordinal, str) else map(str, ordinal):
            name, _, order = (entry, "", "") if source.find(entry) else entry.partition("=")
            orders.append((name, next(csv.reader([order.replace("\n", " ")], skipinitialspace=True))))
    for names, levels in orders:
        for name in source.columns(names, "ordinal"):
            yield name, Declared("ordinal", tuple(dict.fromkeys(str(level).strip() for level in levels)))


def _moments(source: Source, name: str, dates: str | None) -> pl.Series:
    if source.frame.schema[name] in (pl.Date, pl.Datetime):
        return source.frame[name]
    times = clock_times(source, name, dates)
    moments = times.select(INSTANT).to_series()
    if times["offset"].is_not_null().any():
        return moments.dt.replace_time_zone("UTC")
    return moments.cast(pl.Date) if (moments.dt.truncate("1d") == moments).all() else moments


def categories(column: pl.Series) -> pl.Series:
    if column.dtype != pl.String:
        return without_negative_zeros(column.fill_nan(None)) if column.dtype.is_float() else column
    text = tidied(column)
    # "None" is a usual answer, and among codes of two capitals NA is Namibia or North America.
    is_mark = text.str.to_lowercase().is_in([mark for mark in MISSING_MARKS if mark != "none"]).fill_null(False)
    if text.filter(~is_mark).str.contains("^[A-Z]{2}$").all():
        is_mark &= text.ne_missing("NA")
    return text.set(is_mark, None)


def _truths(source: Source, cells: pl.Series) -> pl.Series:
    text = code_texts(cells).str.to_lowercase()
    values = text.replace_strict(_SHORT_TRUTHS, default=None, return_dtype=pl.Float64)
    cause = "the value is none of true, false, yes, no, 1 and 0"
    source.refuse(values.is_null() & text.is_not_null(), cells.name, cause, "Correct it, or give `nominal`.")
    return values


def _ordinal_keys(source: Source, cells: pl.Series, order: tuple[str, ...]) -> pl.Series:
    """Something that sorts as the categories do."""
    name, variable = cells.name, source.codebook[cells.name]
    way_out = f'Give the whole order, like `ordinal="{name}=low,medium,high"`.'
    if order := order or variable.order:
        ranks = {level: rank for rank, level in enumerate(order)}
        ranks = {code: ranks[label] for code, label in variable.value_labels.items() if label in ranks} | ranks
        keys = code_texts(cells).replace_strict(ranks, default=None, return_dtype=pl.Int64)
        source.refuse(keys.is_null() & cells.is_not_null(), name, "the value is not in the order given", way_out)
        return keys
    if cells.dtype != pl.String:
        return cells
    if number_shaped(cells.drop_nulls().unique()).all():
        return numbers(source, name, way_out)
    # Bands such as 20-29 sort by their first number, if no two share it.
    keys = cells.str.extract(r"^(\d+)(?:$|[^\d.,]|[.,]\D)").cast(pl.Float64)
    if keys.null_count() > cells.null_count() or keys.n_unique() < cells.n_unique():
        raise SettingsError(f"{source.name}, column {name!r}: the order of its words is not known. {way_out}")
    return keys

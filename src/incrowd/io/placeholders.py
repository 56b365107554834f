"""Codes that stand for no value, such as an age of 999 or an end on 9999-12-31. A mean must not take them in."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np
import polars as pl

from incrowd.core.arrays import Floats
from incrowd.core.errors import InputError
from incrowd.io.codebook import code_texts
from incrowd.io.naming import BIRTH, YEAR, says
from incrowd.io.source import Source

_ENDS = 8
_CODE = re.compile(r"-?(9+[7-9]|9{2,}[56]|7{2,}|8{2,}|6{3,}|9{3,}\.9+)|-[1-9]|-99\.9+")
_APART = 4  # A code is more than so many times any real value.
_AMOUNTS, _AMOUNTS_APART = 1000, 20  # Sums of money that start at 0 have long tails of their own.
_NO_ANSWER = re.compile(
    r"refus|declin|n.t know|not know|unknown|no (answer|response)|not (appl|answ|ask|stat|ascert|avail|report|sure)"
    r"|inappl|missing|skip|prefer not|\b(dk|na|n/a|niu)\b|keine angabe|wei(ß|ss) nicht|verweig|ne sait|no sabe"
)
_SCALE_ENDS = tuple(map(str, (*range(11), 100)))
# The first and last days that databases, spreadsheets and clerks know, with the years by which they must stand apart.
_PLACEHOLDERS = {
    **dict.fromkeys(("1582-10-14", "1582-10-15", "1600-12-31", "1601-01-01", "1677-09-21", "1700-01-01"), 1),
    **dict.fromkeys(("1753-01-01", "1800-01-01", "1840-12-31", "1899-12-30", "1899-12-31", "1900-01-01"), 1),
    **dict.fromkeys(("1901-01-01", "1904-01-01", "2049-12-31", "2050-01-01", "2050-12-31", "2079-06-06"), 10),
    **dict.fromkeys(("2099-01-01", "2099-12-31", "2100-01-01", "2100-12-31"), 1),
    **dict.fromkeys(("1960-01-01", "1970-01-01"), 25),
}


class End(NamedTuple):
    """One of a column's lowest or highest values. These are all that is judged, so a cluster judges alike."""

    value: float
    place: str


def ends_of(source: Source, values: Floats) -> list[End]:
    ordered = np.sort(values[~np.isnan(values)])
    distinct = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
    found = distinct[-_ENDS:].tolist() + distinct[:_ENDS].tolist()
    return [End(value, source.place(int(np.argmax(values == value)))) for value in found]


def codes_among(values: Floats) -> list[float]:
    """The numbers that look like codes for no answer."""
    distinct = pl.Series(values, nan_to_null=True).drop_nulls()
    return _codes(sorted({*distinct.unique().top_k(_ENDS), *distinct.unique().bottom_k(_ENDS)}))


def refuse_placeholders(source: Source, name: str, kind: str, values: Floats, is_declared: bool) -> None:
    """`values` are numbers, or days since 1970. The user may have declared that they are numbers."""
    if kind == "numeric":
        _refuse_labelled(source, name, values, is_declared)
    if not source.is_sample:
        refuse_ends(name, kind, ends_of(source, values), is_declared)


def refuse_ends(name: str, kind: str, ends: Iterable[End], is_declared: bool) -> None:
    places = dict(reversed(list(ends)))
    values = sorted(places)
    values[_ENDS : max(_ENDS, len(values) - _ENDS)] = []
    way_out = f'Empty it with `missing="{name}=VALUE"`'
    if kind == "date":
        found, cause = _placeholder_days(values), "the date is far from all others, as placeholder dates are"
    elif is_declared:
        return
    elif _are_short_years(name, values):
        found, cause, way_out = values, "a year of two digits may be of either century", "Give `century`, such as 1930"
    else:
        is_no_year = says(YEAR, name) and len(values) > 2 and values[0] == 0 and 1800 <= values[1] < values[-1] < 2150
        found, cause = (
            values[:1] if is_no_year else _codes(values),
            "the number is far from all others, and looks like a code for no answer",
        )
    if found:
        otherwise = "" if kind == "date" else f", or give `numeric={name!r}` if it is a true quantity"
        raise InputError(f"{places[found[0]]}, column {name!r}: {cause}. {way_out}{otherwise}.")


def _placeholder_days(days: Sequence[float]) -> list[float]:
    """Of a column's sorted first and last days since 1970, those that stand for no date."""
    years = {day: 1970 + day / 365.2425 for day in days}
    needs = {day: _PLACEHOLDERS.get(str(np.datetime64(int(day // 1), "D"))) for day in days}
    usual = [year for day, year in years.items() if 1800 <= year < 2150 and needs[day] is None]
    if not usual:
        return [day for day, year in years.items() if not 1000 <= year < 2900 and len(days) > 1]
    apart = {day: max(usual[0] - year, year - usual[-1]) for day, year in years.items()}
    is_modern = usual[0] > 1880  # In records of history, an early date is no surprise.
    suspects = (day for day in days if (needs[day] and (is_modern or day > 0)) or not 1000 <= years[day] < 2150)
    return [day for day in suspects if apart[day] > (needs[day] or 50)]


def _codes(values: list[float]) -> list[float]:
    codes = [value for value in values if _CODE.fullmatch(f"{value:.15g}")]
    # Only those beyond all other values, as 88 and 99 are also ages.
    others = [value for value in values if value not in codes]
    if len(others) < 2:
        return []
    low, size = others[0], max(-others[0], others[-1])
    apart = _AMOUNTS_APART if low <= 0 and size > _AMOUNTS else _APART
    is_far = [abs(code) > max(apart * size, 9) for code in codes]
    # Small ones are also temperatures and changes, but those leave no gap below 0.
    has_gap = not any(-7 < code < -1 for code in codes)
    is_negative = [code < 0 and low >= (0 if code <= -66 or (code <= -7 and has_gap) else 10) for code in codes]
    return [code for code, *signs in zip(codes, is_far, is_negative, strict=True) if any(signs)]


def _are_short_years(name: str, values: list[float]) -> bool:
    is_short = bool(values) and 0 <= values[0] <= date.today().year % 100 < values[-1] < 100
    return is_short and says(BIRTH, name) and says(YEAR, name)


def _refuse_labelled(source: Source, name: str, values: Floats, is_declared: bool) -> None:
    """Beyond the other numbers, a label makes a code, unless it states a quantity or names the end of a scale."""
    if not (labels := source.codebook[name].value_labels):
        return
    numbers = pl.Series(values, nan_to_null=True)
    texts = code_texts(numbers)
    plain = numbers.filter(~texts.is_in(list(labels)))
    is_beyond = ((numbers < plain.min()) | (numbers > plain.max())) if len(plain) else numbers.is_not_null()
    refusals = [code for code, label in labels.items() if _NO_ANSWER.search(label.lower())]
    words = [code for code, label in labels.items() if not re.search(r"\d", label) and code not in _SCALE_ENDS]
    is_code = texts.is_in(refusals) | (texts.is_in([] if is_declared else words) & is_beyond)
    way_out = f'Empty such codes with `missing="{name}=VALUE,VALUE"`, or give the kind of the column.'
    source.refuse(is_code, name, "the number has a label, and so is a code and no quantity", way_out)

"""The ways in which people write dates, as patterns for trimmed text in lower case."""

import re
from collections.abc import Sequence

import polars as pl

from incrowd.io.months import is_month

WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? |[\p{L}-]+\.?, (?:den )?)?"
_YEAR = r"(?<year>\d{4}|\d{2})"
_DAY = r"(?<day>\d{1,2})(?:st|nd|rd|th|er|º|\.)?"
MONTH = r"(?:de |d['\x{2019}])?(?<month>\p{L}{3,})\.?"
CLOCK = (
    r"(?:(?:t|,? +|[:_])(?<hour>\d{1,2})[:.]?(?<minute>\d{2})(?:[:.]?(?<second>\d{2})(?:[.,](?<fraction>\d+))?)?"
    r"\s*(?:(?<half>[ap]m)\b|uhr)?\s*(?<zone>z|[a-z]{2,5}|[a-z]+/[a-z_/-]*[a-z])?"
    r"\s*(?:(?<sign>[-+])(?<zone_hour>\d{2}|\d):?(?<zone_minute>\d{2})?(?: ?\[[\w/+-]+\]| \([\w ]+\)| [a-z]{2,5})?)?)?"
)
CLEAR_SPELLINGS = (
    r"(?<year>\d{4})(?:[-/.]|\. |年)(?<month>\d{1,2})(?:[-/.]|\. |月)(?<day>\d{1,2})[日.]?",
    r"(?<year>(?:19|20)\d{2})(?<month>\d{2})(?<day>\d{2})",
    rf"{_DAY}[-/ ]?{MONTH},?[-/ ]?(?:del? )?{_YEAR}(?:\s?[\u0433\u0440]?\.)?",
    rf"{MONTH} {_DAY},? {_YEAR}",
    rf"(?<year>\d{{4}})\.?[-/ ]{MONTH}[-/ ]{_DAY}",
)
# These have no day. They are read only where no value of the column has one.
MONTH_SPELLINGS = (
    r"(?<year>(?:18|19|20|99)\d{2})[-/m](?<month>0[1-9]|1[0-2])",
    r"(?<month>0?[1-9]|1[0-2])[-/.](?<year>(?:18|19|20|99)\d{2})",
    rf"{MONTH},?[-/ ]?(?:de )?(?<year>\d{{4}})",
    rf"(?<year>\d{{4}})[-/ ]{MONTH}",
    r"(?<year>(?:19|20)\d{2})(?<month>0[1-9]|1[0-2])?",
)
ORDERS = {
    "dmy": rf"(?<day>\d{{1,2}})[-/.] ?(?<month>\d{{1,2}})[-/.] ?{_YEAR}",
    "mdy": rf"(?<month>\d{{1,2}})[-/.] ?(?<day>\d{{1,2}})[-/.] ?{_YEAR}",
    "ymd": r"(?<year>\d{2})-(?<month>\d{2})-(?<day>\d{2})",
}
_RESPELLINGS = {
    r"^(\d{8})(\d{4}|\d{6})$": "${1}t${2}",
    r"^(\d{1,2})(\d{2})((?:19|20)\d{2})$": "${1}/${2}/${3}",
    r"^([a-z]{3} [a-z]{3}) +(\d+) ([\d:]{8}(?: [a-z]+)?) (\d{4})$": "${1} ${2} ${4} ${3}",  # As Java and C print them.
}


def respelled(text: pl.Series, dates: str | None) -> pl.Series:
    for spelling, plainer in _RESPELLINGS.items():
        text = text.str.replace(spelling, plainer)
    # Six digits are a year and a month, unless an order of three parts is given.
    return text.str.replace(r"^(\d\d)(\d\d)(\d\d)$", "${1}-${2}-${3}") if dates in ORDERS else text


def are_months(text: pl.Series) -> bool:
    """Whether trimmed, lower-case texts are all a year and a month. 2010-11 and 2011-12 may be school years."""
    if text.is_empty() or not text.head(20).str.contains(r"\d{4}").all():  # That spares compiling the patterns.
        return False
    if not all(is_spelled(each, MONTH_SPELLINGS[:-1], "").all() for each in (text[:20], text)):
        return False
    next_year = ((text.str.head(4).cast(pl.Int64, strict=False) + 1) % 100).cast(pl.String).str.zfill(2)
    return not (next_year == text.str.slice(5)).fill_null(False).all()


def is_spelled(text: pl.Series, spellings: Sequence[str], clock: str) -> pl.Series:
    fits = text.str.contains(any_of(spellings, clock))
    for spelling in (each for each in spellings if MONTH in each and text.str.contains(any_of([each], clock)).any()):
        words = text.str.extract_groups(f"^{WEEKDAY}{spelling}{clock}$").struct["month"]
        fits &= ~words.is_in([word for word in words.drop_nulls().unique() if not is_month(word)]).fill_null(False)
    return fits


def any_of(spellings: Sequence[str], clock: str = "") -> str:
    return re.sub(r"\?<\w+>", "?:", f"^{WEEKDAY}(?:{'|'.join(spellings)}){clock}$")

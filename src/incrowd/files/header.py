"""The first row of a text file as the names of its columns."""

import re
from collections import Counter

import polars as pl

from incrowd.errors import InputError
from incrowd.files.numbers import MISSING_MARKS
from incrowd.files.source import ROW_LABELS

_NUMBER = re.compile(r"[-+<>]?(\d[\d.,]*|\.\d+)(e[-+]?\d+)?")
_SAMPLE = 200


def with_header(cells: pl.DataFrame, where: str, is_certain: bool) -> pl.DataFrame:
    if not is_certain and _starts_with_data(cells):
        # As a header, that row would be released untouched.
        raise InputError(f"{where} looks like data, not column names. Say which with --header or --no-header.")
    body, names = cells[1:], {}
    for number, (column, cell) in enumerate(zip(cells.columns, cells.row(0), strict=True)):
        if name := (cell or "").strip():
            names[column] = name
        elif body[column].is_null().all():
            continue
        elif number == 0:
            names[column] = ROW_LABELS
        else:
            raise InputError(
                f"{where}: column {number + 1} has no name. Name it, or remove any title above the header."
            )
    name, count = Counter(names.values()).most_common(1)[0] if names else ("", 0)
    if count > 1:
        numbers = [column.removeprefix("column_") for column in names if names[column] == name]
        raise InputError(f"{where}: columns {numbers[0]} and {numbers[1]} have the same name. Rename one.")
    return body.select(list(names)).rename(names)


def _starts_with_data(cells: pl.DataFrame) -> bool:
    """A first cell with digits in the pattern of those below is enough. Weaker signs yield to one clear name."""
    has_hint = has_name = False
    for column in cells.head(_SAMPLE):
        top, *rest = ((cell or "").strip().lower() for cell in column)
        patterns = {_pattern(cell) for cell in rest if cell not in MISSING_MARKS}
        if "0" in _pattern(top) and _pattern(top) in patterns:
            return True
        is_gap = top in MISSING_MARKS
        has_name |= patterns == {"0"} and not is_gap
        has_hint |= bool(top) and (top in rest or (patterns == {"0"} and is_gap))
    return has_hint and not has_name


def _pattern(cell: str) -> str:
    return "0" if _NUMBER.fullmatch(cell) else re.sub(r"\d+", "0", cell)

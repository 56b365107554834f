"""Columns as the ids of people."""

import polars as pl

from incrowd.files.numbers import MISSING_MARKS


def identifiers(column: pl.Series) -> pl.Series:
    """Ids as text, null where missing. A tool that met a gap writes 17850 as 17850.0, and both are one person."""
    text = column.cast(pl.String).str.strip_chars().str.replace(r"^(-?\d+)[.,]00?$", "${1}")
    return text.set(text.str.to_lowercase().is_in(MISSING_MARKS).fill_null(False), None)

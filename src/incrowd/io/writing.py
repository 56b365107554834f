"""Frames to files. The same frame always gives the same bytes."""

import gzip
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path

import polars as pl

from incrowd.core.errors import OutputError
from incrowd.core.results import counted
from incrowd.core.wording import listed
from incrowd.io.atomic import check_writable, replacing
from incrowd.io.codebook import Codebook
from incrowd.io.excel.writing import MOST_ROWS, write_excel
from incrowd.io.formats import format_of, output_format
from incrowd.io.frames import with_gaps_wiped
from incrowd.io.statistical.writing import legal_names, lost_labels, write_labelled

Scan = Callable[[list[str]], Iterable[pl.DataFrame]]  # Gives all rows of these columns, in any pieces.

_OUTPUT: ContextVar[Path | None] = ContextVar("output", default=None)
_BATCH = 1 << 18  # Rows.
_FORMULA = r"^\s*[=@+-]\s*\S|^[\t\r]"
_SIGNED_NUMBER = r"^\s*[-+][\d.,]+([eE][-+]?\d+)?\s*$"


@contextmanager
def bound_for(path: Path) -> Iterator[None]:
    """Tell `check_room` where the release that is made within this will go."""
    token = _OUTPUT.set(path)
    try:
        yield
    finally:
        _OUTPUT.reset(token)


def check_room(rows: int) -> None:
    """Before the work on these rows, and not after it."""
    if rows > MOST_ROWS and (path := _OUTPUT.get()) and path.suffix.lower() == ".xlsx":
        raise OutputError(f"{path}: a sheet holds {MOST_ROWS:,} rows, and there are {rows:,}. Write CSV or Parquet.")


def write_frame(frame: pl.DataFrame, path: Path, codebook: Codebook | None = None) -> None:
    """With no codebook, text is stored as text even if it is all digits."""
    family, separator, _ = output_format(path)
    codebook = Codebook().with_texts_of(frame) if codebook is None else codebook.pruned(frame)
    if family == "Excel":
        write_excel(frame, codebook, path)
    elif family in ("SPSS", "Stata"):
        write_labelled(frame, codebook, path, family)
    elif separator:
        write_text(frame.iter_slices(_BATCH) if frame.height else [frame], path, lambda names: [frame.select(names)])
    else:
        with path.open("wb") as file:
            # One chunk, and a fixed size of row groups, or the layout would follow the number of threads.
            with_gaps_wiped(frame).rechunk().write_parquet(file, row_group_size=_BATCH)


def format_notes(frame: pl.DataFrame, path: Path, codebook: Codebook) -> list[str]:
    """What this type of file could not hold as it was."""
    family, codebook, notes = output_format(path).family, codebook.pruned(frame), []
    if family in ("SPSS", "Stata"):
        names = zip(frame.columns, legal_names(frame.columns, family), strict=True)
        if renamed := [f"{name!r} is {legal}" for name, legal in names if name != legal]:
            notes.append(f"In {family}, {listed(renamed, 10)}. The label of each has its name in brackets.")
        if family == "Stata" and (lost := lost_labels(codebook)):
            notes.append(
                f"Stata has no labels or missing values for text and fractions: those of {listed(lost)} are lost."
            )
    elif family != "Excel":
        coded = [
            name for name, each in codebook.variables.items() if each.value_labels or each.is_missing(frame[name]).any()
        ]
        if coded:
            notes.append(
                f"This file type has no labels and no declared missing values, so {listed(coded, 10)} hold bare codes. "
                "Write .sav, .dta or .xlsx to keep their meaning."
            )
    return notes


def write_text(batches: Iterable[pl.DataFrame], path: Path, scan: Scan, escape_formulas: bool = False) -> int:
    """Write at least one batch as CSV or TSV, and count the cells that were escaped."""
    _, separator, gzipped = format_of(path)
    assert separator is not None
    escaped = 0
    with path.open("wb") as file, gzip.GzipFile("", "wb", 6, file, mtime=0) if gzipped else nullcontext() as packed:
        for number, batch in enumerate(batches):
            if number == 0:
                formats = _time_formats(batch.schema, scan)
            if escape_formulas:
                batch, count = with_formulas_escaped(batch, counts_header=number == 0)
                escaped += count
            batch = batch.with_columns(pl.nth(place).dt.to_string(each) for place, each in formats.items())
            gap = '""' if batch.width == 1 else ""  # Readers skip a blank line.
            if packed:  # Polars would write past it, straight to the file.
                packed.write(batch.write_csv(separator=separator, include_header=number == 0, null_value=gap).encode())
            else:
                batch.write_csv(file, separator=separator, include_header=number == 0, null_value=gap)
    return escaped


def _time_formats(schema: pl.Schema, scan: Scan) -> dict[int, str]:
    """By the column's place. They hold for the whole file, or equal times could be written in two ways."""
    whole = [name for name, dtype in schema.items() if dtype == pl.Datetime]
    for times in scan(whole) if whole else ():
        whole = [name for name in whole if (times[name].dt.nanosecond() == 0).all()]
    formats = {}
    for place, (name, dtype) in enumerate(schema.items()):
        if dtype == pl.Duration:
            formats[place] = "iso"
        elif isinstance(dtype, pl.Datetime) and name in whole:
            formats[place] = "%Y-%m-%dT%H:%M:%S%:z" if dtype.time_zone else "%Y-%m-%dT%H:%M:%S"
    return formats


def write_table(
    frame: pl.DataFrame,
    path: Path,
    inputs: Sequence[Path],
    private: bool,
    escape_formulas: bool,
    codebook: Codebook | None = None,
) -> int:
    """Write a table that is no release, whole or not at all, and count the cells that were escaped."""
    output_format(path)
    check_writable([path], inputs)
    frame, escaped = with_formulas_escaped(frame) if escape_formulas and format_of(path).separator else (frame, 0)
    with replacing([path], [path] if private else []) as (draft,):
        write_frame(frame, draft, codebook)
    return escaped


def escape_notes(cells: int) -> list[str]:
    note = "that a spreadsheet would run as a formula got a leading apostrophe. --no-escape-formulas turns that off."
    return [f"{counted(cells, 'cell')} {note}"] if cells else []


def with_formulas_escaped(frame: pl.DataFrame, counts_header: bool = True) -> tuple[pl.DataFrame, int]:
    """Put an apostrophe before text that a spreadsheet would run, and count the cells changed."""
    names, in_header = _escaped(pl.Series(frame.columns))
    columns, count = [], in_header if counts_header else 0
    for name, column in zip(names, frame, strict=True):
        if column.dtype == pl.String:
            column, changed = _escaped(column)
            count += changed
        columns.append(column.alias(name))
    return pl.DataFrame(columns), count


def unescaped(text: pl.Series) -> pl.Series:
    return text.str.replace(r"^'(\s*[=@+-]|[\t\r])", "${1}") if text.str.starts_with("'").any() else text


def _escaped(text: pl.Series) -> tuple[pl.Series, int]:
    runs = (text.str.contains(_FORMULA) & ~text.str.contains(_SIGNED_NUMBER)).fill_null(False)
    return (("'" + text).zip_with(runs, text), int(runs.sum())) if runs.any() else (text, 0)

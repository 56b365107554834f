"""CSV and TSV. Every column is read as text, so that nothing is changed on the way in."""

from pathlib import Path

import numpy as np
import polars as pl

from incrowd.arrays import Integers
from incrowd.errors import InputError, SettingsError
from incrowd.files.decoding import as_utf8, unpacked
from incrowd.files.header import with_header
from incrowd.files.records import Records, detect_separator, find_records
from incrowd.files.source import ReadOptions, Source
from incrowd.results import counted


def read_delimited(content: bytes, path: Path, usual_separator: str, options: ReadOptions) -> Source:
    name = str(path)
    content, encoding = as_utf8(unpacked(content, name), name, options.get("encoding"))
    separator = _given_separator(options.get("separator"))
    if content[:4] == b"sep=" and content[5:6] in (b"\r", b"\n") and content[4] < 128:  # Excel's hint.
        content, separator = content[5:], separator or _given_separator(chr(content[4]))
    separator = separator or detect_separator(content, usual_separator)
    cells, lines = _cells(find_records(content, separator, name), separator, name)
    filled = ~cells.select(pl.all_horizontal(pl.all().is_null())).to_series()
    if not filled.any():
        raise InputError(f"{name} is empty. It needs a header line and rows of data.")
    notes = []
    # With one column, an empty line between values is a missing value.
    wanted = filled if cells.width > 1 else filled.cum_max() & filled.cum_max(reverse=True)
    if not wanted.all():
        notes.append(f"Skipped {counted(int((~wanted).sum()), 'row')} of {name} with only empty cells.")
        cells, lines = cells.filter(wanted), lines[wanted.to_numpy()]
    if separator != usual_separator and options.get("separator") is None:
        notes.append(f"{name} was read with {separator!r} between its fields.")
    if encoding == "cp1252" and options.get("encoding") is None:
        notes.append(f"{name} is not UTF-8, and was read as cp1252. If letters look wrong, give --encoding.")
    if options.get("header") is False:
        frame = cells
    else:
        frame, lines = with_header(cells, f"{name}, line {lines[0]}", bool(options.get("header"))), lines[1:]
    return Source(frame, name, options | {"separator": separator}, lines, path, notes=tuple(notes), unit="line")


def _given_separator(separator: str | None) -> str | None:
    if separator in ("tab", "\\t"):
        return "\t"
    if separator is not None and (len(separator) != 1 or not separator.isascii() or separator in '"\r\n'):
        raise SettingsError("--separator must be one ASCII character other than a quotation mark, or the word tab.")
    return separator


def _cells(records: Records, separator: str, name: str) -> tuple[pl.DataFrame, Integers]:
    """All records, the header too, and the line on which each starts."""
    content, ends, fields, lines = records
    present = np.flatnonzero(fields)
    if not len(present):
        raise InputError(f"{name} is empty. It needs a header line and rows of data.")
    width = fields[present[0]]
    wanted = fields == width
    if width == 1:
        wanted[present[0] : present[-1]] |= fields[present[0] : present[-1]] == 0
    starts = np.concatenate([[0], ends[:-1] + 1])
    for record in np.flatnonzero(~wanted & (fields > 0)):
        if content[starts[record] : ends[record]].strip(b" \t\r" + separator.encode()):
            raise InputError(
                f"{name}, line {lines[record]}: {counted(fields[record], 'field')}, but line {lines[present[0]]} has "
                f"{width}. Mend that row, remove any title or note around the table, or give --separator."
            )
    if not wanted.all():
        content = np.frombuffer(content, np.uint8)[np.repeat(wanted, ends - starts + 1)].tobytes()
    schema = {f"column_{number + 1}": pl.String for number in range(width)}
    cells = pl.read_csv(content, has_header=False, separator=separator, schema=schema)
    if cells.height != wanted.sum():
        raise InputError(f"{name}: its rows cannot be told apart with certainty. Save it again as CSV.")
    return cells.with_columns(pl.all().replace("", None)) if b'""' in content else cells, lines[wanted]

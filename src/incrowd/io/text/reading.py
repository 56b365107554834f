"""CSV and TSV. Every column is read as text, so that nothing is changed on the way in."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from incrowd.core import limits
from incrowd.core.arrays import Flags, Integers
from incrowd.core.errors import InputError, SettingsError
from incrowd.io.decoding import Decoder
from incrowd.io.layout import Page, find_table
from incrowd.io.options import Reading
from incrowd.io.source import Source
from incrowd.io.text.header_width import FIRST_BYTES, with_header_fitted
from incrowd.io.text.records import Records, records_of_blocks
from incrowd.io.text.separators import (
    SPACES,
    detect_separator,
    given_separator,
    refuse_spaced_fields,
    stated_separator,
    with_single_spaces,
)
from incrowd.io.unpacking import unpacked_chunks


def read_delimited(content: bytes | None, path: Path, usual_separator: str, options: Reading, is_ours: bool) -> Source:
    """With no content, that of the file."""
    name = str(path)
    decoder = Decoder(name, options.encoding)
    chunks = (chunk for chunk, _ in unpacked_chunks(path)) if content is None else [content]
    blocks, separator = line_blocks(decoder.to_utf8(chunks), name), given_separator(options.separator)
    if not is_ours and (stated := stated_separator(blocks[0])):
        blocks[0], separator = blocks[0][len("sep=;") :], separator or given_separator(stated)
    if options.first_row is not None or options.last_row is not None:
        blocks = [_within(b"".join(blocks), options.first_row, options.last_row)]
    if options.separator == SPACES:
        blocks = [with_single_spaces(b"".join(blocks))]
    if separator is None:
        separator = detect_separator(blocks[0], usual_separator)
        refuse_spaced_fields(blocks[0], separator, name)
    start = blocks[0][:FIRST_BYTES]
    page = _page(records_of_blocks(blocks, separator, name), separator, name)
    if not is_ours and options.header is not False:
        page = with_header_fitted(page, start, separator, bool(options.header))
    table = find_table(page, options, is_ours)
    frame, notes = _rows(page.cells.select(list(table.names)), table.rows), list(table.notes)
    frame.columns = list(table.names.values())
    if not is_ours and frame.width > 1 and all(_is_spaced(column) for column in frame[:, 1:]):
        frame = frame.with_columns(column.str.strip_prefix(" ").replace("", None) for column in frame[:, 1:])
    if separator != usual_separator and options.separator is None:
        notes.append(f"{name} was read with {separator!r} between its fields.")
    notes += decoder.notes
    lines, options = page.positions[table.rows], options.changed(separator=separator)
    source = Source(frame, name, options, lines, path, notes=tuple(notes), unit="line", rows_below=table.rows_below)
    return replace(source, guessed_encoding=decoder.is_guessed)


def line_blocks(chunks: Iterable[bytes], name: str) -> list[bytes]:
    """The text, cut after line feeds, so that each block can be let go once it is parsed."""
    blocks: list[bytes] = []
    rest: list[bytes | memoryview] = []
    total = 0
    for chunk in chunks:
        limits.check_memory(total := total + len(chunk), name)
        if len(chunk) > limits.LONGEST_FIELD and b"\n" not in chunk and b"\r" not in chunk:
            raise InputError(f"{name}: a line {limits.TOO_LONG}. Check that it is CSV.")
        if end := chunk.rfind(b"\n") + 1:
            blocks.append(chunk if end == len(chunk) and not any(rest) else b"".join([*rest, memoryview(chunk)[:end]]))
            rest = []
        rest.append(chunk[end:])
    return [*blocks[:-1], b"".join(filter(None, [*blocks[-1:], *rest]))]


def _within(content: bytes, first: int | None, last: int | None) -> bytes:
    """What lies outside is blanked before it can mislead, and the lines keep their numbers."""
    lines = content.split(b"\n") if b"\n" in content else content.splitlines()
    skipped = min((first or 1) - 1, len(lines))
    if not (inside := b"\n".join(lines[skipped:last])).strip():
        raise SettingsError("There is nothing within `first_row` and `last_row`. Check them.")
    return b"\n" * skipped + inside


def _is_spaced(column: pl.Series) -> bool:
    """Whether a space was typed after every separator."""
    return column.head(1).str.starts_with(" ").all() and column.str.starts_with(" ").all()


def _rows(cells: pl.DataFrame, rows: Integers) -> pl.DataFrame:
    """A run of rows, as most tables are, needs no copy."""
    is_run = len(rows) and rows[-1] - rows[0] == len(rows) - 1
    return cells.slice(int(rows[0]), len(rows)) if is_run else cells[rows]


def _page(blocks: list[Records], separator: str, name: str) -> Page:
    """All records, cut or padded to the number of fields that most have. The list of blocks is used up."""
    fields, lines = np.concatenate([each.fields for each in blocks]), np.concatenate([each.lines for each in blocks])
    votes = np.bincount(fields, minlength=3)
    # Titles and notes have one field, and may outnumber the rows of a small table.
    width = 2 + int(votes[2:].argmax())
    width = width if votes[width] >= max(1, min(2, votes[1]), votes[1] / 10) else 1
    limits.check_growth(limits.CELL * width * len(fields), sum(len(each.content) for each in blocks), name)
    limits.check_memory(limits.CELL * width * len(fields), name)
    cells, is_blank = zip(*(_cells(blocks.pop(0), width, separator, name) for _ in range(len(blocks))), strict=True)
    return Page(pl.concat(cells, rechunk=False), lines, fields, np.concatenate(is_blank), name, "line")


def _cells(records: Records, width: int, separator: str, name: str) -> tuple[pl.DataFrame, Flags]:
    """The cells of each record, and whether it is blank."""
    content, ends, fields, _ = records
    schema = {f"column_{number + 1}": pl.String for number in range(width)}
    start = separator.join(['"x"'] * width).encode() + b"\n"  # Polars takes its width from the first line.
    cells = pl.read_csv(
        start + content, has_header=False, separator=separator, schema=schema, truncate_ragged_lines=True
    )[1:]
    if cells.height != len(fields):
        raise InputError(f"{name}: its rows cannot be told apart with certainty. Save it again as CSV.")
    if b'"' in content and b'""' in content:  # One byte is far quicker to look for than two.
        cells = cells.with_columns(pl.all().replace("", None))
    is_blank = cells.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy().copy()
    starts = np.concatenate([[0], ends[:-1] + 1])
    if width == 1:  # A row of one gap is written as "".
        is_blank &= np.frombuffer(content, np.uint8)[starts] != ord('"')
    for record in np.flatnonzero((fields != width) & (fields > 0)):
        is_blank[record] = not content[starts[record] : ends[record]].strip(b" \t\r" + separator.encode())
    return cells.rechunk(), is_blank

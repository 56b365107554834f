"""The one way in for data: a file of any known type, or a frame."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np
import polars as pl

from incrowd.core import limits
from incrowd.core.errors import InputError, SettingsError
from incrowd.core.results import counted
from incrowd.core.value_types import Data
from incrowd.core.wording import listed
from incrowd.io.codebook import Codebook, Variable
from incrowd.io.database import is_database
from incrowd.io.database.reading import read_database
from incrowd.io.decoding import unknown_encoding
from incrowd.io.excel.sheets import read_sheets
from incrowd.io.folders import input_files, input_format, joined
from incrowd.io.formats import as_path, format_of, is_folder
from incrowd.io.frames import category_orders, from_frame, without_dictionaries
from incrowd.io.missing import with_gaps
from incrowd.io.options import Reading
from incrowd.io.parquet import read_parquet
from incrowd.io.source import Source
from incrowd.io.statistical.reading import read_labelled
from incrowd.io.text.json_lines import read_json_lines
from incrowd.io.text.reading import read_delimited
from incrowd.io.unpacking import opened, unreadable

OfOriginal = TypeVar("OfOriginal", bound=Reading)

_WITH_ROWS = (("text", "Excel"), "CSV, TSV and Excel files")
_ONLY_FOR = {
    **dict.fromkeys(("table", "query"), (("database",), "a database's URL")),
    "separator": (("text",), "CSV and TSV files"),
    "encoding": (("text", "JSON Lines", "SPSS", "Stata", "SAS"), "CSV, TSV, JSON Lines, SPSS, Stata and SAS files"),
    "sheet": (("Excel",), "Excel files"),
    **dict.fromkeys(("header", "header_rows", "first_row", "last_row"), _WITH_ROWS),
}
_OF_ONE_FILE = ("sheet", "header_rows", "first_row", "last_row")


def read(data: Data, options: Reading, *, is_ours: bool = False) -> Source:
    options = options.only(Reading)
    _check_options(options, _family(data))
    if is_database(data):
        source = read_database(data, options)
    elif isinstance(data, str | os.PathLike):
        path = as_path(data)
        sources = [_read_file(file, options, is_ours) for file in input_files(path)]
        source = joined(path, sources) if is_folder(path) else sources[0]
    else:
        frame, flavour = from_frame(data)
        codebook = Codebook({name: Variable(order=order) for name, order in category_orders(flavour).items()})
        source = Source(frame, "the frame", options, np.arange(1, frame.height + 1), flavour=flavour, codebook=codebook)
    if source.frame.is_empty():
        raise no_rows(source.name)
    return _finished(source, _family(data), options)


def no_rows(name: str) -> InputError:
    return InputError(f"{name} has no rows of data. Check that it is the right one.")


def read_piece(path: Path, content: bytes | pl.DataFrame, options: Reading, is_ours: bool) -> Source:
    """Some of a file, as text with its header or as Parquet rows. It may have no rows."""
    family, separator, _ = format_of(path)
    _check_options(options, family)
    if isinstance(content, bytes):
        source = read_delimited(content, path, separator or ",", options, is_ours)
    else:
        source = Source(without_dictionaries(content), str(path), options, np.arange(1, content.height + 1), path)
        source.check_limits()
    return _finished(source, family, options)


def _finished(source: Source, family: str, options: Reading) -> Source:
    for name in source.frame.columns:
        if not name.strip() or (name.startswith("^") and name.endswith("$")):  # Polars takes that for a pattern.
            raise InputError(f"{source.name}: a column cannot be named {name!r}. Rename it.")
    if family not in ("text", "JSON Lines", "SPSS", "Stata", "SAS"):
        source = replace(source, codebook=source.codebook.with_texts_of(source.frame))
    return with_gaps(source, options.missing)


def read_release(data: Data, options: Reading, is_ours: bool) -> Source:
    """Nothing is detected in a file that Incrowd wrote, because a wrong guess could pass a bad release."""
    if not is_ours or _family(data) == "frame":
        source = read(data, release_options(data, options).changed(missing=None))
    else:
        source = read(data, exact_options(data), is_ours=True)
    return with_gaps(source, options.missing, is_release=True)


def exact_options(release: Data) -> Reading:
    """How Incrowd writes a file of this type."""
    exact = Reading(header=True, decimal="point")
    if is_text_file(release):
        exact = exact.changed(separator=input_format(as_path(release)).separator, encoding="utf-8")
    return release_options(release, exact)


def release_options(release: Data, options: OfOriginal) -> OfOriginal:
    """Of the options given for an original, those that can describe its release too."""
    family = _family(release)
    if family == "database":
        raise SettingsError("`table` and `query` describe the original. Give a release or a mapping as a file.")
    unused = {*_OF_ONE_FILE, *(name for name, (families, _) in _ONLY_FOR.items() if family not in families)}
    return options.changed(**dict.fromkeys(unused))


def read_for_verifying(data: Data, options: Reading, sha256: str | None) -> tuple[Source, list[str]]:
    """A release, and the problem if it does not have the digest that its manifest gives."""
    is_ours, problems = is_as_written(data, options, sha256)
    if is_ours:
        return read_release(data, Reading(), is_ours=True), []
    source = read(data, options)
    problems += rows_below_problems(source)
    pruned = source.codebook.pruned(source.frame)
    if stale := [
        name for name, each in pruned.variables.items() if each.value_labels != source.codebook[name].value_labels
    ]:
        note = f"{listed(stale, 20)}: labels of values that no row has, which can show who was left out."
        source = replace(source, notes=(*source.notes, note))
    return source, problems


def is_as_written(data: Data, options: Reading, sha256: str | None) -> tuple[bool, list[str]]:
    """Whether verify may read this as Incrowd wrote it, and the problem if the digest differs."""
    if options.missing is not None:
        raise SettingsError("`missing` does not apply to verify, which takes cells as they are written. Leave it out.")
    problems = [] if sha256 is None else digest_problems(as_path(data), sha256)
    return sha256 is not None and not problems and not options.only(Reading).given, problems


def rows_below_problems(source: Source) -> list[str]:
    problem = (
        f"{counted(source.rows_below, 'row')} below the table, which may be notes, a total or people. "
        "Remove them, or say where the data ends with --last-row."
    )
    return [problem] if source.rows_below else []


def digest_problems(path: Path, sha256: str) -> list[str]:
    changed = "The file is not the one that its manifest describes: their SHA-256 digests differ."
    return [] if sha256_of(path) == sha256 else [changed]


def sha256_of(path: Path) -> str:
    """Of a folder, that of its files' digests."""
    if is_folder(path):
        return hashlib.sha256(" ".join(map(sha256_of, input_files(path))).encode()).hexdigest()
    try:
        with opened(path) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise unreadable(path, error) from None


def is_text_file(data: Data) -> bool:
    return _family(data) == "text"


def file_content(path: Path) -> bytes:
    try:
        limits.check_memory(path.stat().st_size, str(path))
        return path.read_bytes()
    except OSError as error:
        raise unreadable(path, error) from None


def _family(data: Data) -> str:
    if is_database(data):
        return "database"
    return input_format(as_path(data)).family if isinstance(data, str | os.PathLike) else "frame"


def applies_to(family: str, option: str) -> bool:
    return option not in _ONLY_FOR or family in _ONLY_FOR[option][0]


def _check_options(options: Reading, family: str) -> None:
    for name in options.given:
        if not applies_to(family, name):
            raise SettingsError(f"`{name}` applies only to {_ONLY_FOR[name][1]}. Leave it out.")
    if options.encoding is not None and not options.encoding.isprintable():
        raise unknown_encoding(options.encoding)


def _read_file(path: Path, options: Reading, is_ours: bool) -> Source:
    family, separator, _ = input_format(path)
    if separator:
        return read_delimited(None, path, separator, options, is_ours)
    if family == "JSON Lines":
        source = read_json_lines(path, options)
    elif family == "Excel":
        source = read_sheets(file_content(path), path, options, is_ours)
    elif family == "Parquet":
        frame = without_dictionaries(read_parquet(path))
        source = Source(frame, str(path), options, np.arange(1, frame.height + 1), path)
    else:
        source = read_labelled(file_content(path), path, family, options, is_ours)
    source.check_limits()
    return source

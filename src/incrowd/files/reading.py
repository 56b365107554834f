"""The one way in for data: a file of any known type, or a frame."""

import hashlib
import io
import os
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from incrowd.errors import InputError, SettingsError
from incrowd.files.delimited import read_delimited
from incrowd.files.formats import as_path, format_of
from incrowd.files.frames import from_frame, without_dictionaries
from incrowd.files.source import ReadOptions, Source
from incrowd.settings import did_you_mean, one_of

# A path, a pandas frame or a Polars frame. pandas is optional, so its type cannot be named.
Data = Any

_ONLY_FOR_TEXT = ("separator", "encoding", "header")


def read(data: Data, options: ReadOptions) -> Source:
    _check_options(options, is_text_file(data))
    if isinstance(data, str | os.PathLike):
        source = _read_file(as_path(data), options)
    else:
        frame, flavour = from_frame(data)
        source = Source(frame, "the frame", options, np.arange(1, frame.height + 1), flavour=flavour)
    if source.frame.is_empty():
        raise InputError(f"{source.name} has no rows of data. Check that it is the right one.")
    for name in source.frame.columns:
        if not name.strip() or (name.startswith("^") and name.endswith("$")):  # Polars takes that for a pattern.
            raise InputError(f"{source.name}: a column cannot be named {name!r}. Rename it.")
    return source


def read_release(data: Data, options: ReadOptions, is_ours: bool) -> Source:
    """Nothing is detected in a file that Incrowd wrote, because a wrong guess could pass a bad release."""
    if is_ours and is_text_file(data):
        separator = format_of(Path(data)).separator
        return read(data, {"separator": separator, "encoding": "utf-8", "header": True, "decimal": "point"})
    return read(data, options if is_text_file(data) else {})


def read_for_verifying(data: Data, options: ReadOptions, sha256: str | None) -> tuple[Source, list[str]]:
    """A release, and the problem if it does not have the digest that its manifest gives."""
    if sha256 is None:
        return read(data, options), []
    problems = digest_problems(as_path(data), sha256)
    if not problems and all(value is None for value in options.values()):
        return read_release(data, {}, is_ours=True), []
    return read(data, options), problems


def digest_problems(path: Path, sha256: str) -> list[str]:
    changed = "The file is not the one that its manifest describes: their SHA-256 digests differ."
    return [] if sha256_of(path) == sha256 else [changed]


def sha256_of(path: Path) -> str:
    return hashlib.sha256(file_content(path)).hexdigest()


def is_text_file(data: Data) -> bool:
    return isinstance(data, str | os.PathLike) and format_of(Path(data)).separator is not None


def file_content(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path and its permissions.") from None


def _check_options(options: ReadOptions, is_text: bool) -> None:
    known = ReadOptions.__annotations__.keys() - {"settings"}
    for name, value in options.items():
        if name not in known:
            raise SettingsError(f"There is no option {name!r}.{did_you_mean(name, known)}")
        if value is not None and not is_text and name in _ONLY_FOR_TEXT:
            raise SettingsError(f"--{name} applies only to CSV and TSV files. Leave it out.")
    if options.get("decimal") is not None:
        one_of("--decimal", options["decimal"], ("point", "comma"))


def _read_file(path: Path, options: ReadOptions) -> Source:
    separator, content = format_of(path).separator, file_content(path)
    if separator:
        return read_delimited(content, path, separator, options)
    try:
        frame = pl.read_parquet(io.BytesIO(content))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError):
        raise InputError(f"{path} is empty, damaged, or not Parquet. Get a whole copy.") from None
    return Source(without_dictionaries(frame), str(path), options, np.arange(1, frame.height + 1), path)

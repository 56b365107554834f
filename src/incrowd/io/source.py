"""Data that has been read, with what is needed to point at a place in it."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self
from unicodedata import normalize

import polars as pl

from incrowd.core import limits
from incrowd.core.arrays import Integers
from incrowd.core.errors import InputError, SettingsError
from incrowd.core.value_types import Names
from incrowd.core.wording import did_you_mean
from incrowd.io.codebook import Codebook
from incrowd.io.formats import format_of, is_folder, is_xes
from incrowd.io.frames import Flavour
from incrowd.io.options import Reading

ROW_LABELS = "row_labels"  # R and pandas write them as a first column with no name.


@dataclass(frozen=True)
class Source:
    frame: pl.DataFrame  # From a text file, every column is text and an empty cell is null.
    name: str
    options: Reading  # As given or detected.
    positions: Integers  # Each row's line in a text file or row in a sheet, or else its number from 1.
    path: Path | None = None
    flavour: Flavour = field(default_factory=Flavour)
    notes: tuple[str, ...] = ()
    database: Path | None = field(default=None, kw_only=True)  # The file of SQLite. Its name says nothing of its type.
    mixed: tuple[str, ...] = field(default=(), kw_only=True)  # A database's columns with values of several types.
    unit: str = "row"  # What `positions` counts.
    codebook: Codebook = field(default_factory=Codebook)
    rows_below: int = 0  # Set aside as notes or a total.
    guessed_encoding: bool = False  # It is neither UTF-8, nor given, nor marked.
    files: pl.Series | None = None  # Of a folder: the name of each row's file.
    lacks_keys: bool = False  # Some row of JSON Lines does, and so the rows decide which columns there are.
    long_times: tuple[str, ...] = ()  # Shown as times of day, but read otherwise because some value is outside a day.
    padded: tuple[str, ...] = ()  # Columns of a sheet in which another cell's comma made 1.234 into 1.2340.
    is_sample: bool = False  # Some rows that stand for the input of a cluster.

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(each.resolve() for each in (self.path, self.database) if each)

    def words(self, name: str) -> pl.Series:
        """A column of names. Where people type, padding and the ways to encode an accent or a space make no other."""
        column = self.frame[name]
        path = self.path
        is_sheet = path and not is_folder(path) and not is_xes(path) and format_of(path).family == "Excel"
        is_typed = is_sheet or self.options.separator is not None
        return tidied(column) if is_typed and column.dtype == pl.String else column

    def take(self, rows: Integers) -> Self:
        files = None if self.files is None else self.files.gather(rows)
        return replace(self, frame=self.frame[rows], positions=self.positions[rows], files=files)

    def place(self, row: int) -> str:
        """The file and the line that a row came from."""
        return f"{self.name if self.files is None else self.files[row]}, {self.unit} {self.positions[row]}"

    def refuse(self, bad: pl.Series, column: str, cause: str, way_out: str) -> None:
        """Raise an error for the first of the rows marked bad, if there is one."""
        rows = bad.arg_true()
        if len(rows):
            others = f" (as in {len(rows) - 1:,} more)" if len(rows) > 1 else ""
            raise InputError(f"{self.place(rows[0])}, column {column!r}: {cause}{others}. {way_out}")

    def check_limits(self) -> None:
        limits.check_width(self.frame.width, self.name)
        total = 0
        for column in (each for each in self.frame if each.dtype in (pl.String, pl.Binary)):
            sizes = column.str.len_bytes() if column.dtype == pl.String else column.bin.size()
            self.refuse(sizes > limits.LONGEST_FIELD, column.name, f"the value {limits.TOO_LONG}", "Shorten it.")
            total += int(sizes.cast(pl.Int64).sum())
        limits.check_memory(total, self.name)  # A file may store a long text once, and use it in every row.

    def require_plain(self, name: str) -> None:
        dtype = self.frame.schema[name]
        if dtype.is_nested() or dtype.is_object() or dtype == pl.Binary:
            raise InputError(f"{self.name}, column {name!r}: it holds lists, bytes or objects. Make it text.")

    def find(self, name: str) -> str | None:
        """A column by its exact name, or else the only one that differs just in letter case or padding."""
        if name in self.frame.columns:
            return name
        alike = [column for column in self.frame.columns if _folded(column) == _folded(name)]
        return alike[0] if len(alike) == 1 else None

    def guess(self, headers: str, taken: Collection[str] = ()) -> str | None:
        """The first of some well-known headers that a free column has, ignoring letter case and punctuation."""
        free = {re.sub(r"[\W_]", "", name.lower()): name for name in self.frame.columns if name not in taken}
        return next((free[header] for header in headers.split() if header in free), None)

    def column(self, name: str, option: str) -> str:
        found = self.find(str(name))
        if found is None:
            hint = did_you_mean(name, self.frame.columns) or " Check its header."
            raise SettingsError(f"`{option}`: {self.name} has no column {name!r}.{hint}")
        return found

    def columns(self, names: Names | None, option: str) -> list[str]:
        """The named columns, in the file's order. A name may also be a list with commas."""
        found: set[str] = set()
        is_one = isinstance(names, str) or not isinstance(names, Iterable)
        for name in map(str, [] if names is None else [names] if is_one else names):
            parts = [name] if self.find(name) else name.split(",")
            found.update(self.column(part, option) for part in parts)
        return [column for column in self.frame.columns if column in found]


def tidied(text: pl.Series) -> pl.Series:
    # Only a cell with padding, or with a character outside ASCII, can change.
    distinct = text.filter(text.str.strip_chars().str.len_chars() < text.str.len_bytes()).unique()
    tidy = distinct.str.strip_chars().str.replace_all("[\u00a0\u202f]", " ").str.normalize("NFC")
    return text if tidy.equals(distinct) else text.replace(distinct, tidy)


def _folded(name: str) -> str:
    # The apostrophe is the one that keeps a written name from being run as a formula.
    return normalize("NFC", name.removeprefix("'")).replace("\u00a0", " ").strip().casefold()

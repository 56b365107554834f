"""The type of a file follows its extension."""

import os
from pathlib import Path
from typing import NamedTuple

from incrowd.errors import SettingsError

Location = str | os.PathLike[str]


class Format(NamedTuple):
    separator: str | None  # None for Parquet.
    gzipped: bool


_SEPARATORS = {".csv": ",", ".txt": ",", ".tsv": "\t", ".tab": "\t"}


def as_path(location: Location) -> Path:
    return Path(os.path.expanduser(location))  # noqa: PTH111 - Path.expanduser raises for a name such as ~draft.csv.


def is_xes(location: object) -> bool:
    return isinstance(location, str | os.PathLike) and os.fspath(location).lower().endswith((".xes", ".xes.gz"))


def format_of(path: Path) -> Format:
    name = path.name.lower()
    if name.endswith((".parquet", ".pq")):
        return Format(None, False)
    for extension, separator in _SEPARATORS.items():
        if name.removesuffix(".gz").endswith(extension):
            return Format(separator, name.endswith(".gz"))
    raise SettingsError(
        f"{path}: the extension names no known file type. Use .csv, .tsv, either of them with .gz, or .parquet. "
        "Event logs may also be .xes or .xes.gz."
    )

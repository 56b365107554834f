"""The one folder that the workbench reads and writes. Every name from the browser becomes a path here."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from incrowd.core.errors import SettingsError
from incrowd.core.urls import is_database
from incrowd.io.atomic import MANIFEST_SUFFIX
from incrowd.io.formats import format_of, is_xes

PROJECTS = "incrowd-projects"
SQLITE = (".db", ".sqlite", ".sqlite3")

_MOST_LISTED = 500


class Entry(NamedTuple):
    name: str  # From the workbench's folder.
    size: int | None  # None for a folder.


class Folder:
    def __init__(self, path: Path) -> None:
        self.root = path.resolve()

    def inside(self, name: str | Path) -> Path:
        """Links are followed first, so that none leads out."""
        if is_database(name):
            raise SettingsError("A database's address stands where only a file can. Name a file in the folder.")
        if "\0" in str(name) or not (path := Path(os.path.realpath(self.root / name))).is_relative_to(self.root):
            raise SettingsError(
                f"{str(name)!r} is outside the workbench's folder. Upload the file, or move it into {self.root}."
            )
        return path

    def input(self, name: str) -> Path:
        """Readers also open the parts in a folder, a manifest and SAS's catalogs."""
        path = self.inside(name)
        if os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for too long a name.
            others = list(path.iterdir())
        else:
            others = [path.with_name(each) for each in (path.name + MANIFEST_SUFFIX, "formats.sas7bcat")]
            others.append(path.with_suffix(".sas7bcat"))
        for other in others:
            self.inside(other)
        return path

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def entries(self, within: str = "") -> list[Entry]:
        """Its folders, and then its files."""
        found = []
        for path in sorted(self.inside(within).iterdir(), key=lambda each: each.name.casefold()):
            if path.name.startswith(".") or path.name == PROJECTS or not path.name.isprintable():
                continue
            if os.path.exists(path) and path.resolve().is_relative_to(self.root):  # noqa: PTH110 - It never raises.
                found.append(Entry(self.name_of(path), None if path.is_dir() else path.stat().st_size))
        return sorted(found, key=lambda each: each.size is not None)[:_MOST_LISTED]


def is_data(name: str) -> bool:
    try:
        return is_xes(name) or name.lower().endswith(SQLITE) or bool(format_of(Path(name)))
    except SettingsError:
        return False


def plain_name(name: str) -> str:
    """For a file of ours. Its end is kept, since that tells the type."""
    return re.sub(r"[^\w.-]+", "-", re.split(r"[/\\]", name)[-1])[-60:].lstrip(".-") or "data"


def unused(path: Path) -> Path:
    """No file is ever replaced, so the settings of an earlier trial stay true."""
    stem, dot, ending = path.name.partition(".")
    number = 1
    while os.path.lexists(path):
        number += 1
        path = path.with_name(f"{stem}-{number}{dot}{ending}")
    return path

"""Which columns of a table are quasi-identifiers, which pass through, and which are left out."""

from typing import NamedTuple

from incrowd.errors import InputError, SettingsError
from incrowd.files.source import Source
from incrowd.settings import Names


class Roles(NamedTuple):
    quasi: list[str]
    keep: list[str]
    left_out: list[str]


def assign_roles(source: Source, quasi: Names | None, keep: Names | None) -> Roles:
    kept = source.columns(keep, "--keep")
    others = [name for name in source.frame.columns if name not in kept]
    chosen = others if quasi is None else source.columns(quasi, "--quasi")
    for name in (*chosen, *kept):
        dtype = source.frame.schema[name]
        if dtype.is_nested() or dtype.is_object():
            raise InputError(f"{source.name}, column {name!r}: it holds lists or objects. Flatten it, or leave it out.")
        if name in chosen and name in kept:
            raise SettingsError(f"Column {name!r} is in both --quasi and --keep. Give it one role.")
    if not chosen:
        raise SettingsError("There is no quasi-identifier. Name with --quasi the columns that an outsider could know.")
    return Roles(chosen, kept, [name for name in others if name not in chosen])

"""Which columns of a table are quasi-identifiers, which pass through, and which are left out."""

from typing import NamedTuple

from incrowd.errors import SettingsError
from incrowd.files.source import ROW_LABELS, Source
from incrowd.settings import Names


class Roles(NamedTuple):
    quasi: list[str]
    keep: list[str]
    left_out: list[str]


def assign_roles(source: Source, quasi: Names | None, keep: Names | None, *, ignore_labels: bool = False) -> Roles:
    kept = source.columns(keep, "--keep")
    others = [name for name in source.frame.columns if name not in kept]
    usual = [name for name in others if not (ignore_labels and name == ROW_LABELS)]
    chosen = usual if quasi is None else source.columns(quasi, "--quasi")
    for name in (*chosen, *kept):
        source.require_plain(name)
        if name in chosen and name in kept:
            raise SettingsError(f"Column {name!r} is in both --quasi and --keep. Give it one role.")
    if not chosen:
        raise SettingsError("There is no quasi-identifier. Name with --quasi the columns that an outsider could know.")
    return Roles(chosen, kept, [name for name in others if name not in chosen])

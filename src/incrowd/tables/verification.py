"""`table verify`: does this file meet k-anonymity? It shares no code with any method."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Unpack

import polars as pl

from incrowd.errors import SettingsError
from incrowd.files.cells import exact_cells
from incrowd.files.reading import Data, read_for_verifying
from incrowd.files.source import ReadOptions
from incrowd.manifest import manifest_beside
from incrowd.results import Verification, counted
from incrowd.settings import Names, listed, whole_number
from incrowd.tables.roles import assign_roles


@dataclass(frozen=True, repr=False, kw_only=True)
class TableVerification(Verification):
    k: int
    quasi: tuple[str, ...]
    rows: int
    smallest_class: int
    rows_below_k: int


def verify(
    data: Data,
    *,
    k: int | None = None,
    quasi: Names | None = None,
    keep: Names | None = None,
    **reading: Unpack[ReadOptions],
) -> TableVerification:
    """Check that every row equals at least k - 1 others in its quasi-identifiers, exactly as they are written.

    Settings that are not given come from the file's manifest. With no manifest, every column that is not
    in `keep` is a quasi-identifier.
    """
    manifest = manifest_beside(data, "table")
    source, problems = read_for_verifying(data, reading, manifest.sha256 if manifest else None)
    if k is None and manifest is None:
        raise SettingsError(f"There is no manifest for {source.name}. Give -k, and --quasi if not all columns count.")
    if manifest is not None:
        k = manifest.setting("k", int) if k is None else k
        if quasi is None and keep is None:
            # Any column that the manifest does not set apart must be covered, also one that was added later.
            covered = {source.find(name) for name in manifest.setting("quasi", list)}
            keep = [name for name in manifest.setting("keep", list) if source.find(name) not in (None, *covered)]
    roles = assign_roles(source, quasi, keep)
    notes = list(source.notes)
    if outside := roles.keep + roles.left_out:
        notes.append(f"The file also holds {listed(outside)}, which the guarantee does not cover.")
    return check_classes(source.frame, whole_number("-k", k, 2), roles.quasi, problems, notes)


def check_classes(
    frame: pl.DataFrame, k: int, quasi: Sequence[str], problems: Sequence[str] = (), notes: Sequence[str] = ()
) -> TableVerification:
    cells = exact_cells(frame, quasi)
    sizes = cells.group_by(cells.columns).len()["len"].sort()
    exposed = int(sizes.filter(sizes < min(k, frame.height + 1)).sum())
    if exposed:
        problems = [*problems, f"{counted(exposed, 'row')} in classes smaller than {k}. The smallest has {sizes[0]}."]
    return TableVerification(
        holds=not problems,
        claim=f"{k}-anonymity: each of the {frame.height:,} rows equals at least {counted(k - 1, 'other')} "
        f"in {listed(quasi)}.",
        problems=tuple(problems),
        notes=tuple(notes),
        k=k,
        quasi=tuple(quasi),
        rows=frame.height,
        smallest_class=sizes[0],
        rows_below_k=exposed,
    )

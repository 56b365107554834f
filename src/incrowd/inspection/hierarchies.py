"""A table's built hierarchies as files in ARX's format, for editing. They hold the input's values."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from incrowd.core.column_rules import ColumnRules, rule_entries
from incrowd.core.errors import OutputError
from incrowd.inspection.template import Column
from incrowd.io.atomic import check_writable, replacing
from incrowd.io.kinds import Declared, typed
from incrowd.io.source import Source
from incrowd.io.writing import with_formulas_escaped
from incrowd.tables import columns as parsed
from incrowd.tables.hierarchies.choosing import hierarchies_of
from incrowd.tables.hierarchies.lines import joined_fields
from incrowd.tables.options import Generalising

_LONGEST_NAME = 60


def hierarchy_files(names: Sequence[str], folder: Path, source: Source) -> dict[str, Path]:
    """It makes the folder. A column's name comes from a file, and must not lead out of it."""
    files: dict[str, Path] = {}
    for name in names:
        stem, taken = re.sub(r"[^\w-]", "_", name)[:_LONGEST_NAME], {path.stem.casefold() for path in files.values()}
        stems = [stem, *(f"{stem}_{number}" for number in range(2, len(files) + 2))]
        files[name] = folder / f"{next(each for each in stems if each.casefold() not in taken)}.csv"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise OutputError(f"The folder {folder} cannot be made: {error.strerror}. Choose another name.") from None
    check_writable(list(files.values()), source.paths)
    for path in (path for path in files.values() if path.exists()):
        raise OutputError(f"{path} exists, and someone may have edited it. Choose another folder.")
    return files


def relative_to(folder: Path, files: Mapping[str, Path]) -> dict[str, str]:
    """As a settings file in that folder names them."""
    return {name: Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix() for name, path in files.items()}


def chosen_rules(given: ColumnRules | None, source: Source) -> dict[str, str]:
    """By the columns' exact names. An empty rule leaves the choice to the column's kind."""
    named = ((rule, "") if name is None else (name, rule) for name, rule in rule_entries(given))
    return {source.column(str(name), "hierarchy"): str(rule) for name, rule in named}


def write_hierarchies(
    source: Source, columns: Sequence[Column], files: Mapping[str, Path], rules: Mapping[str, str], dates: str | None
) -> None:
    if not files:
        return
    with replacing(list(files.values()), private=list(files.values())) as drafts:
        for column, draft in zip(columns, drafts, strict=True):
            cells = parsed.Column.of(typed(source, column.name, Declared(column.kind or ""), dates))
            rule = {column.name: rules[column.name]} if rules.get(column.name) else None
            hierarchy = hierarchies_of(source, [cells], Generalising(hierarchy=rule))[0][column.name]
            paths = hierarchy.paths[hierarchy.values.is_not_null().to_numpy()]
            table = pl.DataFrame({str(number): hierarchy.cells(level) for number, level in enumerate(paths.T)})
            lines = joined_fields(with_formulas_escaped(table)[0].get_columns()) if table.height else pl.Series(["*"])
            draft.write_bytes((lines + "\n").str.join()[0].encode())

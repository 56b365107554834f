"""The columns that `protect` works on, each parsed as its kind."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from incrowd.core.arrays import Floats
from incrowd.core.errors import InputError, SettingsError
from incrowd.core.wording import listed
from incrowd.io.bounds import bound_codes
from incrowd.io.codebook import Variable
from incrowd.io.codes import kind_of_numbers, refuse_unclear_ticks
from incrowd.io.kinds import Declared, infer_kind, typed
from incrowd.io.source import Source
from incrowd.privacy.encoding import encoded
from incrowd.tables.columns import Column
from incrowd.tables.options import ProtectOptions
from incrowd.tables.roles import Roles

LIKE_AN_ID = 0.9  # Different values for each row that has one.

_ROWS_TO_TELL = 20


class Parsed(NamedTuple):
    quasi: list[Column]
    passing: pl.DataFrame  # The strata, the sensitive columns and the kept ones.
    kinds: dict[str, str]


def parse_columns(source: Source, roles: Roles, declared: Mapping[str, Declared], options: ProtectOptions) -> Parsed:
    for name, (kind, _) in declared.items():
        takers = {"nominal": roles.sensitive + roles.strata, "numeric": roles.sensitive}.get(kind, [])
        if name not in (*roles.quasi, *takers):
            raise SettingsError(f"`{kind}` does not apply to {name!r}, which is no quasi-identifier. Leave it out.")
    quasi = [_parsed(source, name, declared.get(name), options.dates) for name in roles.quasi]
    kinds = {column.name: column.kind for column in quasi}
    passing = [source.frame[name] for name in roles.keep]
    passing += [typed(source, name, Declared("nominal")).cells for name in roles.strata]
    for name in roles.sensitive:
        kind = declared[name].kind if name in declared else infer_kind(source, name)
        kinds[name] = kind if kind in ("numeric", "ordinal") else "nominal"
        passing.append(
            _with_points(source, name) if options.limits_secrets and kind == "numeric" else source.frame[name]
        )
    if options.quasi is None:
        refuse_ids(
            [each.name for each in quasi if each.name not in declared and _is_like_an_id(each)], len(quasi[0].cells)
        )
    return Parsed(quasi, pl.DataFrame(passing), kinds)


def is_total_likely(rows: int, last: Floats) -> bool:
    """Whether a last row that adds up would be more than chance."""
    return rows > 3 and bool(np.count_nonzero(last) >= (1 if rows > 5 else 2))


def total_error(name: str) -> InputError:
    return InputError(
        f"{name}: the last row is the sum of the others, and would be grouped as a person. If it is a total, remove it "
        "or give `last_row`. If it is a person, move it to another place."
    )


def refuse_ids(names: list[str], rows: int) -> None:
    """For quasi-identifiers that nobody chose. No rare value is released, so these columns would come out empty."""
    if names and rows >= _ROWS_TO_TELL:
        raise SettingsError(
            f"Nearly every row has its own text in {listed(names)}, as with names or ids. Name the other columns with "
            "`quasi`, or give `pseudonym` or `nominal`."
        )


def _parsed(source: Source, name: str, declared: Declared | None, dates: str | None) -> Column:
    if declared:
        return Column.of(typed(source, name, declared, dates))
    source.require_plain(name)
    refuse_unclear_ticks(source, name)
    inferred = _evident(source, name) or Declared(infer_kind(source, name))
    try:
        return Column.of(typed(source, name, inferred, dates))
    except InputError as error:
        if inferred.kind != "date":
            raise
        raise InputError(f"{error} If the column holds no dates, give `numeric` or `nominal`.") from None


def _evident(source: Source, name: str) -> Declared | None:
    """Inference looks at every different spelling, which on a large table of plain numbers is much of the run."""
    column = source.frame[name]
    if column.dtype != pl.String or source.codebook[name] != Variable():
        return None
    is_plain = column.cast(pl.Float64, strict=False).null_count() == column.null_count()
    if not is_plain or column.filter(column.str.starts_with("0")).str.contains(r"^0\d+$").any():
        return None
    return Declared(kind_of_numbers(source, name))


def _with_points(source: Source, name: str) -> pl.Series:
    """Numbers with decimal commas are written with points, or a reader of the release could not order them."""
    column = source.frame[name]
    if column.dtype != pl.String or len(bound_codes(column)):
        return column
    numbers = typed(source, name, Declared("numeric")).cells
    plain = column.str.strip_chars().cast(pl.Float64, strict=False)
    is_ordered = encoded(source.codebook.with_gaps(column)).is_ordered
    return column if is_ordered and (plain == numbers).all() else numbers


def _is_like_an_id(column: Column) -> bool:
    return column.kind == "nominal" and column.cells.drop_nulls().n_unique() > LIKE_AN_ID * column.cells.count() > 1


def ends_in_a_total(quasi: list[Column]) -> bool:
    rows = len(quasi[0].values)
    # Scaled, so that the sum cannot overflow.
    small = (np.ldexp(np.nan_to_num(each.values), -rows.bit_length()) for each in quasi if each.kind == "numeric")
    last, rest = np.array([(values[-1], values[:-1].sum()) for values in small]).reshape(-1, 2).T
    # One other row that equals the last, among zeros, is no sum.
    is_summed = any(np.count_nonzero(np.nan_to_num(each.values)) > 2 for each in quasi if each.kind == "numeric")
    return bool(is_summed and is_total_likely(rows, last) and np.allclose(last, rest, rtol=1e-3, atol=0))

"""A release beside its original: which columns and rows belong together, and its values in the original's terms."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from incrowd.core.arrays import Floats, Integers
from incrowd.core.errors import InputError
from incrowd.core.value_types import Data
from incrowd.io.codebook import code_texts
from incrowd.io.identifiers import identifiers
from incrowd.io.kinds import Declared, categories, seconds_of, typed
from incrowd.io.mapping import WRONG_MAPPING, read_mapping
from incrowd.io.options import Reading
from incrowd.io.reading import read, read_release
from incrowd.io.source import Source
from incrowd.io.writing import unescaped
from incrowd.pipeline.manifest import Manifest, manifest_beside
from incrowd.privacy.equivalence_classes import class_numbers
from incrowd.tables.columns import AVERAGED, Column, codes_of
from incrowd.tables.fixed_rules.labelled import with_text_labels
from incrowd.tables.measures.distinct import distinct_cells

_RANGE = r"^\[(.+), ?(.+)[\[\])]$"
_SAME = 1e-6
_RESPELLED = 1.2
_ROWS_TO_TELL, _LEAST_SPREAD = 20, 0.5
_STRANGERS, _OWN = 0.25, 0.8  # Limits of likeness.


class Pairs(NamedTuple):
    """Row numbers from 0 that stand for the same person."""

    original: Integers
    released: Integers


class Published(NamedTuple):
    source: Source
    manifest: Manifest | None

    @classmethod
    def read(cls, data: Data, reading: Reading) -> Self:
        manifest = manifest_beside(data, "table")
        source = read_release(data, reading.only(Reading), is_ours=manifest is not None)
        return cls(with_text_labels(source, manifest), manifest)

    def named(self, *settings: str) -> list[str]:
        """The columns in these settings of the manifest."""
        if self.manifest is None:
            return []
        return [
            name for each in settings if each in self.manifest.settings for name in self.manifest.setting(each, list)
        ]

    def kinds(self) -> dict[str, Declared]:
        declared = dict.fromkeys(self.named("quasi"), Declared("numeric"))
        declared |= {name: Declared(kind) for kind in ("nominal", "date", "boolean") for name in self.named(kind)}
        if self.manifest and "ordinal" in self.manifest.settings:
            for name, order in self.manifest.setting("ordinal", dict).items():
                declared[name] = Declared("ordinal", tuple(map(str, order)) if isinstance(order, list) else ())
        return declared | dict.fromkeys(self.named("strata"), Declared("nominal"))

    def classes(self, names: Sequence[str]) -> Integers:
        return class_numbers(self.source.frame, [self.source.column(name, "quasi") for name in names])

    def values(self, column: Column, dates: str | None) -> Floats:
        """A range counts as its middle. A category that the original lacks is a new code, or a gap among ranks."""
        name = self.source.column(column.name, "quasi")
        self.source.require_plain(name)
        cells = self.source.frame[name]
        if column.kind in AVERAGED:
            cells = cells.replace("*", None) if cells.dtype == pl.String else cells  # Suppressed.
            ends = [cells]
            if cells.dtype == pl.String and cells.str.contains(_RANGE).any():
                ends = [cells.str.replace(_RANGE, end) for end in ("${1}", "${2}")]
            sources = (replace(self.source, frame=self.source.frame.with_columns(end)) for end in ends)
            middles: Floats = np.sum(
                [typed(each, name, Declared(column.kind), dates).values.to_numpy() / len(ends) for each in sources], 0
            )
            return middles
        if column.is_clock:
            return seconds_of(cells).to_numpy()
        places: Integers | slice = slice(None)
        if column.cells.dtype in (pl.Date, pl.Datetime):
            cells = typed(self.source, name, Declared("date"), dates).cells.cast(column.cells.dtype)
        elif column.cells.dtype == pl.Boolean and cells.dtype.is_numeric():  # As SPSS and Stata hold them.
            cells = cells.cast(pl.Boolean)
        elif column.cells.dtype == pl.Time and cells.dtype == pl.String:
            cells = cells.str.to_time("%H:%M:%S%.f", strict=False)
        else:
            written, places = distinct_cells(cells)
            cells = categories(written)
        firsts = column.among(column.cells.arg_unique().to_numpy().astype(np.int64))
        known = firsts.cells
        if known.dtype != cells.dtype or column.kind == "boolean":
            known, cells = (identifiers(_spelled(each)).str.to_lowercase() for each in (known, cells))
        if cells.dtype == pl.String:
            known, cells = unescaped(known), unescaped(cells)
        codes = pl.DataFrame({"cell": known, "value": firsts.values}).unique("cell", keep="first")
        found = cells.to_frame("cell").join(codes, on="cell", how="left", nulls_equal=True, maintain_order="left")
        return found["value"].fill_null(np.nan if column.scale else column.values.max() + 1).to_numpy()[places]


def released_values(rows: pl.DataFrame, columns: Sequence[Column]) -> dict[str, Floats]:
    """Of rows that no file holds yet."""
    release = Published(read(rows.select(each.name for each in columns), Reading()), None)
    return {each.name: release.values(each, None) for each in columns}


def _spelled(column: pl.Series) -> pl.Series:
    """Durations have no cast to text."""
    return code_texts(column) if column.dtype == pl.Duration else column


def mapped_pairs(mapping: Data, original: Source, release: Source) -> Pairs:
    link, sides = read_mapping(mapping), []
    for name, table in (("original", original), ("released", release)):
        rows = link.frame[link.column(name, "mapping")].cast(pl.Int64, strict=False)
        is_row = rows.is_between(1, table.frame.height).fill_null(False)
        link.refuse(~is_row, name, f"the entry is no row number of {table.name}", WRONG_MAPPING)
        sides.append(rows.to_numpy() - 1)
    return Pairs(*sides)


def changed_columns(original: Source, release: Source) -> list[str]:
    """The shared columns whose values differ, or else all shared ones."""
    shared = {name: found for name in original.frame.columns if (found := release.find(name))}
    for name, found in shared.items():
        original.require_plain(name)
        release.require_plain(found)

    def values(column: pl.Series) -> pl.Series:
        return unescaped(_spelled(column).cast(pl.String)).sort()

    changed = [name for name in shared if not values(original.frame[name]).equals(values(release.frame[shared[name]]))]
    return changed or list(shared)


def pairs_by_position(
    original: Source,
    release: Published,
    columns: Sequence[Column],
    after: Mapping[str, Floats],
    option: str = "mapping",
) -> Pairs | None:
    """None if the rows are known to be in another order."""
    if release.manifest is not None:
        return None
    if original.frame.height != release.source.frame.height:
        raise unpairable(original, release, option)
    pairs = Pairs(np.arange(original.frame.height), np.arange(original.frame.height))
    if lacking := lacking_variances(columns, after, release):
        # Group means lose exactly the variance that they lack, but only when they are paired rightly.
        if any(
            abs(each.loss(after[each.name]) - lacking[each.name]) > _SAME for each in columns if each.name in lacking
        ):
            # Other values keep the mean too, such as quantiles.
            return pairs if (_likeness(pairs, columns, after) or 0) >= _OWN else None
    elif np.mean([each.loss(after[each.name]) for each in columns]) > 1:
        raise InputError(f"The rows cannot be paired. Check that the two files belong together, and give `{option}`.")
    return pairs


def lacking_variances(columns: Sequence[Column], after: Mapping[str, Floats], release: Published) -> dict[str, float]:
    """The loss of each column of numbers without gaps, if all of them seem to hold group means."""
    lacking = {}
    for column in columns:
        if column.scale and column.kind == "numeric" and not column.gaps.any():
            old, new = column.scale.scores(column.values), column.scale.scores(after[column.name])
            if len(old) != len(new) or abs(old.mean() - new.mean()) > _SAME:
                return {}
            lacking[column.name] = max(float(old.var() - new.var()), 0.0)
    return lacking if np.bincount(release.classes([each.name for each in columns])).min() > 1 else {}


def require_fit(
    original: Source,
    release: Published,
    pairs: Pairs,
    columns: Sequence[Column],
    after: Mapping[str, Floats],
    option: str,
) -> None:
    """A mapping holds only row numbers, so that of another original looks sound. But its pairs are strangers."""
    likeness = None if require_kept(original, release, pairs, option) else _likeness(pairs, columns, after)
    # By chance, a small release that lost much can look like strangers.
    if likeness is not None and likeness < _STRANGERS - 1 / len(pairs.original) ** 0.5:
        raise wrong_mapping(original, release, option)


def require_kept(original: Source, release: Published, pairs: Pairs, option: str) -> bool:
    """The unchanged columns must agree. True if that proves the pairs."""
    strangers, is_proven = pairs._replace(released=np.random.default_rng(0).permutation(pairs.released)), False
    for name in release.named("keep", "sensitive", "linked"):
        if (own := original.find(name)) and (found := release.source.find(name)):
            cells = original.frame[own], release.source.frame[found]
            if not _correspond(*cells, pairs):
                raise wrong_mapping(original, release, option)
            is_proven |= not _correspond(*cells, strangers)
    return is_proven


def wrong_mapping(original: Source, release: Published, option: str) -> InputError:
    return InputError(
        f"`{option}` does not pair the rows of {original.name} with their own in {release.source.name}. "
        f"{WRONG_MAPPING} The original must be the file that it was made from, in the same order."
    )


def unpairable(original: Source, release: Published, option: str) -> InputError:
    return InputError(
        f"{original.name} and {release.source.name} differ in their number of rows. Pair them with `{option}`."
    )


def _correspond(original: pl.Series, released: pl.Series, pairs: Pairs) -> bool:
    """A format may respell cells, or merge a few spellings, and an id is replaced. But equal cells stay equal."""
    old, new = codes_of(original.gather(pairs.original)), codes_of(released.gather(pairs.released))
    return len(np.unique(old * (new.max() + 1) + new)) <= _RESPELLED * max(len(np.unique(old)), len(np.unique(new)))


def _likeness(pairs: Pairs, columns: Sequence[Column], after: Mapping[str, Floats]) -> float | None:
    """About 1 for rows beside their own, and 0 for strangers. None if the release is too small or too flat to tell."""
    strangers, expected, found = np.random.default_rng(0).permutation(pairs.released), 0.0, 0.0
    for column in (each.among(pairs.original) for each in columns if each.varies):
        released = after[column.name]
        # If the release kept all its spread rightly, own rows would be this much nearer than those of strangers.
        spread = column._replace(values=released[pairs.released]).loss(released[strangers])
        weight = 1 / max(spread / 2, 1)  # One column that is spread far too wide must not decide.
        expected += weight * spread
        found += weight * max(column.loss(released[strangers]) - column.loss(released[pairs.released]), -spread)
    return found / expected if len(strangers) >= _ROWS_TO_TELL and expected > _LEAST_SPREAD else None

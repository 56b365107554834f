"""Sensitive columns, as the definitions of l-diversity and t-closeness see them."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl

from incrowd.files.codebook import Codebook
from incrowd.sensitive import Ranked, ranked


def ranked_secrets(
    frame: pl.DataFrame, codebook: Codebook, names: Sequence[str], nominal: Collection[str]
) -> dict[str, Ranked]:
    """Numbers that are only codes have no order, and a code that is declared missing is a gap."""
    secrets = {}
    for name in names:
        found = ranked(column := without_declared_missing(frame[name], codebook))
        secrets[name] = found if found.is_ordered and name not in nominal else _as_categories(column, found)
    return secrets


def _as_categories(column: pl.Series, found: Ranked) -> Ranked:
    """A mark such as `none` or `-` may be an answer. It adds no diversity, but its share must be t-close too."""
    ranks = found.ranks
    if column.dtype == pl.String:
        marks = column.fill_null("").str.strip_chars().str.to_lowercase().rank("dense").cast(pl.Int64).to_numpy()
        ranks = np.unique(np.where(found.is_missing, -marks, ranks), return_inverse=True)[1]
    return Ranked(ranks, found.is_missing, is_ordered=False)


def without_declared_missing(column: pl.Series, codebook: Codebook) -> pl.Series:
    is_missing = codebook[column.name].is_missing(column)
    return column.clone().scatter(is_missing.arg_true(), None) if is_missing.any() else column

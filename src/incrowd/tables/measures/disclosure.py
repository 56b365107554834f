"""Attribute disclosure: what a person's class says about a sensitive value, even if their row is never found."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from incrowd.core.arrays import Integers
from incrowd.core.results import Grid, percent
from incrowd.privacy.diversity import Excerpt, Ranked, class_distances, distinct_values


@dataclass(frozen=True, kw_only=True)
class Disclosure:
    disclosed_share: float  # Of rows in classes that show just one value.
    guess_rate: float  # How often the most frequent value of a row's class is its own.
    baseline: float  # The same for the most frequent value overall.
    l_diversity: int
    t_closeness: float


def measure_disclosure(
    classes: Integers, secret: Ranked, excerpt: Excerpt | None = None, people: Integers | None = None
) -> Disclosure:
    """Shares are of those who have a value. With `people`, each counts once in each of their classes."""
    counts = np.ones(len(classes), np.int64) if excerpt is None else excerpt.counts
    rows = pl.DataFrame({"class": classes, "rank": secret.ranks, "count": counts, "person": people})
    rows, size = rows.filter(~secret.is_missing), pl.sum("count") if people is None else pl.n_unique("person")
    most = rows.group_by("class", "rank").agg(most=size).group_by("class").agg(pl.max("most"))
    found = most.join(rows.group_by("class").agg(size=size), on="class")
    members, commonest = (
        max(int(found["size"].sum()), 1),
        rows.group_by("rank").agg(most=size).select(pl.max("most")).item(),
    )
    # Matching people to values is slow, and one class with no value, or with one holder, settles the least.
    fewest = 0 if found.height <= classes.max() else 1 if (found["size"] == 1).any() else None
    return Disclosure(
        disclosed_share=int(found.filter(pl.col("most") == pl.col("size"))["size"].sum()) / members,
        guess_rate=int(found["most"].sum()) / members,
        baseline=(commonest or 0) / max(rows.select(size).item(), 1),
        l_diversity=int(distinct_values(classes, secret, people).min()) if fewest is None else fewest,
        t_closeness=float(class_distances(classes, secret, excerpt, people).max()),
    )


def disclosure_grids(columns: Mapping[str, Disclosure]) -> list[Grid]:
    rows = [
        (
            name,
            *map(percent, (of.disclosed_share, of.guess_rate, of.baseline)),
            str(of.l_diversity),
            f"{of.t_closeness:.3g}",
        )
        for name, of in columns.items()
    ]
    header = ("Sensitive column", "Disclosed", "Guessed from the class", "Guessed blindly", "l", "t")
    return [Grid(header, rows)] if rows else []

"""`purchases risk`: how identifiable customers are if only their ids are replaced."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Unpack

import numpy as np
import polars as pl

from incrowd.files.reading import Data, read
from incrowd.files.source import ReadOptions
from incrowd.purchases.attacks import CHANNELS, attack_grid
from incrowd.purchases.cleaning import clean_rows, describe_removed
from incrowd.purchases.expectation import ExpectedDummies, expected_dummies, group_count
from incrowd.purchases.roles import assign_roles
from incrowd.purchases.unicity import singled_out
from incrowd.results import PRIVATE, Frozen, Grid, Result, Section, percent
from incrowd.sets.sparse import classes_of, holder_counts, numbered, sets_of
from incrowd.settings_file import takes_settings

_USUAL_K = (2, 4, 8)


@dataclass(frozen=True, repr=False)
class PurchaseRisk(Result):
    customers: int
    items: int
    pairs: int  # Distinct (customer, item) pairs.
    jaccard_reidentification: float
    unique_share: float
    attacks: Mapping[str, float]
    singled_out: Mapping[int, float]  # By the number of known items.
    singled_out_with_day: Mapping[int, float] | None
    expected_dummies: tuple[ExpectedDummies, ...]
    removed: Mapping[str, int]
    notes: tuple[str, ...]

    def _sections(self) -> list[Section]:
        overview = (
            f"{self.customers:,} customers bought {self.items:,} items, in {self.pairs:,} (customer, item) pairs. "
            f"{percent(self.unique_share)} have an item set that nobody else has. If only the ids are replaced:"
        )
        known = {"The item": self.singled_out, "The item and its day": self.singled_out_with_day}
        shares = [(name, *map(percent, chances.values())) for name, chances in known.items() if chances]
        costs = [
            (
                f"{each.groups:,}",
                f"{self.customers / each.groups:.1f}",
                f"{each.exact:,.0f}",
                "-" if each.approximate is None else f"{each.approximate:,.0f}",
            )
            for each in self.expected_dummies
        ]
        return [
            ("Risk", [overview, attack_grid({"Share": self.attacks})]),
            ("Singled out by known purchases", [Grid(("Known about each", *map(str, self.singled_out)), shares)]),
            ("Dummies that random groups would need", [Grid(("Groups", "Size", "Exact", "Approximate"), costs)]),
            ("Rows set aside", describe_removed(self.removed)),
            ("Notes", [*self.notes, PRIVATE]),
        ]


@takes_settings
def risk(
    data: Data,
    *,
    customer: str | None = None,
    item: str | None = None,
    quantity: str | None = None,
    price: str | None = None,
    time: str | None = None,
    invoice: str | None = None,
    dates: str | None = None,
    returns: str | None = None,
    k: int | None = None,
    groups: int | None = None,
    **reading: Unpack[ReadOptions],
) -> PurchaseRisk:
    """Measure how identifiable the customers are, and estimate the dummies for `k` or `groups`.

    Columns that are not named are guessed from well-known headers. An empty name says that there is none.
    """
    source = read(data, reading)
    named = dict(customer=customer, item=item, quantity=quantity, price=price, time=time, invoice=invoice)  # noqa: C408
    cleaned = clean_rows(source, assign_roles(source, named), dates, returns)
    rows, owners = cleaned.rows, numbered(cleaned.rows, "customer")
    sets = sets_of(owners, numbered(rows, "item"))
    count, class_sizes = sets.shape[0], np.bincount(classes_of(sets))
    # Each pseudonym matches its own customer perfectly, and ties only with equal ones: one hit for each class.
    attacks = dict.fromkeys(("jaccard", "assignment"), len(class_sizes) / count)
    for channel in (channel for channel in CHANNELS if channel in rows):
        attacks[channel] = float(classes_of(sets_of(owners, numbered(rows, channel))).max() + 1) / count
    attacks["row_count"] = len(np.unique(np.bincount(owners))) / count
    by_day = None
    if "time" in rows:
        days = rows.select("item", pl.col("time").dt.date())
        by_day = Frozen(singled_out(sets_of(owners, numbered(days, "item", "time"))))
    is_asked = k is not None or groups is not None
    wanted = [group_count(count, k, groups)] if is_asked else sorted({max(1, count // size) for size in _USUAL_K})[::-1]
    return PurchaseRisk(
        customers=count,
        items=sets.shape[1],
        pairs=sets.nnz,
        jaccard_reidentification=attacks["jaccard"],
        unique_share=float((class_sizes == 1).sum() / count),
        attacks=Frozen(attacks),
        singled_out=Frozen(singled_out(sets)),
        singled_out_with_day=by_day,
        expected_dummies=tuple(expected_dummies(holder_counts(sets), count, each) for each in wanted),
        removed=Frozen(cleaned.removed),
        notes=tuple(cleaned.notes),
    )

"""Linkage attacks by someone who holds the original. Each gives the share of pseudonyms that it names rightly.

Among t candidates that an attack cannot tell apart, the right one counts 1 / t. Row order never breaks a tie.

On a column of a release, the attacker takes the best of three ways: the sets of its values, the sets of its values
paired with their items, and those pairs matched one to one. For invoices the third is the number of baskets.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from incrowd.core import progress
from incrowd.core.arrays import Floats, Integers
from incrowd.core.results import Frozen, Grid, percent
from incrowd.purchases.periods import period_of, period_starts
from incrowd.sets.matching import best_matches
from incrowd.sets.sparse import Sets, classes_of, numbered, set_sizes, sets_of

ATTACKS = {
    "jaccard": "Item sets, by the Jaccard coefficient",
    "assignment": "Item sets, one to one",
    "time": "Dates",
    "quantity": "Quantities",
    "price": "Prices",
    "amount": "Row totals",
    "invoice": "Invoices",
    "row_count": "Number of rows",
}
CHANNELS = ("time", "quantity", "price", "amount", "invoice")

_GOOD_ENOUGH = 0.99
_CLASSES_LISTED = 8
_SECONDS_PER_PAIR = 5e-8  # Of customers, for all attacks together.
_CONTAINMENT = 1000.0  # Dummies only add, so having all of a customer's items outweighs any likeness.


@dataclass(frozen=True)
class Linkage:
    """Both sides have `customer` as a number from 0. `truth` gives each pseudonym's customer."""

    original: pl.DataFrame
    release: pl.DataFrame
    truth: Integers

    def sets(self, *columns: str) -> tuple[Sets, Sets]:
        """Each customer's distinct values in some columns, and each pseudonym's."""
        elements = numbered(pl.concat([self.original.select(columns), self.release.select(columns)]), *columns)
        sides = zip((self.original, self.release), np.split(elements, [self.original.height]), strict=True)
        owners = [(rows["customer"].to_numpy(), own) for rows, own in sides]
        before, after = (sets_of(who, own, (who.max() + 1, elements.max() + 1)) for who, own in owners)
        return before, after


def forewarn_of_attacks(customers: int, way_out: str) -> None:
    progress.forewarn("the attacks", customers**2 * _SECONDS_PER_PAIR, way_out)


def run_attacks(linkage: Linkage) -> Frozen[str, float]:
    before, after = linkage.sets("item")
    assignment = _Assignment.of(before, after, linkage.truth)
    rates = {"jaccard": jaccard_attack(before, after, linkage.truth), "assignment": assignment.rate()}
    for channel in (name for name in CHANNELS if name in linkage.original and name in linkage.release):
        view = _at_released_resolution(linkage) if channel == "time" else linkage
        alone, with_item = view.sets(channel), view.sets(channel, "item")
        # The attacker takes whichever way works best.
        ways = [jaccard_attack(*alone, view.truth), jaccard_attack(*with_item, view.truth)]
        if channel == "invoice":  # Fresh numbers still show how many baskets there were.
            ways.append(assignment.rate_by(*map(set_sizes, alone)))
        elif max(ways) < _GOOD_ENOUGH:
            ways.append(_Assignment.of(*with_item, view.truth).rate())
        rates[channel] = max(ways)
    # A dummy adds one item and one row, so the number of repeat purchases stays.
    sides = ((linkage.original, before), (linkage.release, after))
    rates["row_count"] = assignment.rate_by(
        *(np.bincount(rows["customer"].to_numpy()) - set_sizes(sets) for rows, sets in sides)
    )
    return Frozen(rates)


@dataclass(frozen=True)
class _Assignment:
    """The one-to-one attack: which class of equal released sets each pseudonym is in, and each customer is put in."""

    classes: Integers
    assigned: Integers
    truth: Integers

    @classmethod
    def of(cls, before: Sets, after: Sets, truth: Integers) -> Self:
        classes = classes_of(after)
        return cls(classes, _assign(before, after, classes), truth)

    def rate(self) -> float:
        return float(((self.assigned[self.truth] == self.classes) / np.bincount(self.classes)[self.classes]).mean())

    def rate_by(self, customer_counts: Integers, pseudonym_counts: Integers) -> float:
        """Within its class, each pseudonym is paired with a customer who has the same count, or else with any."""
        candidates = pl.DataFrame({"class": self.assigned, "count": customer_counts}).group_by("class", "count").len()
        pseudonyms = pl.DataFrame({"class": self.classes, "count": pseudonym_counts})
        alike = pseudonyms.join(candidates, on=("class", "count"), how="left", maintain_order="left")["len"]
        rivals = alike.fill_null(0).to_numpy()
        is_alike = customer_counts[self.truth] == pseudonym_counts
        credit = np.where(rivals > 0, is_alike / np.maximum(rivals, 1), 1 / np.bincount(self.classes)[self.classes])
        return float(((self.assigned[self.truth] == self.classes) * credit).mean())


def attack_grid(columns: dict[str, Mapping[str, float]]) -> Grid:
    names = next(iter(columns.values()))
    rows = [(ATTACKS[name], *(percent(rates.get(name)) for rates in columns.values())) for name in names]
    return Grid(("Customers named rightly from", *columns), rows)


def jaccard_attack(before: Sets, after: Sets, truth: Integers) -> float:
    """Each pseudonym is paired with the customer whose set is most like its own."""
    classes = classes_of(after)
    matches = best_matches(after[np.unique(classes, return_index=True)[1]], before, 1)
    own = before[truth]
    overlaps: Integers = np.asarray(own.multiply(after).sum(axis=1))
    is_best = overlaps / (set_sizes(own) + set_sizes(after) - overlaps) >= matches.scores[classes, 0]
    rivals = np.where(matches.ties > 0, matches.ties, before.shape[0])[classes]
    return float((is_best / rivals).mean())


def _assign(before: Sets, after: Sets, classes: Integers) -> Integers:
    """Each customer's class of equal released sets, or -1, such that no pseudonym is used twice."""
    count, sizes = before.shape[0], np.bincount(classes)
    shuffle = np.random.default_rng(0).permutation(count)
    matches = best_matches(
        before[shuffle], after[np.unique(classes, return_index=True)[1]], _CLASSES_LISTED, _CONTAINMENT
    )
    customers, ranks = np.nonzero(matches.candidates >= 0)
    wanted, gains = matches.candidates[customers, ranks], matches.scores[customers, ranks]
    assigned = _transport(count, sizes, customers, wanted, gains)
    return assigned[np.argsort(shuffle)]


def _transport(count: int, sizes: Integers, customers: Integers, wanted: Integers, gains: Floats) -> Integers:
    """The transport of customers to classes of limited size that gains most. Its optimum is in whole numbers."""
    from scipy.optimize import linprog  # Slow to load, and only this attack needs it.

    ends = np.concatenate([customers, count + wanted]), np.tile(np.arange(len(gains)), 2)
    limits = csr_array((np.ones(2 * len(gains)), ends), (count + len(sizes), len(gains)))
    assigned = np.full(count, -1)
    if len(gains):
        room = np.concatenate([np.ones(count), sizes])
        plan = linprog(-gains, limits, room, method="highs-ds").x  # type: ignore[call-overload]
        assigned[customers[plan > 0.5]] = wanted[plan > 0.5]
    return assigned


def _at_released_resolution(linkage: Linkage) -> Linkage:
    if (period := period_of(linkage.release["time"])) is None:
        return linkage
    original = linkage.original.with_columns(period_starts(linkage.original["time"], period))
    return Linkage(original, linkage.release, linkage.truth)

"""`purchases protect`: group the customers, and give every member of a group the same items."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path
from typing import ClassVar, Unpack

import numpy as np
import polars as pl

from incrowd import progress
from incrowd.arrays import Integers
from incrowd.errors import SettingsError
from incrowd.files.dates import RESOLUTIONS
from incrowd.files.reading import Data, read
from incrowd.files.source import ReadOptions
from incrowd.purchases.attacks import Linkage, attack_grid, run_attacks
from incrowd.purchases.cleaning import clean_rows, describe_removed
from incrowd.purchases.expectation import ExpectedDummies, expected_dummies, group_count
from incrowd.purchases.guarantees import guarantee_of
from incrowd.purchases.methods import METHODS, Job
from incrowd.purchases.numbering import as_numbers, as_released, released_flavour
from incrowd.purchases.roles import Roles, read_and_released
from incrowd.purchases.rows import identical_rows, rows_with_dummies, worth_keeping
from incrowd.purchases.verification import FORMS, check_file, check_histories
from incrowd.release import Release, require
from incrowd.results import Frozen, Grid, Section, Verification, counted, percent
from incrowd.sets.sparse import classes_of, group_counts, holder_counts, set_sizes, sets_of
from incrowd.settings import effort_for, one_of, whole_number
from incrowd.settings_file import takes_settings


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class PurchaseRelease(Release):
    """Protected purchases. A pair is a customer and an item, however often it was bought."""

    _shape: ClassVar[str] = "purchases"

    loss: float  # Dummies and lost pairs, as a share of all pairs that are real or released.
    dummies: int
    real_pairs: int
    real_pairs_kept: float
    expected_dummies: ExpectedDummies
    customers: int
    customers_left_out: int
    customers_alone: int
    smallest_class: int
    risk_before: float  # The share that an attacker who holds the original names rightly from item sets.
    risk_after: float  # The most that any attack achieves from what the guarantee covers.
    attacks: Mapping[str, float] | None  # Measured only where the guarantee does not bound them.
    removed: Mapping[str, int]
    _linkage: Callable[[], Linkage]

    def _verify(self, path: Path) -> Verification:
        return check_file(path, self.settings["k"] or 1, None, None, None, {})

    def _findings(self) -> list[Section]:
        risks: list[str | Grid] = [
            f"From item sets, an attacker who holds the original could name {percent(self.risk_before)} of the "
            f"customers. From what is now made equal, it is at most {percent(self.risk_after)}. The smallest class has "
            f"{counted(self.smallest_class, 'customer')}, whose chance of being named is "
            f"{percent(1 / self.smallest_class)}."
        ]
        if self.customers_alone:
            risks.append(f"WARNING: {counted(self.customers_alone, 'customer')} left alone, and so fully exposed.")
        if self.attacks:
            risks += ["The other columns still give customers away:", attack_grid({"Measured": self.attacks})]
        losses = [
            f"{self.dummies:,} dummies were added to {self.real_pairs:,} real (customer, item) pairs, by the method "
            f"{self.method}. Random groups would need {self.expected_dummies.exact:,.0f}.",
            f"{percent(self.real_pairs_kept)} of the real pairs are kept. {self.customers:,} customers are released, "
            f"and {self.customers_left_out:,} are not.",
        ]
        return [("Risk", risks), ("Loss", losses), ("Rows removed", describe_removed(self.removed))]


@takes_settings
def protect(
    data: Data,
    *,
    k: int | None = None,
    customer: str | None = None,
    item: str | None = None,
    quantity: str | None = None,
    price: str | None = None,
    time: str | None = None,
    invoice: str | None = None,
    method: str = "search",
    groups: int | None = None,
    rows: str = "identical",
    effort: str | None = None,
    seed: int = 0,
    dates: str | None = None,
    resolution: str | None = None,
    returns: str | None = None,
    categories: Data | None = None,
    min_buyers: int | None = None,
    drop_heaviest: int | None = None,
    deletion_price: float | None = None,
    **reading: Unpack[ReadOptions],
) -> PurchaseRelease:
    """Hide every customer in a group of at least k who have the same items.

    `rows="identical"` gives the members the same rows in every column. `rows="dummies"` keeps their real rows, and
    promises equal item sets only. If no column is named, all are guessed from their headers. Otherwise only the
    customer, the item and the named columns are released.
    """
    effort = _check_method(method, k, groups, effort)
    k, groups = _optional("-k", k, 2), _optional("--groups", groups, 1)
    min_buyers, drop_heaviest = _optional("--min-buyers", min_buyers, 1), _optional("--drop-heaviest", drop_heaviest, 0)
    form, generator = one_of("--rows", rows, FORMS), np.random.default_rng(whole_number("--seed", seed, 0))
    if deletion_price is not None and not (isinstance(deletion_price, Real) and 0 < deletion_price < math.inf):
        raise SettingsError(f"--deletion-price must be a number above 0, not {deletion_price!r}.")
    source = read(data, reading)
    named = dict(customer=customer, item=item, quantity=quantity, price=price, time=time, invoice=invoice)  # noqa: C408
    used, released = read_and_released(source, named)
    resolution = _resolution(resolution, released, form)

    cleaned = clean_rows(source, used, dates, returns)
    if categories is not None:
        cleaned.map_to_categories(categories)
    real_pairs, everyone = cleaned.rows.n_unique(["customer", "item"]), cleaned.rows["customer"].n_unique()
    cleaned.cut_down(min_buyers, drop_heaviest)
    original, ids, items = as_numbers(cleaned.rows, generator)
    sets = sets_of(original["customer"].to_numpy(), original["item"].to_numpy())
    expected = expected_dummies(holder_counts(sets), len(ids), group_count(len(ids), k, groups))
    progress.notice(f"Random groups would need {expected.exact:,.0f} dummies. Looking for better ones.")

    labels = METHODS[method].run(Job(sets, expected.groups, k or 1, effort or "normal", generator))
    kept = original.with_columns(group=labels[original["customer"].to_numpy()])
    if deletion_price is not None:
        kept = worth_keeping(kept, np.bincount(labels), deletion_price)
        cleaned.removed["deletions"] = original.height - kept.height
        if kept.is_empty():
            raise SettingsError("At this --deletion-price every purchase would be deleted. Raise it.")
    if resolution:
        kept = kept.with_columns(pl.col("time").dt.truncate(RESOLUTIONS[resolution]))
    members = pl.DataFrame({"customer": np.arange(len(ids)), "group": labels})
    result = (identical_rows if form == "identical" else rows_with_dummies)(kept, members, released.columns, generator)

    frame = as_released(result, items, source, released)
    check = check_histories(frame, k or 2, released.columns["customer"], released.columns["item"], form)
    if k:
        require(check)
    truth = result.unique("pseudonym", maintain_order=True)["customer"].to_numpy()
    linkage = partial(_linked, original.select(list(released.columns)), result, truth)
    unions = group_counts(sets_of(kept["customer"].to_numpy(), kept["item"].to_numpy(), sets.shape), labels)
    pairs_kept = int(unions.sum())
    dummies = int(set_sizes(unions)[labels].sum()) - pairs_kept
    settings = {"k": k, "groups": groups, "rows": form, **released.columns, "effort": effort, "returns": cleaned.policy}
    settings |= {"resolution": resolution, "categories": categories is not None, "min_buyers": min_buyers}
    settings |= {"drop_heaviest": drop_heaviest, "deletion_price": deletion_price and float(deletion_price)}
    return PurchaseRelease(
        method=method,
        settings=Frozen(settings),
        guarantee=guarantee_of(k, form, released.columns, deletes=bool(deletion_price or min_buyers)),
        left_out=tuple(name for name in source.frame.columns if name not in frame.columns),
        notes=tuple(cleaned.notes),
        loss=1 - pairs_kept / (real_pairs + dummies),
        dummies=dummies,
        real_pairs=real_pairs,
        real_pairs_kept=pairs_kept / real_pairs,
        expected_dummies=expected,
        customers=len(truth),
        customers_left_out=everyone - len(truth),
        customers_alone=check.customers_below_k,
        smallest_class=check.smallest_class,
        risk_before=float(classes_of(sets).max() + 1) / len(ids),
        risk_after=check.classes / len(truth),
        attacks=run_attacks(linkage()) if form == "dummies" else None,
        removed=Frozen(cleaned.removed),
        _linkage=linkage,
        _frame=frame,
        _mapping=pl.DataFrame({"original": ids.gather(truth), "released": np.arange(1, len(truth) + 1)}),
        _flavour=released_flavour(source, frame[released.columns["item"]], is_unchanged=categories is None),
        _inputs=cleaned.paths,
        _codebook=source.codebook.passing([released.columns["item"]] * (categories is None)),
    )


def _optional(flag: str, value: int | None, least: int) -> int | None:
    return None if value is None else whole_number(flag, value, least)


def _check_method(method: str, k: int | None, groups: int | None, effort: str | None) -> str | None:
    chosen = METHODS[one_of("--method", method, METHODS)]
    if chosen.takes_k and k is None:
        raise SettingsError("-k is missing. Say how many customers must look alike, for example -k 4.")
    if not chosen.takes_k and (k is not None or groups is None):
        raise SettingsError(f"--method {method} promises no k. Give --groups and no -k, or choose another method.")
    return effort_for(method, chosen.takes_effort, effort)


def _resolution(resolution: str | None, released: Roles, form: str) -> str | None:
    if resolution is None:
        return "day" if "time" in released.columns and form == "identical" else None
    if "time" not in released.columns:
        raise SettingsError("--resolution needs --time.")
    return one_of("--resolution", resolution, RESOLUTIONS)


def _linked(original: pl.DataFrame, result: pl.DataFrame, truth: Integers) -> Linkage:
    release = result.with_columns(customer=pl.col("pseudonym") - 1).select(original.columns).cast(original.schema)
    return Linkage(original, release, truth)

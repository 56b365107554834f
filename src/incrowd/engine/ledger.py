"""Budgets and shares. All changes happen in a `Turn`, so no other writer comes between a check and its charge.

Charges are exact decimals. Plain sums of epsilon and delta also hold for costs that are chosen along the way.
"""

from collections.abc import Collection
from fractions import Fraction
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, func, insert, select, update

from incrowd.core.errors import BudgetError, SettingsError
from incrowd.engine import catalogue, checks, spellings
from incrowd.engine.catalogue import Dataset
from incrowd.engine.people import in_cohort
from incrowd.engine.refusals import DeniedError
from incrowd.engine.storage.schema import cases, cohorts, shares
from incrowd.engine.storage.store import Store, Turn
from incrowd.privacy.dp.options import Amount, as_text

_IS_COHORT = cohorts.c.id == bindparam("whose")
_IS_SHARE = (shares.c.cohort == bindparam("whose")) & (shares.c.analyst == bindparam("who"))
_TOTAL, _SHARE = select(cohorts).where(_IS_COHORT), select(shares).where(_IS_SHARE)
_SET_TOTAL, _SET_SHARE = update(cohorts).where(_IS_COHORT), update(shares).where(_IS_SHARE)


class Cost(NamedTuple):
    epsilon: Fraction
    delta: Fraction

    def as_texts(self, suffix: str = "") -> dict[str, str]:
        return {f"epsilon{suffix}": as_text(self.epsilon), f"delta{suffix}": as_text(self.delta)}


class Account(NamedTuple):
    allowed: Cost
    spent: Cost

    @classmethod
    def of(cls, row: Any) -> "Account":
        return cls(
            Cost(Fraction(row.epsilon), Fraction(row.delta)),
            Cost(Fraction(row.epsilon_spent), Fraction(row.delta_spent)),
        )

    @property
    def left(self) -> Cost:
        return Cost(*(max(Fraction(0), most - used) for most, used in zip(self.allowed, self.spent, strict=True)))

    def as_texts(self) -> dict[str, str]:
        return self.allowed.as_texts() | self.spent.as_texts("_spent") | self.left.as_texts("_left")

    def paying(self, cost: Cost, whose: str) -> dict[str, str]:
        """The columns for what will then have been spent."""
        for name, asked, left in zip(Cost._fields, cost, self.left, strict=True):
            if asked > left:
                raise BudgetError(
                    f"The query costs {name} {as_text(asked)}, but {whose} has {as_text(left)} left. Nothing was "
                    "spent. Ask for less, or ask a steward to raise it."
                )
        return Cost(self.spent.epsilon + cost.epsilon, self.spent.delta + cost.delta).as_texts("_spent")


def cohort_of(connection: Connection, cohort: int) -> Any:
    return connection.execute(_TOTAL, {"whose": cohort}).one()


def share_of(connection: Connection, cohort: int, analyst: str) -> Any:
    return connection.execute(_SHARE, {"whose": cohort, "who": analyst}).first()


def admit(connection: Connection, name: str, analyst: str, purpose: str) -> tuple[Dataset, Account | None]:
    """The data set, and the analyst's share of it. The operator needs none."""
    if analyst == checks.OPERATOR:
        return catalogue.find(connection, name), None
    dataset = catalogue.latest(connection, name)
    share = share_of(connection, dataset.cohort, analyst) if dataset and dataset.is_live else None
    if dataset is None or share is None:
        raise DeniedError(f"{analyst} has no share of a data set {name!r}. Ask a steward for one.")
    if purpose not in share.purposes:
        raise DeniedError(f"The share of {analyst} is not for that purpose. Name one of {share.purposes}.")
    return dataset, Account.of(share)


def charge(turn: Turn, cohort: Any, analyst: str, share: Account | None, cost: Cost) -> None:
    """The cohort and the share must have been read in this turn."""
    turn.execute(_SET_TOTAL, {"whose": cohort.id} | Account.of(cohort).paying(cost, "the data set's budget"))
    if share is not None:
        turn.execute(_SET_SHARE, {"whose": cohort.id, "who": analyst} | share.paying(cost, f"{analyst}'s share"))


def is_too_large(turn: Turn, cohort: int, delta: Fraction) -> bool:
    """It looks at the data, so it is for stewards only."""
    counting = select(func.count(cases.c.person.distinct())).where(in_cohort(cases, cohort))
    return delta > 0 and bool(delta * turn.execute(counting).scalar_one() >= 1)


def check_delta(turn: Turn, cohort: int, delta: Fraction) -> None:
    if is_too_large(turn, cohort, delta):
        raise SettingsError(
            "`delta` is one over the number of people or more, so it would allow someone's case to be given out as it "
            "is. Give far less, such as 1e-8."
        )


def raise_total(store: Store, actor: str, name: str, epsilon: Amount | None, delta: Amount | None, reason: str) -> None:
    checks.words("reason", reason)
    with store.writing() as turn:
        dataset = catalogue.find(turn.connection, name, or_deleted=True)
        old = Account.of(cohort_of(turn.connection, dataset.cohort)).allowed
        new = Cost(
            old.epsilon if epsilon is None else checks.epsilon(epsilon),
            old.delta if delta is None else checks.delta(delta),
        )
        if new == old or new.epsilon < old.epsilon or new.delta < old.delta:
            raise SettingsError(
                f"The total is epsilon {as_text(old.epsilon)} and delta {as_text(old.delta)}. Give a higher one."
            )
        if new.delta > old.delta:
            check_delta(turn, dataset.cohort, new.delta)
        turn.execute(_SET_TOTAL, {"whose": dataset.cohort} | new.as_texts())
        details = {"dataset": dataset.name, "cohort": dataset.cohort, "reason": reason}
        turn.record("storage", "raise", actor, **details, **new.as_texts(), **old.as_texts("_before"))


def set_share(
    store: Store, actor: str, name: str, analyst: str, epsilon: Amount, delta: Amount | None, purposes: Collection[str]
) -> None:
    """What the analyst has spent stays spent. Shares may add up to more than the total, which still holds."""
    analyst, allowed = checks.holder(analyst), Cost(checks.epsilon(epsilon), checks.delta(delta))
    terms: dict[str, Any] = {"purposes": sorted(set(map(checks.purpose, purposes))), **allowed.as_texts()}
    with store.writing() as turn:
        dataset = catalogue.find(turn.connection, name)
        if share_of(turn.connection, dataset.cohort, analyst):
            turn.execute(_SET_SHARE, {"whose": dataset.cohort, "who": analyst} | terms)
        else:
            turn.execute(
                insert(shares).values(
                    cohort=dataset.cohort, analyst=analyst, epsilon_spent="0", delta_spent="0", **terms
                )
            )
        for typed in purposes:
            spellings.note(turn, typed, replace=True)
        turn.record("storage", "share", actor, dataset=dataset.name, cohort=dataset.cohort, analyst=analyst, **terms)

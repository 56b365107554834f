"""Who used what, when and why. A person's part is worked out when they ask, so no list of members is kept.

That part has every answered query whose purpose they allowed while they were in the data, and says whether a case of
theirs passed the filters.
"""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import polars as pl
from sqlalchemy import func, select

from incrowd.core.results import Grid, Result, Section
from incrowd.engine import catalogue, checks, ledger, people, removal
from incrowd.engine.queries import Query
from incrowd.engine.records import NO_TIME, Records
from incrowd.engine.removal import Receipt
from incrowd.engine.storage.schema import cases, departures, shares, uses
from incrowd.engine.storage.store import Store
from incrowd.privacy.dp.options import as_text

PAGE = 100

_USES = select(*(column for column in uses.c if column.name != "answer")).order_by(uses.c.sequence.desc())


@dataclass(frozen=True)
class Use:
    time: str
    analyst: str
    dataset: str
    kind: str
    purpose: str
    epsilon: str
    delta: str


@dataclass(frozen=True)
class PaidUse(Use):
    filters: tuple[str, ...]
    is_answered: bool
    settings: dict[str, Any]


@dataclass(frozen=True)
class OwnUse(Use):
    """It shows no filter, since that could describe someone else."""

    passes_filters: bool | None  # None where the case that may have passed has been removed.


@dataclass(frozen=True, repr=False)
class Recent(Result):
    uses: tuple[PaidUse, ...]
    total_uses: int

    def _sections(self) -> list[Section]:
        return [("Recent use", [_grid(self.uses)])]


@dataclass(frozen=True)
class Holding:
    dataset: str
    cases: int
    events: int
    attributes: tuple[str, ...]
    first_day: str | None  # In UTC. None with no times.
    last_day: str | None


@dataclass(frozen=True, repr=False)
class Notice(Result):
    unit: str  # Whether all this is about a person, or about one case.
    datasets: tuple[str, ...]  # All under the budget.
    holdings: tuple[Holding, ...]
    retention_days: int | None
    consents: dict[str, bool]  # Under *, what holds for any other purpose.
    epsilon_used: str
    epsilon_limit: str
    uses: tuple[OwnUse, ...]  # One page, newest first.
    total_uses: int
    used_by: tuple[str, ...]
    erasure: Receipt | None

    def _sections(self) -> list[Section]:
        if self.erasure:
            return self.erasure._sections()
        held = [(each.dataset, f"{each.cases:,}", f"{each.events:,}") for each in self.holdings]
        consents = [(purpose, "yes" if allows else "no") for purpose, allows in self.consents.items()]
        total = f"{self.total_uses:,} in all, at epsilon {self.epsilon_used} of at most {self.epsilon_limit}."
        return [
            (f"Stored of this {self.unit}", [Grid(("Data set", "Cases", "Events"), held)]),
            ("Consent", [Grid(("Purpose", "Allowed"), consents)]),
            ("Uses", [_grid(self.uses), total]),
        ]


def recent(store: Store, page: int = 1, size: int = PAGE) -> Recent:
    with store.reading() as connection:
        rows = connection.execute(_USES.limit(size).offset((page - 1) * size)).all()
        total = connection.execute(select(func.count()).select_from(uses)).scalar_one()
    asked = [(row, Query.read(row.query)) for row in rows]
    paid = (PaidUse(*_facts(row, query), query.filters, row.seen is not None, query.options) for row, query in asked)
    return Recent(tuple(paid), total)


def notice(store: Store, cohort: int, person: str, page: int | None = 1, size: int = PAGE) -> Notice:
    """With no page, every use."""
    with store.reading() as connection:
        terms, erasure = ledger.cohort_of(connection, cohort), removal.erasure_of(connection, cohort, person)
        stored = connection.execute(select(cases).where(cases.c.person == person).order_by(cases.c.number)).all()
        last_removals = select(departures.c.dataset, func.max(departures.c.sequence)).group_by(departures.c.dataset)
        left = {row[0]: row[1] for row in connection.execute(last_removals.where(departures.c.person == person))}
        decisions = people.history(connection, cohort, person)
        held = {
            each.id: Records.of(each, [(person, row.record) for row in stored if row.dataset == each.id])
            for each in catalogue.every(connection)
            if any(row.dataset == each.id for row in stored)
        }
        answered = _USES.where(uses.c.dataset.in_([*held, *left]), uses.c.seen.is_not(None))
        asked = [(row, Query.read(row.query)) for row in connection.execute(answered)]
        granted = connection.scalars(select(shares.c.purposes).where(shares.c.cohort == cohort)).all()
        names = catalogue.names_in(connection, cohort)

    def allows(purpose: str, revision: int) -> bool:
        words = people.last_words((each for each in decisions if each.sequence <= revision), purpose)
        return words.get(person, terms.consent == people.OPT_OUT)

    def passes(row: Any, query: Query) -> bool | None:
        if not query.filters or (row.dataset in held and held[row.dataset].matching(query).any()):
            return True
        return None if left.get(row.dataset, 0) > row.seen else False

    own = [
        (row, query)
        for row, query in asked
        if (row.dataset in held or left[row.dataset] > row.seen) and allows(query.purpose, row.seen)
    ]
    named = {each.purpose for each in (*decisions, *(query for _, query in asked))}.union(*granted)
    purposes = [] if erasure else [*sorted(named - {checks.EVERY_PURPOSE}), checks.EVERY_PURPOSE]
    shown = own if page is None else own[(page - 1) * size : page * size]
    return Notice(
        unit=catalogue.unit_of(terms),
        datasets=names,
        holdings=tuple(_holding(each, sum(row.dataset == key for row in stored)) for key, each in held.items()),
        retention_days=terms.retention_days,
        consents={purpose: allows(purpose, max([0, *(each.sequence for each in decisions)])) for purpose in purposes},
        epsilon_used=as_text(sum((query.epsilon for _, query in own), Fraction(0))),
        epsilon_limit=terms.epsilon,
        uses=tuple(OwnUse(*_facts(row, query), passes(row, query)) for row, query in shown),
        total_uses=len(own),
        used_by=tuple(sorted({row.analyst for row, _ in own})),
        erasure=erasure,
    )


def _holding(records: Records, stored: int) -> Holding:
    """A case with no declared activity is in no query, but its attributes are stored all the same."""
    times = records.everything.times
    days = pl.Series(times[times != NO_TIME]).cast(pl.Datetime("us")).dt.date().sort().cast(pl.String)
    first, last = (days[0], days[-1]) if len(days) else (None, None)
    return Holding(records.dataset.name, stored, len(times), tuple(records.dataset.attributes), first, last)


def _facts(row: Any, query: Query) -> tuple[str, str, str, str, str, str, str]:
    return row.time, row.analyst, query.dataset, query.kind, query.purpose, as_text(query.epsilon), as_text(query.delta)


def _grid(shown: tuple[Use, ...]) -> Grid:
    rows = [(use.time, use.analyst, use.dataset, use.kind, use.purpose, use.epsilon) for use in shown]
    return Grid(("When", "Who", "Data set", "Query", "Why", "Epsilon"), rows)

"""Re-identification risk, from the sizes of the equivalence classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from incrowd.core.arrays import Floats, Integers
from incrowd.core.errors import SettingsError
from incrowd.core.results import PRIVATE, WARNING, Frozen, Grid, Result, Section, counted, percent
from incrowd.core.wording import listed, repeated_person
from incrowd.io.frames import Flavour
from incrowd.io.kinds import infer_kind
from incrowd.io.source import Source
from incrowd.privacy.diversity import Ranked
from incrowd.privacy.equivalence_classes import class_numbers, row_for_row_classes
from incrowd.privacy.individual_risk import individual_risks
from incrowd.tables.measures.disclosure import Disclosure, disclosure_grids, measure_disclosure
from incrowd.tables.measures.population import RiskSpread
from incrowd.tables.measures.suda import UniqueSet
from incrowd.tables.measures.together import Knowledge, together_sections
from incrowd.tables.options import RiskOptions
from incrowd.tables.roles import Roles, assign_roles

if TYPE_CHECKING:
    from incrowd.tables.owners import Owners

_BANDS = (("1 (unique)", 1, 1), ("2", 2, 2), ("3 to 4", 3, 4), ("5 to 9", 5, 9), ("10 or more", 10, np.inf))


@dataclass(frozen=True, repr=False, kw_only=True)
class TableRisk(Result):
    """An equivalence class is the rows that are equal in all quasi-identifiers. Its size counts different people."""

    quasi: tuple[str, ...]
    rows: int
    suppressed_rows: int = 0  # Of another tool. They are not among the `rows`, unless there is no other.
    people: int | None = None  # Or linked units. None if each row is another person.
    classes: int
    smallest_class: int
    unique_share: float
    prosecutor_risk: float  # At worst, for an attacker who knows that the person is in the table.
    journalist_risk: float  # At worst, for one who does not.
    marketer_risk: float  # On average, for one who matches every row with the population.
    class_sizes: Mapping[int, int]  # How many classes there are of each size.
    individual_risk: RiskSpread | None = None
    household_risk: RiskSpread | None = None
    disclosure: Mapping[str, Disclosure] = field(default_factory=lambda: Frozen({}))
    set_size: int = 0  # The largest sets of columns that were tried.
    unique_sets: tuple[UniqueSet, ...] = ()
    fewest_columns: Mapping[int, int] = field(default_factory=lambda: Frozen({}))  # How many rows need that many.
    unique_household_share: float | None = None  # For someone who knows all of a household's rows.
    likely_person: str | None = None  # A column that looks like a person's id and repeats, but was not counted.
    together: tuple[Knowledge, ...] = ()  # Of kept columns, linked tables and dates. The last is for all of them.
    notes: tuple[str, ...] = ()
    _counts_units: bool = False
    _has_wildcards: bool = False  # Then each row has a class of its own, and `class_sizes` counts rows.
    _scores: pl.DataFrame | None = field(default=None, compare=False)
    _is_pandas: bool = field(default=False, compare=False)

    @property
    def scores(self) -> Any:
        """Each row's private scores, in the input's order: a pandas frame if the input was one, or a Polars frame.

        None from a cluster, and for the risks of a release.
        """
        return None if self._scores is None else Flavour(self._is_pandas).convert(self._scores)

    @property
    def warnings(self) -> tuple[str, ...]:
        """Why the figures may understate the risk."""
        return (*self._doubts, *(note.removeprefix(WARNING) for note in self.notes if note.startswith(WARNING)))

    @property
    def _doubts(self) -> tuple[str, ...]:
        return (repeated_person(self.likely_person),) if self.likely_person else ()

    @property
    def _who(self) -> str:
        return "Linked units" if self._counts_units else "People" if self.people else "Rows"

    @property
    def _members(self) -> dict[int, int]:
        """How many are in classes of each size."""
        return {size: count if self._has_wildcards else size * count for size, count in self.class_sizes.items()}

    def _figures(self) -> dict[str, str]:
        smallest = "Fewest rows that match one" if self._has_wildcards else "Smallest class of equal rows"
        return {
            f"{self._who} that are unique": percent(self.unique_share),
            smallest + (f", in {self._who.lower()}" if self.people else ""): f"{self.smallest_class:,}",
            "Prosecutor: at worst, for a known member": percent(self.prosecutor_risk),
            "Journalist: at worst, for anyone": percent(self.journalist_risk),
            "Marketer: on average": percent(self.marketer_risk),
        }

    def _sections(self) -> list[Section]:
        bands, members = [], sum(self._members.values())
        for label, least, most in _BANDS:
            rows = sum(count for size, count in self._members.items() if least <= size <= most)
            bands.append((label, f"{rows:,}", percent(rows / members)))
        knows = f"The chance of a right match, for someone who knows a person's {listed(self.quasi, 20)}:"
        spreads = [
            (label, percent(each.highest), percent(each.average), f"{each.expected:,.1f}")
            for label, each in (("Individual", self.individual_risk), ("Household", self.household_risk))
            if each
        ]
        grid = Grid(("", "Highest", "Average", "Rows expected to be re-identified"), spreads)
        figures = list(self._figures().items())
        if self.suppressed_rows:
            figures.append(("Suppressed rows", f"{self.suppressed_rows:,}"))
        if self.unique_household_share is not None:
            figures.append(("Households that are unique as a whole", percent(self.unique_household_share)))
        return [
            ("Several rows for one person?", self._doubts),
            ("Risk", [knows, Grid((self._who, f"{self.people or self.rows:,}"), figures)]),
            ("Risk in the population", [grid] if spreads else []),
            (
                "Rows that match" if self._has_wildcards else "Equivalence classes: rows that are equal",
                [Grid(("Size", self._who, "Share"), bands)],
            ),
            *together_sections(self.together),
            ("Smallest sets of columns that make rows unique (SUDA)", self._sets()),
            ("Attribute disclosure", disclosure_grids(self.disclosure)),
            ("Notes", [*self.notes, PRIVATE]),
        ]

    def _sets(self) -> list[str | Grid]:
        sets = [(listed(each.columns), f"{each.unique_rows:,}", f"{each.minimal_rows:,}") for each in self.unique_sets]
        parts: list[str | Grid] = [Grid(("Columns", "Unique rows", "By no part of the set"), sets)] if sets else []
        if self.set_size and (rest := self.class_sizes.get(1, 0) - sum(self.fewest_columns.values())):
            parts.append(f"Sets larger than {self.set_size} are needed for {counted(rest, 'row')}: raise --set-size.")
        return parts


def measure_risk(
    frame: pl.DataFrame,
    quasi: Sequence[str],
    weights: Floats | None = None,
    secrets: Mapping[str, Ranked] | None = None,
    owners: "Owners | None" = None,
    is_row_for_row: bool = False,
) -> TableRisk:
    """With `is_row_for_row`, the attacker knows all rows of a linked unit."""
    classes = class_numbers(frame, quasi)
    if owners is not None and is_row_for_row:
        classes = row_for_row_classes(classes, list(owners.links.values()))
    return risk_of_rows(quasi, classes, weights, secrets or {}, owners)


def risk_of_rows(
    quasi: Sequence[str],
    classes: Integers,
    weights: Floats | None,
    secrets: Mapping[str, Ranked],
    owners: "Owners | None",
) -> TableRisk:
    """`classes` has each row's, from 0."""
    if owners is not None:
        return _risk_of_people(quasi, classes, owners, weights, secrets)
    sizes, totals = sample_and_population(classes, weights)
    individual = None if weights is None else RiskSpread.of(individual_risks(sizes, totals)[classes])
    disclosure = {name: measure_disclosure(classes, secret) for name, secret in secrets.items()}
    return risk_of_classes(quasi, sizes, totals, individual, disclosure)


def _risk_of_people(
    quasi: Sequence[str], classes: Integers, owners: "Owners", weights: Floats | None, secrets: Mapping[str, Ranked]
) -> TableRisk:
    """A person is as exposed as in their smallest class."""
    members = first_rows(classes, owners)
    sizes, totals = sample_and_population(classes[members], None if weights is None else weights[members])
    people = int(owners.numbers.max()) + 1

    def worst(of_classes: Floats) -> Floats:
        found = np.zeros(people)
        np.maximum.at(found, owners.numbers, of_classes[classes])
        return found

    individual = None if weights is None else RiskSpread.of(worst(individual_risks(sizes, totals)))
    disclosure = {name: measure_disclosure(classes, each, people=owners.numbers) for name, each in secrets.items()}
    return replace(
        risk_of_classes(quasi, sizes, totals, individual, disclosure),
        rows=len(classes),
        people=people,
        _counts_units=bool(owners.links) and owners.people is None,
        unique_share=float((worst(1 / sizes) == 1).mean()),
        marketer_risk=float(worst(1 / totals).mean()),
    )


def largest_row_share(frame: pl.DataFrame, quasi: Sequence[str], owners: "Owners") -> float:
    """The most that one person has of a class's rows. k people need not have a k-th each."""
    classes = class_numbers(frame, quasi)
    rows = pl.DataFrame({"class": classes, "person": owners.numbers}).group_by("class", "person").len()
    return float((rows["len"].to_numpy() / np.bincount(classes)[rows["class"].to_numpy()]).max())


def first_rows(classes: Integers, owners: "Owners") -> Integers:
    """One for each person in each class. Rows with no id may be anyone's, so they count only among themselves."""
    has_known = (np.bincount(classes, owners.is_known) > 0)[classes]
    rows = np.flatnonzero(owners.is_known | ~has_known)
    members = classes * (len(classes) + 1) + np.where(owners.is_known, owners.numbers + 1, 0)
    return rows[np.unique(members[rows], return_index=True)[1]]


def risk_of_classes(
    quasi: Sequence[str],
    sizes: Integers,
    totals: Floats,
    individual: RiskSpread | None,
    disclosure: Mapping[str, Disclosure],
) -> TableRisk:
    """`sizes` and `totals` are each class's rows in the table and people in the population."""
    rows = int(sizes.sum())
    counts = dict(zip(*(each.tolist() for each in np.unique(sizes, return_counts=True)), strict=True))
    return TableRisk(
        quasi=tuple(quasi),
        rows=rows,
        classes=len(sizes),
        smallest_class=min(counts),
        unique_share=counts.get(1, 0) / rows,
        prosecutor_risk=1 / min(counts),
        journalist_risk=float(1 / totals.min()),
        marketer_risk=float((sizes / totals).sum() / rows),
        class_sizes=Frozen(counts),
        individual_risk=individual,
        disclosure=Frozen(disclosure),
    )


def risk_of_matches(strict: TableRisk, sizes: Integers, totals: Floats) -> TableRisk:
    """Where a gap matches any value. `sizes` and `totals` are each row's matches in the table and in the population."""
    counts = dict(zip(*(each.tolist() for each in np.unique(sizes, return_counts=True)), strict=True))
    return replace(
        strict,
        smallest_class=min(counts),
        unique_share=counts.get(1, 0) / len(sizes),
        prosecutor_risk=1 / min(counts),
        journalist_risk=float(1 / totals.min()),
        marketer_risk=float((1 / totals).mean()),
        class_sizes=Frozen(counts),
        individual_risk=strict.individual_risk and RiskSpread.of(individual_risks(sizes, totals)),
        _has_wildcards=True,
    )


def risk_roles(source: Source, options: RiskOptions) -> tuple[Roles, list[str]]:
    """Also gives the columns whose numbers are only codes."""
    roles, codes = assign_roles(source, options, ignore_labels=True), source.columns(options.nominal, "nominal")
    if unused := [name for name in codes if name not in (*roles.quasi, *roles.strata, *roles.sensitive)]:
        raise SettingsError(f"`nominal` does not apply to {listed(unused)}. Give it a role, or leave it out.")
    return roles, codes + [name for name in roles.sensitive if infer_kind(source, name) == "nominal"]


def notes_on_weights(mean: float | None) -> list[str]:
    if mean is None:
        return ["With no --weights, the table is taken to be the whole population."]
    if mean < 2:
        return ["The weights average under 2. If they were scaled to the sample, the risk is overstated."]
    return []


def sample_and_population(classes: Integers, weights: Floats | None) -> tuple[Integers, Floats]:
    """The size of each class in both. The population holds at least the sample."""
    sizes = np.bincount(classes)
    return sizes, np.maximum(np.bincount(classes, weights), sizes).astype(np.float64)

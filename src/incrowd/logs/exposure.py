"""`log risk`: how identifiable the cases of a log are."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Unpack

import numpy as np
import polars as pl

from incrowd.arrays import Flags, Floats
from incrowd.errors import SettingsError
from incrowd.files.formats import Location
from incrowd.files.reading import Data
from incrowd.logs.disclosure import KNOWLEDGE, Disclosure, disclosure
from incrowd.logs.events import LogOptions
from incrowd.logs.knowledge import (
    Knowledge,
    case_classes,
    is_alone,
    known_points,
    point_numbers,
    settle_knowledge,
    trace_uniqueness,
)
from incrowd.logs.listing import write_listing
from incrowd.logs.loading import load
from incrowd.logs.model import Log
from incrowd.logs.uniqueness import EXACT_UP_TO, PointIndex
from incrowd.results import PRIVATE, Frozen, Grid, Result, Section, counted, percent
from incrowd.settings import Names, listed, one_of, whole_number
from incrowd.settings_file import takes_settings

_OVERVIEW = (None, "month", "day", "hour", "second")
_BEAM, _LARGEST_COMBINATION, _SHOWN = 5, 3, 3


@dataclass(frozen=True)
class Combination:
    attributes: tuple[str, ...]
    uniqueness: float


@dataclass(frozen=True, repr=False, kw_only=True)
class LogRisk(Result):
    """The defaults are those of a log with no cases."""

    cases: int = 0
    events: int = 0
    variants: int = 0
    variant_uniqueness: float = 0.0
    case_attributes: tuple[str, ...] = ()
    case_classes: int = 0
    case_uniqueness: float = 0.0
    exposing_attributes: tuple[Combination, ...] = ()
    knowledge: Knowledge | None = None
    trace_uniqueness: float = 0.0
    trace_interval: tuple[float, float] | None = None  # None where the figure is exact.
    worst_cases: int = 0
    undecided_cases: int = 0
    overview: Mapping[str, tuple[float, ...]] = field(default_factory=dict)  # By resolution, for 1 to 3 points.
    disclosure: tuple[Disclosure, ...] = ()
    notes: tuple[str, ...]
    _log: Log | None = field(default=None, compare=False)

    def _sections(self) -> list[Section]:
        if self.knowledge is None:
            return [("Risk", ["The log has no cases."]), ("Notes", self.notes)]
        margin = (
            "" if self.trace_interval is None else f" (95% interval: {' to '.join(map(percent, self.trace_interval))})"
        )
        lines = [f"Knowing {self.knowledge} singles out {percent(self.trace_uniqueness)} of cases{margin}."]
        if self.knowledge.fields and not self.knowledge.positional:
            bound = "at most " if self.undecided_cases else ""
            lines.append(
                f"With each case's most telling events, it is {bound}{percent(self.worst_cases / self.cases)}."
            )
        lines.append(
            f"The log has {counted(self.cases, 'case')}, {counted(self.events, 'event')} and "
            f"{counted(self.variants, 'variant')}. {percent(self.variant_uniqueness)} of cases are alone in theirs."
        )
        overview = [(name, *map(percent, shares)) for name, shares in self.overview.items()]
        combinations = [(" + ".join(each.attributes), percent(each.uniqueness)) for each in self.exposing_attributes]
        attributes: list[str | Grid] = []
        if self.case_attributes:
            attributes.append(
                f"Knowing {listed(self.case_attributes, 6)} singles out {percent(self.case_uniqueness)} of cases."
            )
        if combinations:
            attributes.append(Grid(("Most exposing", "Cases singled out"), combinations))
        disclosures = [
            (
                f"{each.knowledge} of {each.length}",
                f"{each.patterns:,}",
                *map(percent, (each.case, each.trace, each.attribute)),
            )
            for each in self.disclosure
        ]
        return [
            ("Risk", lines),
            (
                "Cases singled out by known events",
                [Grid(("Activity and its", "1 event", "2", "3"), overview)] if overview else [],
            ),
            ("Case attributes", attributes),
            (
                "Disclosure, on average over the patterns of activities",
                [Grid(("Known", "Patterns", "Case", "Trace", "Attribute"), disclosures)] if disclosures else [],
            ),
            ("Notes", [*self.notes, PRIVATE]),
        ]


@takes_settings
def risk(
    data: Data,
    *,
    knows: Names | None = None,
    fields: Names | None = None,
    projection: str | None = None,
    points: int | float | str | None = None,
    resolution: str | None = None,
    positional: bool = False,
    knowledge: str | None = None,
    length: int | None = None,
    sensitive: str | None = None,
    exposed: Location | None = None,
    **reading: Unpack[LogOptions],
) -> LogRisk:
    """Measure how identifiable the cases are. With no settings, give an overview.

    The attacker `knows` some case attributes, and the `fields` of some `points` of a case: a number of its events,
    or a share such as 0.1 or "10%". `knowledge`, `length` and `sensitive` set the disclosure measures. `exposed`
    names a private file for the cases that can be singled out.
    """
    asks_disclosure = (knowledge, length, sensitive) != (None, None, None)
    is_overview = not (asks_disclosure or positional) and all(
        each is None for each in (knows, fields, projection, points, resolution)
    )
    kinds = KNOWLEDGE if knowledge is None else [one_of("--knowledge", knowledge, KNOWLEDGE)]
    length = whole_number("--length", 2 if length is None else length, 1)
    log = load(data, **reading)
    notes = list(log.notes)
    if not log.cases:
        notes += write_listing(log, exposed, {})
        return LogRisk(notes=tuple(notes))
    known = settle_knowledge(log, knows, fields, projection, points, resolution, positional)
    if projection == "C" and fields is None and log.case_like_attributes:
        notes.append(f"Projection C leaves out what never varies in a case: {listed(log.case_like_attributes, 6)}.")
    secrets = [log.case_values(name) for name in log.attribute_names(sensitive, "--sensitive")]
    if len(secrets) > 1:
        raise SettingsError("--sensitive takes one attribute.")
    disclosures = []
    for kind in kinds if asks_disclosure or is_overview else ():
        try:
            disclosures.append(disclosure(log, kind, length, secrets[0] if secrets else None))
        except SettingsError as error:
            if asks_disclosure:
                raise
            notes.append(str(error))
    attributes = known.knows or tuple(log.case_like_attributes if is_overview else ())
    classes, found = case_classes(log, attributes), trace_uniqueness(log, known)
    has_own_variant = is_alone(log.variants.of_case)
    columns: dict[str, Flags | Floats] = {
        "exposure": found.shares,
        "at_worst": found.is_exposed,
        "unique_attributes": is_alone(classes),
        "unique_variant": has_own_variant,
    }
    notes += write_listing(log, exposed, columns, found.is_exposed | is_alone(classes) | has_own_variant)
    return LogRisk(
        cases=log.cases,
        events=log.events.height,
        variants=len(log.variants.counts),
        variant_uniqueness=float(has_own_variant.mean()),
        case_attributes=attributes,
        case_classes=int(classes.max()) + 1,
        case_uniqueness=float(is_alone(classes).mean()),
        exposing_attributes=_most_exposing(log, attributes),
        knowledge=known,
        trace_uniqueness=float(found.shares.mean()),
        trace_interval=found.interval,
        worst_cases=int(found.is_exposed.sum()),
        undecided_cases=found.undecided,
        overview=Frozen(overview_of(log) if is_overview else {}),
        disclosure=tuple(disclosures),
        notes=tuple(notes),
        _log=log,
    )


def overview_of(log: Log) -> dict[str, tuple[float, ...]]:
    rows = {}
    for unit in _OVERVIEW if "time" in log.events else _OVERVIEW[:1]:
        points = point_numbers(log, Knowledge(("activity", "time") if unit else ("activity",), resolution=unit))
        index = PointIndex(log.owners, points, log.cases)
        sizes = range(1, EXACT_UP_TO + 1)
        rows[unit or "no time"] = tuple(
            float(index.uniqueness(known_points(log, size)).shares.mean()) for size in sizes
        )
    return rows


def _most_exposing(log: Log, names: tuple[str, ...]) -> tuple[Combination, ...]:
    """The worst single attributes, and the worst pairs and triples that extend the few worst before them."""
    if len(names) < 2:
        return ()
    codes = pl.DataFrame({f"code{number}": case_classes(log, (name,)) for number, name in enumerate(names)})

    def exposure(chosen: tuple[int, ...]) -> tuple[float, int]:
        sizes = codes.group_by(f"code{number}" for number in chosen).len()["len"].to_numpy()
        return float(np.count_nonzero(sizes == 1) / log.cases), len(sizes)

    found: list[Combination] = []
    beam: list[tuple[int, ...]] = [()]
    for _ in range(_LARGEST_COMBINATION):
        wider = {tuple(sorted({*old, new})) for old in beam for new in range(len(names)) if new not in old}
        scores = {chosen: exposure(chosen) for chosen in sorted(wider)}
        ranked = sorted(scores, key=scores.__getitem__, reverse=True)
        found += [Combination(tuple(names[n] for n in chosen), scores[chosen][0]) for chosen in ranked[:_SHOWN]]
        beam = [chosen for chosen in ranked if scores[chosen][0] < 1][:_BEAM]
    return tuple(found)

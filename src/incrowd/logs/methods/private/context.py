"""Times and attributes for generated traces, as PRIPEL intends them, but with nothing copied from a real case.

Privacy: every value is drawn from a noisy histogram over bins that are public or paid for. See `histograms`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import polars as pl

from incrowd.arrays import Floats, Integers
from incrowd.errors import SettingsError
from incrowd.files.formats import is_xes
from incrowd.logs import strict
from incrowd.logs.draft import elapsed, settle_times
from incrowd.logs.methods.private.alphabet import buy_names
from incrowd.logs.methods.private.bins import Bins, Categories, Ranges, settle_bins, settle_period
from incrowd.logs.methods.private.cases import Allowance, Cases, Generated, tidied
from incrowd.logs.methods.private.histograms import Things, drawn_bins
from incrowd.logs.model import Log
from incrowd.logs.traces import Traces

_GAP_EDGES = np.append(0, 3.0 ** np.arange(20))  # In seconds, up to 36 years.
_LONGEST_CASE = 50 * 365 * 86_400
# Parts of the budget.
_TRACES, _GAPS, _STARTS, _OF_EVENTS, _OF_CASES = 12, 4, 1, 2, 1


class Attribute(NamedTuple):
    name: str
    is_of_cases: bool
    bins: Bins | None  # None where its categories are to be bought.
    values: pl.Series

    @property
    def parts(self) -> int:
        return (_OF_CASES if self.is_of_cases else _OF_EVENTS) * (2 if self.bins is None else 1)


@dataclass(frozen=True)
class Context:
    times: str
    period: tuple[int, int] | None
    attributes: tuple[Attribute, ...]

    @property
    def parts(self) -> int:
        timing = {"none": 0, "relative": _GAPS, "absolute": _GAPS + _STARTS}[self.times]
        return timing + sum(each.parts for each in self.attributes)

    @property
    def share(self) -> Fraction:
        """The traces always keep at least half."""
        return min(Fraction(self.parts, self.parts + _TRACES), Fraction(1, 2))

    def drawn(
        self, log: Log, cases: Cases, made: Generated, allowance: Allowance, notes: list[str]
    ) -> tuple[Integers | None, dict[str, pl.Series], dict[str, pl.Series]]:
        """Each event's time in seconds, the attributes of cases, and those of events."""
        cases, seconds = cases.within(made.activities), None

        def portion(parts: int) -> Allowance:
            return replace(allowance, share=allowance.share * parts / self.parts)

        if self.times != "none":
            moments = log.events["time"].dt.epoch("us").gather(cases.event_places).cast(pl.Float64).to_numpy() / 1e6
            seconds = times_since_start(cases, moments, made, portion(_GAPS), notes)
            if self.period:
                seconds += _starts(cases, moments, made, self.period, portion(_STARTS), notes)[made.traces.owners]
        of_cases, of_events = dict[str, pl.Series](), dict[str, pl.Series]()
        for each in self.attributes:
            columns = of_cases if each.is_of_cases else of_events
            columns[each.name] = _values(cases, made.traces, each, portion(each.parts), notes)
        return seconds, of_cases, of_events


def settle_context(
    log: Log,
    has_delta: bool,
    times: str | None = None,
    period: str | None = None,
    case_attribute: str | Iterable[str] = (),
    event_attribute: str | Iterable[str] = (),
    resource: str | None = None,
) -> Context:
    if times is None and is_xes(log.origin.path) and "time" not in log.events:  # One case with a time would change it.
        raise SettingsError(f"{log.origin.name} has no times. Say so with --times none.")
    times = settle_times(log, times)
    if (times == "absolute") != (period is not None):
        raise SettingsError(
            "--times absolute and --period go together: when the log began and ended is private unless you state it, "
            "as in --period 2024-01-01..2024-12-31."
        )
    named = {"--case-attribute": case_attribute, "--event-attribute": event_attribute, "--resource": resource or ()}
    attributes = [
        _attribute(log, text, flag, has_delta)
        for flag, texts in named.items()
        for text in ([texts] if isinstance(texts, str) else texts)
    ]
    if len({each.name for each in attributes}) < len(attributes):
        raise SettingsError("An attribute is named twice. Give each one role.")
    return Context(times, None if period is None else settle_period(period), tuple(attributes))


def _attribute(log: Log, text: str, flag: str, has_delta: bool) -> Attribute:
    written, has_bins, bins = text.partition("=")
    is_of_cases = flag == "--case-attribute"
    name, values = (strict.case_attribute if is_of_cases else strict.event_attribute)(log, written, flag)
    if not (has_bins or has_delta):
        raise SettingsError(
            f"{flag}: the values of {name!r} are private too. State them, as in {name}=a|b|c or {name}=0..120, or give "
            "--delta, and part of the budget buys those that many cases share."
        )
    return Attribute(name, is_of_cases, settle_bins(bins, flag) if has_bins else None, values)


def times_since_start(
    cases: Cases, moments: Floats, made: Generated, allowance: Allowance, notes: list[str]
) -> Integers:
    def steps(traces: Traces) -> Things:
        edges = np.roll(traces.letters, 1) * len(made.activities) + traces.letters
        return Things(traces.owners, (edges, traces.letters))

    gaps, follows = np.diff(moments, prepend=np.nan), made.traces.steps > 0
    is_known = (cases.traces.steps > 0) & ~np.isnan(gaps)
    real, bins = steps(cases.traces).where(is_known), np.searchsorted(_GAP_EDGES[1:-1], gaps[is_known], "right")
    width, new = len(_GAP_EDGES) - 1, np.zeros(len(follows))
    drawn = drawn_bins(allowance, "times between events", real, bins, steps(made.traces).where(follows), width, True)
    if drawn is None:
        notes.append(_lost("The times between events", "they are all 0"))
    else:
        new[follows] = _GAP_EDGES[drawn] * 3 ** allowance.generator.random(len(drawn))
    since: Integers = np.minimum(elapsed(made.traces, new), _LONGEST_CASE)
    return since


def _starts(
    cases: Cases, moments: Floats, made: Generated, period: tuple[int, int], allowance: Allowance, notes: list[str]
) -> Integers:
    count, starts = len(made.traces), moments[cases.traces.bounds[:-1]]
    width = int(np.clip(count / (8 * allowance.budget.deviation(allowance.share)), 1, 366))
    edges, is_known = np.linspace(*period, width + 1), ~np.isnan(starts)
    real, bins = Things(np.flatnonzero(is_known), ()), np.searchsorted(edges[1:-1], starts[is_known], "right")
    drawn = drawn_bins(allowance, "start times", real, bins, Things(np.arange(count), ()), width, True)
    if drawn is None:
        notes.append(_lost("The start times", "they are spread evenly"))
        drawn = allowance.generator.integers(width, size=count)
    moment: Floats = edges[drawn] + allowance.generator.random(count) * (edges[1] - edges[0])
    return moment.astype(np.int64)


def _values(cases: Cases, traces: Traces, attribute: Attribute, allowance: Allowance, notes: list[str]) -> pl.Series:
    name, bins = attribute.name, attribute.bins
    if attribute.is_of_cases:
        values = attribute.values.gather(cases.case_places)
        real, made = (Things(np.arange(len(each)), ()) for each in (cases.traces, traces))
    else:
        values = attribute.values.gather(cases.event_places)
        real, made = (Things(each.owners, (each.letters,)) for each in (cases.traces, traces))
    values = tidied(values).replace("", None)
    if not (isinstance(bins, Categories) and "NA" in bins.names):
        values = values.replace("NA", None)  # As R writes it.
    if bins is None:
        allowance = allowance.without(allowance.share / 2)
        purpose = f"the categories of {name}"
        bins = Categories(
            buy_names(allowance.budget, purpose, allowance.share, allowance.delta_share, real.owners, values)
        )
    places, missing = bins.placed(values), len(bins) - 1
    if unplaced := int((places == missing).sum()) - values.null_count():
        notes.append(f"{unplaced:,} of the values of {name!r} fit no bin, and count as missing.")
    drawn = drawn_bins(allowance, name, real, places, made, len(bins), isinstance(bins, Ranges))
    if drawn is None:
        notes.append(_lost(f"The values of {name!r}", "they are all missing"))
    return bins.drawn(np.full(len(made.owners), missing) if drawn is None else drawn, allowance.generator)


def _lost(what: str, outcome: str) -> str:
    return f"{what} do not stand clear of the noise, so {outcome}. They need more cases or a larger epsilon."

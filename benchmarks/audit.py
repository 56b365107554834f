"""An empirical audit: a lower confidence bound on the epsilon of each mechanism, and of some with planted bugs.

An attacker must tell two neighbouring logs apart. It sees the output and, which is more than anyone else does, every
noisy answer behind it. It replays the run on both logs, and scores it by the likelihood ratio.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import polars as pl
from environments import Peers
from measure import table
from scipy.stats import beta
from tape import DivergedError, Query, Tape, hashable

from incrowd.engine import mechanisms, queries
from incrowd.engine.catalogue import Dataset
from incrowd.engine.groups import FOR_THE_VALUES
from incrowd.engine.records import Chosen
from incrowd.logs.methods._private import edges
from incrowd.logs.methods._private.cases import Cases, Generated
from incrowd.logs.methods._private.context import times_since_start
from incrowd.logs.methods._synthesis.measuring import measure
from incrowd.logs.methods.prefix_tree import prefix_tree
from incrowd.logs.methods.sacofa import sacofa
from incrowd.logs.methods.selection import selection
from incrowd.logs.options import ProtectOptions
from incrowd.logs.traces import Traces
from incrowd.privacy.dp import capping
from incrowd.privacy.dp.allowance import Allowance
from incrowd.privacy.dp.budget import Budget
from incrowd.privacy.dp.domains import name_weights, select_names
from incrowd.privacy.dp.histograms import Contributions, counted_bins
from incrowd.privacy.dp.training import Training

EPSILON, DELTA, WHOLE = Fraction(1), Fraction(1, 1000), Fraction(1)
RUNS, PLANTED_RUNS, DOUBT = 600, 100, 0.05
THRESHOLDS = np.array([-1e9, -3, -2, -1.5, -0.99, -0.5, -0.01, 0.01, 0.5, 0.99, 1.5, 2, 3, 1e9])
ALPHABET = pl.Series(["a", "b"])


class Subject(NamedTuple):
    run: Callable[[Cases, Allowance], Any]
    common: list[str]  # Traces, with a letter for each activity.
    extra: str  # One person's traces, with spaces between them.
    has_delta: bool = False
    is_gaussian: bool = False
    planted: Callable[[], AbstractContextManager[Any]] = nullcontext
    alphabet: pl.Series | None = ALPHABET


def _graph(cap: int | None) -> Callable[[Cases, Allowance], Any]:
    return lambda cases, own: edges.noisy_edges(cases.traces, len(cases.activities), own.budget, WHOLE, cap)[0].tolist()


def _words(mechanism: Callable[..., Any], **options: Any) -> Callable[[Cases, Allowance], Any]:
    return lambda cases, allowance: mechanism(cases, allowance, ProtectOptions(**options)).traces.words()


def _names(cases: Cases, allowance: Allowance) -> list[str]:
    names = cases.activities.gather(cases.traces.letters)
    weights = name_weights(cases.traces.owners, names, allowance.budget.norm)
    return select_names(allowance.budget, "names", WHOLE, WHOLE, weights).to_list()


def _measured(cases: Cases, allowance: Allowance) -> Any:
    found = measure(cases, allowance)
    return found.variants.words(), found.counts.tolist(), found.graph.edges.tolist()


def _context(cases: Cases, allowance: Allowance) -> Any:
    real, made = (
        Contributions(cases.traces.owners, (cases.traces.letters,)),
        Contributions(np.arange(60) // 2, (np.arange(60) % 2,)),
    )
    return str(
        counted_bins(allowance, "context", lambda layout: layout.counts(real, cases.traces.letters), made, 2, False)
    )


def _engine(kind: str, **options: Any) -> Callable[[Cases, Allowance], Any]:
    """Events are an hour apart, and a case's ward is its last activity."""
    query = queries.Query.of("log", kind, purpose="audit", epsilon=1, **options)

    def run(cases: Cases, allowance: Allowance) -> Any:
        traces, budget = cases.traces, allowance.budget
        dataset = Dataset(1, "log", 1, True, cases.activities.to_list(), ["ward"], True, budget.cases_each, "person")
        wards = cases.activities.gather(traces.letters[traces.bounds[1:] - 1])
        return mechanisms.spend(budget, dataset, query, Chosen(traces, traces.steps * 3600 * 10**6, wards)).rows()

    return run


def _waits(cases: Cases, allowance: Allowance) -> Any:
    made = Generated(Traces(np.zeros(60, np.int64), np.full(30, 2)), ALPHABET)
    return times_since_start(cases, 60.0 * cases.traces.steps, made, allowance, []).tolist()


@contextmanager
def _no_cap() -> Iterator[None]:
    with patch.object(capping, "owner_weights", lambda norms, cap: np.full(len(norms), capping.UNIT)):
        yield


def _whole_epsilon_each_time() -> AbstractContextManager[Any]:
    return patch.object(Budget, "_width", lambda budget, share, sensitivity: sensitivity / budget.epsilon)


_LONG, _USUAL = "a" * 500, ["ab"] * 30
_EDGE = Budget(EPSILON, DELTA).threshold(WHOLE, WHOLE)
SOUND = {
    "graph, cap given": Subject(_graph(3), _USUAL, _LONG),
    "graph, cap estimated": Subject(_graph(None), _USUAL, _LONG),
    "prefix-tree": Subject(_words(prefix_tree, depth=3), _USUAL, "ab"),
    "sacofa": Subject(_words(sacofa, depth=3), _USUAL * 3, "ab"),
    "selection, at the threshold": Subject(_words(selection), ["ab"] * (_EDGE - 1), "ab", True),
    "selection, a new variant": Subject(_words(selection), _USUAL, "ba", True),
    "names, at the threshold": Subject(_names, ["a"] * 11, "a", True, alphabet=None),
    "names, new ones": Subject(_names, _USUAL, "z", True, alphabet=None),
    "synthesis, with delta": Subject(_measured, _USUAL * 6, _LONG, True, True),
    "synthesis, without": Subject(_measured, _USUAL * 6, _LONG),
    "times and attributes": Subject(_context, _USUAL, _LONG),
    "waits": Subject(_waits, ["aa"] * 30, _LONG),
}
_A_TO_B = {"source": "a", "target": "b"}
_GROUP_EDGE = Budget(EPSILON, DELTA).threshold(FOR_THE_VALUES, WHOLE)
ENGINE = {
    "containing": Subject(_engine("containing"), _USUAL, "ab" * 250),
    "deadline": Subject(_engine("deadline", within="1h", **_A_TO_B), _USUAL, "ab" * 250),
    "wait": Subject(_engine("wait", **_A_TO_B), _USUAL, _LONG + "b"),
    "percentiles": Subject(_engine("percentiles"), _USUAL, _LONG),
    "listed groups, a person in two": Subject(_engine("cases", by="ward=a|b"), _USUAL, "a b"),
    "selected groups, at the threshold": Subject(
        _engine("cases", by="ward", delta="0.001"), ["a"] * (_GROUP_EDGE - 1), "a", True
    ),
    "selected groups, a new value": Subject(_engine("cases", by="ward", delta="0.001"), _USUAL, "a a", True),
}
PLANTED = {
    "no cap": Subject(_graph(3), _USUAL, _LONG, planted=_no_cap),
    "the whole epsilon at each level": Subject(
        _words(prefix_tree, depth=31), ["a" * 30] * 40, "a" * 30, planted=_whole_epsilon_each_time
    ),
    "an alphabet read from the data": Subject(_graph(3), _USUAL, "z", alphabet=None),
}


def lower_bound(subject: Subject, runs: int, doubt: float) -> float:
    """It exceeds the true epsilon with a chance of at most `doubt`."""
    logs = [_cases(traces, subject.alphabet) for traces in (subject.common, [*subject.common, *subject.extra.split()])]
    with subject.planted():
        scores = [[sign * _evidence(subject, *logs[::-sign]) for _ in range(runs)] for sign in (-1, 1)]
    return _bound(np.array(scores), float(DELTA * subject.has_delta), doubt)


def training_bound(runs: int, doubt: float) -> float:
    """For `gan`. The worst case for DP-SGD: a case whose gradient is huge, and points where no other does."""
    rate, steps = 0.5, 2
    deviation = Budget(EPSILON, DELTA).training("training", WHOLE, WHOLE, rate, steps).deviation
    gradients = np.array([[0.0, 1.0]] * 10 + [[1e6, 0.0]])

    def score(cases: int) -> float:
        training = Training(rate, steps, deviation)
        sums = np.array([training.step(np.arange(cases), gradients.__getitem__)[0] for _ in range(steps)])
        return float(np.logaddexp(math.log(1 - rate), math.log(rate) + (2 * sums - 1) / (2 * deviation**2)).sum())

    return _bound(np.array([[score(cases) for _ in range(runs)] for cases in (10, 11)]), float(DELTA), doubt)


def _cases(traces: list[str], alphabet: pl.Series | None) -> Cases:
    names, letters = np.unique(list("".join(traces)), return_inverse=True)
    cases = Cases.of(Traces(letters, np.array([len(trace) for trace in traces])), pl.Series(names))
    return cases if alphabet is None else cases.within(alphabet)


def _evidence(subject: Subject, real: Cases, other: Cases) -> float:
    """The log of how much likelier one run on the real log is there than on the other."""

    def run(cases: Cases, replaying: Tape | None) -> tuple[Tape, Any]:
        terms = {"gaussian": subject.is_gaussian, "cases_each": len(subject.extra.split())}
        tape = Tape(EPSILON, DELTA * subject.has_delta, replaying=replaying, **terms)
        allowance = Allowance(tape, WHOLE, WHOLE * subject.has_delta, generator=np.random.default_rng(0))
        return tape, subject.run(cases, allowance)

    tape, output = run(real, None)
    try:
        replayed, other_output = run(other, tape)
    except DivergedError:
        return math.inf
    if other_output != output:
        return math.inf
    pairs = zip(tape.queries, replayed.queries, strict=True)
    return sum(_surprise(there, subject.is_gaussian) - _surprise(here, subject.is_gaussian) for here, there in pairs)


def _surprise(query: Query, is_gaussian: bool) -> float:
    if isinstance(query.values, dict):
        noise = query.answer[1] - np.array([query.values.get(key, math.inf) for key in hashable(query.answer[0])])
    else:
        noise = query.answer - query.values
    noise = noise / query.deviation
    return float((noise**2 / 2 if is_gaussian else math.sqrt(2) * np.abs(noise)).sum())


def _bound(scores: np.ndarray, delta: float, doubt: float) -> float:
    """Clopper-Pearson, over every threshold and both ways. The first row of scores is without the extra case."""
    runs, doubt = scores.shape[1], doubt / (4 * len(THRESHOLDS))
    above = (scores[:, :, None] > THRESHOLDS).sum(axis=1)
    hits, false_alarms = np.append(above[1], runs - above[0]), np.append(above[0], runs - above[1])
    least = np.nan_to_num(beta.ppf(doubt, hits, runs - hits + 1), nan=0.0)
    most = np.nan_to_num(beta.isf(doubt, false_alarms + 1, runs - false_alarms), nan=1.0)
    return math.log(max(((least - delta) / most).max(), 1))


def bounds(folder: Path, peers: Peers) -> str:
    """Subjects whose names agree up to the comma share a row, and its doubt."""
    groups: dict[str, list[Subject]] = {}
    for name, subject in (SOUND | ENGINE).items():
        groups.setdefault("engine: " * (name in ENGINE) + name.partition(",")[0], []).append(subject)
    found = {
        title: max(lower_bound(each, RUNS, DOUBT / len(group)) for each in group) for title, group in groups.items()
    }
    found["gan"] = training_bound(RUNS, DOUBT)
    planted = min(lower_bound(subject, PLANTED_RUNS, DOUBT) for subject in PLANTED.values())
    rows = ((title, f"{bound:.2f}") for title, bound in found.items())
    return (
        f"{table((f'Mechanism, {RUNS:,} runs on each log', 'Epsilon is at least'), rows)}\n\n"
        f"Each of {len(PLANTED)} planted bugs shows at least {planted:.2f}, in {PLANTED_RUNS} runs."
    )

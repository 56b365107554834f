"""Rare activities, waits and deadlines in generated logs, and what the summary says of those that are lost."""

from collections import Counter
from datetime import datetime

import numpy as np
import polars as pl
import pytest
from cases import log_of, traces_of
from log_protection import permits, scored

from incrowd import logs
from incrowd.logs.methods._private.firsts import first_pairs
from incrowd.logs.traces import Traces

pytestmark = pytest.mark.usefixtures("seeded_noise")

HOUR, DAY = 3600, 86_400


def timed_log(cases):
    """Each case is a list of activities, each with the seconds before it."""
    rows = [(case, name, int(wait)) for case, events in enumerate(cases) for name, wait in events]
    frame = pl.DataFrame(rows, ["case", "activity", "wait"], orient="row")
    since = pl.duration(seconds=pl.col("wait").cum_sum().over("case"))
    return frame.select("case", "activity", timestamp=pl.lit(datetime(2024, 1, 1)) + since)


def waits_before(frame, activity):
    waits = frame.with_columns(wait=pl.col("timestamp").diff().over("case").dt.total_seconds())
    return waits.filter(activity=activity)["wait"].drop_nulls()


def spans(frame, first, second):
    moments = [pl.col("timestamp").filter(pl.col("activity") == name).min() for name in (first, second)]
    return frame.group_by("case").agg(span=moments[1] - moments[0])["span"].dt.total_seconds().drop_nulls()


@pytest.fixture(scope="module")
def ward():
    """Tests in any order. A tenth of the cases have `i` somewhere, and a fifth come back, `r`, after some 50 days."""
    generator, cases = np.random.default_rng(0), []
    for case in range(1000):
        middle = list(generator.permutation(list("cdefgh") + ["i"] * (case % 10 == 0)))
        events = [(name, generator.lognormal(7, 1)) for name in ["a", "b", *middle, "z"]]
        cases.append(events + [("r", 50 * DAY * generator.lognormal(0, 0.7))] * (case % 5 == 1))
    return timed_log(cases)


@pytest.mark.parametrize("delta", [1e-6, None])
def test_a_rare_activity_survives_and_a_rare_wait_is_its_own(ward, delta):
    releases = [logs.protect(ward, epsilon=1, delta=delta, activities=list("abcdefghirxz")) for _ in range(3)]
    made = [each.data for each in releases]
    assert 60 <= np.median([each.filter(activity="i")["case"].n_unique() for each in made]) <= 150
    is_right = [15 * DAY <= waits_before(each, "r").median() <= 150 * DAY for each in made]
    is_named = [any("borrowed" in note and "any -> r" in note for note in each.notes) for each in releases]
    assert is_right == [not named for named in is_named]
    assert all(is_right) or not delta  # Laplace noise is greater on long cases.
    assert all(waits_before(each, "b").median() < 2 * HOUR for each in made)
    assert np.median([each.filter(activity="x").height for each in made]) == 0


def test_deadlines_converge_where_waits_depend_on_each_other():
    """`c` always comes within three hours of `a`, since a case that is late at `b` catches up."""
    firsts = np.random.default_rng(0).uniform(60, 2.8 * HOUR, 600)
    frame = timed_log([[("a", 0), ("b", first), ("c", 2.9 * HOUR - first)] for first in firsts])
    made = logs.protect(frame, epsilon=1000, delta=1e-6, activities=list("abc")).data
    assert (spans(made, "a", "c") <= 3 * HOUR).mean() > 0.93  # Half, if each wait is drawn by itself.
    assert (spans(made, "a", "b") <= HOUR).mean() == pytest.approx((firsts <= HOUR).mean(), abs=0.01)


def test_what_goes_together_far_apart_does_so_without_noise():
    generator = np.random.default_rng(0)
    traces = [ends[0] + "".join(generator.permutation(list("cdefg"))) + ends[1] for ends in ["ay", "bz"] * 300]
    made = traces_of(logs.protect(log_of(traces), epsilon=10**4, activities=list("abcdefgyz"), times="none").data)
    ends = Counter(trace[0] + trace[-1] for trace in made.values())
    assert ends["ay"] + ends["bz"] > 0.9 * len(made)  # Half, by the edges alone.


def test_long_cases_over_many_activities_are_as_similar_as_their_frequent_variants():
    frame = permits()
    options = {"epsilon": 1, "delta": 1e-6, "activities": frame["activity"].unique()}
    (ours, similar), (simple, baseline) = (scored(frame, method=name, **options) for name in (None, "selection"))
    assert similar > baseline - 0.005
    assert ours.loss < simple.loss / 3


def test_the_summary_names_absent_activities_and_borrowed_waits():
    frame = log_of(["abc"] * 300 + ["abd"] * 200)
    frame = frame.with_columns(pl.when(pl.col("activity") != "d").then("timestamp"))
    notes = logs.protect(frame, epsilon=50, delta=1e-6, activities=[*"abcd", "never"]).notes
    assert [note for note in notes if "not in the release: never." in note]
    assert [note for note in notes if "borrowed" in note and ": any -> d" in note]
    whole = logs.protect(log_of(["abc"] * 300), epsilon=50, delta=1e-6, activities=list("ab"))
    assert not [note for note in whole.notes if "not in the release" in note]
    assert not [note for note in notes if "a -> b" in note or "b -> c" in note]


def test_pairs_are_those_of_first_occurrences_within_a_trace():
    traces = Traces(np.array([0, 1, 0, 3, 2, 1, 2, 0]), np.array([5, 1, 2]))
    pairs = first_pairs(traces, np.array([True, True, True, False]))
    assert list(zip(*pairs, strict=True)) == [(0, 1), (0, 4), (1, 4), (6, 7)]

"""What private releases keep of a log, and which settings they refuse."""

import json
from collections import Counter
from fractions import Fraction

import numpy as np
import polars as pl
import pytest
from cases import log_of, random_traces, traces_of
from commands import attempt_here, run_here

from incrowd import SettingsError, logs
from incrowd.logs.methods._private.edges import cleaned
from incrowd.privacy.dp.budget import Budget

pytestmark = pytest.mark.usefixtures("seeded_noise")

TRACES = ["abc"] * 50 + ["ab"] * 30 + ["acbb"] * 20
HUGE = {"epsilon": 10**5, "activities": list("abc")}


def variants(release):
    return Counter(traces_of(release.data).values())


@pytest.mark.parametrize(
    "options",
    [
        {"method": "prefix-tree", "depth": 5},
        {"method": "sacofa", "depth": 5},
        {"method": "selection", "delta": 1e-9},
        {"method": "synthesis", "delta": 1e-9},
    ],
)
def test_without_noise_the_variants_are_the_log(options):
    assert variants(logs.protect(log_of(TRACES), **HUGE, **options)) == Counter(TRACES)


def test_the_tree_drops_what_is_deeper_and_sacofa_what_breaks_public_rules():
    assert set(variants(logs.protect(log_of(TRACES), **HUGE, method="prefix-tree", depth=4))) == {"abc", "ab"}
    rules = logs.dfg(log_of(["abc", "acbb"])).data.filter(
        pl.col("source").ne_missing("c") | pl.col("target").is_not_null()
    )
    release = logs.protect(log_of(TRACES), **HUGE, method="sacofa", depth=5, rules=rules, times="none")
    assert set(variants(release)) == {"ab", "acbb"}
    assert [each["purpose"] for each in release.settings["spending"]] == ["prefix counts"]


def test_a_deep_tree_of_noise_stays_small():
    activities = [f"step {number}" for number in range(40)]
    release = logs.protect(log_of(["a"]), epsilon=1, activities=activities, method="prefix-tree", depth=200)
    assert release.after.variants < 200


def test_synthesis_learns_that_things_happen_once_in_any_order():
    generator = np.random.default_rng(0)
    traces = ["a" + "".join(generator.permutation(list("bcdefgh"))) + "z" for _ in range(1000)]
    made = variants(logs.protect(log_of(traces), epsilon=1000, activities=list("abcdefghz")))
    assert sum(count for trace, count in made.items() if sorted(trace) == list("abcdefghz")) > 950
    assert len(made.keys() & set(traces)) < 400  # A fifth of all orders are in the log.


def test_a_large_alphabet_is_cut_down_to_the_frequent_activities():
    activities = [*"abc", *(f"unused {number}" for number in range(300))]
    assert logs.protect(log_of(TRACES), epsilon=10**5, activities=activities).loss < 0.1


def test_the_network_learns():
    options = {"method": "gan", "delta": 1e-6, "depth": 6, "times": "none", "activities": list("abcd"), "epsilon": 50}
    untrained, trained = (logs.protect(log_of(TRACES * 5), steps=steps, **options).loss for steps in (0, 120))
    assert trained < untrained / 2


def test_context_follows_the_real_distributions():
    ages = [25] * 50 + [None] * 30 + [75] * 20
    frame = log_of(TRACES, age=ages).with_columns(nurse=pl.col("activity").str.to_uppercase())
    context = {"case_attribute": "age=0..100", "resource": "nurse=A|B", "period": "2023-12-01..2024-02-01"}
    made = logs.protect(frame, **HUGE, times="absolute", **context).data
    assert set(made.select("activity", "nurse").rows()) == {("a", "A"), ("b", "B"), ("c", None)}
    assert set(made["age"] // 10) == {2, 7, None}
    assert made.select(pl.col("age").n_unique().over("case").max()).item() == 1
    gaps = made.select(pl.col("timestamp").diff().over("case").dt.total_seconds()).to_series().drop_nulls()
    assert set(gaps) == {3600}
    assert set(made["timestamp"].dt.strftime("%F")) <= {"2023-12-31", "2024-01-01"}


def test_each_person_counts_with_a_few_cases():
    frame = log_of(TRACES, patient=["a regular"] * 50 + list(map(str, range(50))))
    release = logs.protect(frame, **HUGE, method="prefix-tree", depth=5, person="patient", max_cases=2)
    assert variants(release) == {"abc": 2, "ab": 30, "acbb": 20}
    assert "one whole person" in release.guarantee.statement


def test_the_graph_is_exact_without_noise_and_scales_long_cases_down():
    frame = log_of(random_traces(0, 50, "abc"))
    assert logs.dfg(frame, **HUGE, cap=8).data.equals(logs.dfg(frame).data)
    assert logs.dfg(log_of(["abc"] * 10), **HUGE, cap=2).data["count"].to_list() == [5] * 4


def test_a_cleaned_graph_has_no_faint_edge_and_its_flows_balance():
    noisy = np.array([[2.0, 110, -3], [1, -2, 96], [100, 3, 50]])
    counts = cleaned(noisy, 5, Budget(1, 0))
    assert counts == pytest.approx(np.array([[0, 102, 0], [0, 0, 102], [102, 0, 0]]), abs=0.01)


def test_the_plan_is_the_error_that_comes():
    plan, names = logs.plan(epsilon=0.5, cap=10), [f"step {number}" for number in range(3)]
    assert (
        logs.dfg(log_of(["a"]), epsilon=0.5, cap=10, activities=names).settings["mean_error"] == plan.mean_error == 20
    )
    noise = abs(Budget(1, 0).counts("", Fraction(1, 2), np.zeros(9000, int), 10))
    assert 0.93 < (noise <= plan.error_95).mean() < 0.97
    assert logs.plan(epsilon=logs.plan(error=25, cap=10).epsilon, cap=10).error_95 == 25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "`activities`, or give `delta`"),
        ({"delta": 0.01}, "one over the number of cases \\(about 100"),
        ({"delta": 0.5, "stated_cases": 1}, "at most 0.01"),
        ({"delta": 1e-6, "case_attribute": "age=0-100"}, "one category"),
        ({"delta": 1e-6, "person": "case", "max_cases": 1}, "already the case"),
        ({"delta": 1e-6, "stated_cases": 10**6}, "one over the number of cases"),
        ({"delta": 1e-6, "seed": 1}, "`seed` does not go with `epsilon`"),
        ({"delta": 1e-6, "k": 2}, "either `k`"),
        ({"delta": 1e-6, "method": "cluster"}, "`epsilon` does not apply"),
        ({"delta": 1e-6, "depth": 3}, "`depth` does not apply"),
        ({"delta": 1e-6, "times": "absolute"}, "`period`"),
        ({"delta": 1e-6, "times": "absolute", "period": "2024-02-01..2024-01-01"}, "two days in order"),
        ({"delta": 1e-6, "person": "age"}, "`max_cases`"),
        ({"delta": 1e-6, "case_attribute": "age=9..1"}, "no rising numbers"),
        ({"activities": ["a"], "method": "selection"}, "needs `delta`"),
        ({"activities": ["a"], "case_attribute": "age"}, "are private too"),
        ({"activities": [" "]}, "names no activity"),
    ],
)
def test_unsound_settings_are_refused(options, message):
    with pytest.raises(SettingsError, match=message):
        logs.protect(log_of(TRACES, age=[1] * 100), epsilon=1000, **options)


def test_the_command_writes_a_graph_with_its_manifest(tmp_path):
    source, out, names = tmp_path / "log.csv", tmp_path / "graph.csv", tmp_path / "names.txt"
    log_of(TRACES * 9).write_csv(source)
    names.write_bytes("a \r\nb\r\n\r\nc".encode("utf-16"))
    run_here("log", "dfg", source, "-o", out, "--epsilon", "0.9", "--activities", names)
    manifest = json.loads((tmp_path / "graph.csv.incrowd.json").read_text())
    assert (manifest["settings"]["epsilon"], manifest["settings"]["delta"]) == ("0.9", "0")
    assert ("a", "b") in pl.read_csv(out).select("source", "target").rows()
    out.write_text(out.read_text() + "a,z,1\n")
    assert attempt_here("log", "verify", out).returncode == 1

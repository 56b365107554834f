"""Every method that takes k, against oracles that look only at the released rows."""

import json
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from itertools import combinations, pairwise

import numpy as np
import polars as pl
import pytest
import rustxes
from cases import log_of, random_traces, traces_of
from commands import attempt_here, run
from rapidfuzz.distance import Levenshtein
from scipy.optimize import linear_sum_assignment
from scipy.stats import wasserstein_distance

from incrowd import InputError, SettingsError, examples, logs
from incrowd.logs.methods._anonymous import blocks
from incrowd.logs.options import METHODS

GROUP_METHODS = [name for name, method in METHODS.items() if method.model != "differential privacy"]
WHOLE_TRACES = [name for name in GROUP_METHODS if name != "tlkc"]


@pytest.fixture(scope="module")
def visits():
    generator, frame = np.random.default_rng(0), examples.visits(160)
    return frame.with_columns(
        nurse=generator.choice(list("abc"), frame.height),
        pulse=generator.integers(50, 120, frame.height),
        **{"case:illness": pl.col("case_id").rank("dense").mod(5).replace_strict(range(5), list("vwxyz"))},
    )


def whole_cases(frame, case="case_id"):
    return [tuple(part.drop(case).rows()) for part in frame.partition_by(case)]


def edits_of(traces, release):
    after, link = traces_of(release.data), dict(release.mapping.rows())
    return sum(Levenshtein.distance(trace, after.get(link.get(f"c{case}"), "")) for case, trace in enumerate(traces))


@pytest.mark.parametrize("method", GROUP_METHODS)
@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xes.gz"])
def test_a_release_verifies_in_every_file_type_and_holds_nothing_else(tmp_path, visits, method, name):
    release = logs.protect(visits, k=4, method=method)
    release.write(tmp_path / name)
    assert logs.verify(tmp_path / name)
    assert set(release.data.columns) <= {"case_id", "activity", "timestamp"}
    assert {"nurse", "pulse", "case:age"} <= set(release.left_out)
    assert release.data["case_id"].unique(maintain_order=True).to_list() == [
        str(n + 1) for n in range(release.after.cases)
    ]
    assert dict(logs.compare(visits, tmp_path / name).losses) == pytest.approx(dict(release.losses))
    assert "seed" not in json.loads((tmp_path / f"{name}.incrowd.json").read_text())["settings"]


@pytest.mark.parametrize("method", GROUP_METHODS)
def test_a_column_that_is_called_unchanged_holds_only_its_cases_own_values(visits, method):
    release = logs.protect(visits, k=4, method=method)
    assert list(release.treatments) == release.data.columns
    linked = release.data.join(release.mapping, left_on="case_id", right_on="released")
    real = set(visits.select(pl.col("case_id").cast(pl.String), "activity").rows())
    are_own = set(linked.select("original", "activity").rows()) <= real
    assert are_own == release.treatments["activity"].startswith("unchanged")


@pytest.mark.parametrize("method", WHOLE_TRACES)
@pytest.mark.parametrize(("seed", "k"), [(0, 2), (1, 3), (2, 5), (3, 11), (4, 21), (5, 40)])
def test_whole_traces_come_in_groups_and_are_real(method, seed, k):
    traces = random_traces(seed, cases=40, longest=5)
    release = logs.protect(log_of(traces), k=k, method=method, times="none")
    counts = Counter(traces_of(release.data).values())
    assert min(counts.values()) >= k
    holders = Counter(letter for trace in traces for letter in set(trace))
    assert set(counts) <= {"".join(each if holders[each] >= k else "(missing)" for each in trace) for trace in traces}
    assert counts.total() == 40
    assert min(holders.values()) < k or release.edits == edits_of(traces, release)


@pytest.mark.parametrize("method", WHOLE_TRACES)
def test_a_trace_may_not_end_alone_inside_a_common_prefix(method):
    release = logs.protect(log_of(["abc"] * 5 + ["ab"]), k=3, method=method, times="none")
    assert set(traces_of(release.data).values()) == {"abc"}


def fewest_edits(traces, k):
    costs = np.array([[Levenshtein.distance(one, other) for other in sorted(set(traces))] for one in traces])
    totals = []
    for size in range(1, len(traces) // k + 1):
        for centres in map(list, combinations(range(costs.shape[1]), size)):
            extra = costs[:, centres].repeat(k, axis=1) - costs[:, centres].min(axis=1, keepdims=True)
            totals.append(costs[:, centres].min(axis=1).sum() + extra[linear_sum_assignment(extra)].sum())
    return min(totals)


@pytest.mark.parametrize("seed", range(8))
def test_clustering_finds_the_optimum_of_a_small_log(seed):
    traces, k = random_traces(seed, cases=13), 3 + seed % 3
    assert logs.protect(log_of(traces), k=k, times="none").edits == fewest_edits(traces, k)


def walked(traces, k):
    """PRETSA as it is specified, with an end to each trace."""
    now = [trace + "$" for trace in traces]
    while small := sorted(p for p, n in Counter(t[:i] for t in now for i in range(1, len(t) + 1)).items() if n < k):
        left = sorted({trace for trace in now if not trace.startswith(small[0])})
        for case, trace in enumerate(now):
            if trace.startswith(small[0]):
                now[case] = min(left, key=lambda other, own=traces[case]: Levenshtein.distance(own, other[:-1]))
    return Counter(trace[:-1] for trace in now)


@pytest.mark.parametrize("seed", range(12))
def test_pretsa_walks_as_specified(seed):
    traces, k = random_traces(seed, cases=60, letters="aabc", longest=5), 2 + seed % 6
    release = logs.protect(log_of(traces), k=k, method="pretsa", times="none")
    assert Counter(traces_of(release.data).values()) == walked(traces, k)


@pytest.mark.parametrize("method", ["pretsa", "pretsa-best-first"])
@pytest.mark.parametrize("t", [0.01, 0.05, 0.15])
def test_pretsa_s_released_durations_are_t_close(visits, method, t):
    slow = pl.col("activity").eq("X-ray").cum_sum().over("case_id") * pl.int_range(pl.len()).over("case_id")
    frame = visits.with_columns(pl.col("timestamp").str.to_datetime("%Y-%m-%dT%H:%M") + pl.duration(hours=slow))
    by_prefix, by_activity = defaultdict(list), defaultdict(list)
    for events in whole_cases(logs.protect(frame, k=3, method=method, t_closeness=t).data):
        for step, ((_, before), (activity, after)) in enumerate(pairwise(events), 2):
            by_prefix[tuple(name for name, _ in events[:step])].append((after - before).total_seconds())
            by_activity[activity].append((after - before).total_seconds())
    for prefix, gaps in by_prefix.items():
        assert wasserstein_distance(gaps, by_activity[prefix[-1]]) <= t * np.ptp(by_activity[prefix[-1]]) + 1e-6


@pytest.mark.parametrize("times", ["relative", "absolute", "none"])
def test_times_and_attributes_are_shared_by_k_cases(tmp_path, visits, times):
    release = logs.protect(visits, k=4, times=times, quasi="age,nurse,pulse")
    assert min(Counter(whole_cases(release.data)).values()) >= 4
    assert set(release.data["nurse"]) <= {"a", "b", "c", None}
    ages = (frame.unique("case_id")["case:age"].mean() for frame in (visits, release.data))
    assert next(ages) == pytest.approx(next(ages))
    if times != "none":
        starts = release.data.group_by("case_id").agg(pl.col("timestamp").min())["timestamp"]
        assert set(starts.dt.year()) == {1970 if times == "relative" else 2024}
    release.write(tmp_path / "out.xes")
    assert rustxes.import_xes(str(tmp_path / "out.xes"))[0].height == release.after.events


def test_a_large_variant_keeps_its_spread_of_durations():
    hours = np.random.default_rng(0).lognormal(2, 1, 300)
    start = datetime(2024, 1, 1, tzinfo=UTC)
    rows = [
        (case, step, start + timedelta(hours=span * (step == "b"))) for case, span in enumerate(hours) for step in "ab"
    ]
    frame = pl.DataFrame(rows, ["case", "activity", "timestamp"], orient="row")
    after = logs.protect(frame, k=5).data.filter(activity="b")["timestamp"].dt.epoch("s") / 3600
    assert after.mean() == pytest.approx(hours.mean(), rel=1e-4)
    assert np.quantile(after, [0.1, 0.5, 0.9]) == pytest.approx(np.quantile(hours, [0.1, 0.5, 0.9]), rel=0.08)


@pytest.mark.parametrize("times", ["relative", "none"])
def test_sensitive_values_pass_through_in_diverse_and_close_groups(tmp_path, visits, times):
    release = logs.protect(visits, k=3, times=times, sensitive="illness", l_diversity=3, t_closeness=0.3)
    link, classes = dict(release.mapping.rows()), defaultdict(Counter)
    illnesses = dict(release.data.select("case_id", "case:illness").rows())
    assert all(illnesses[link[case]] == illness for case, illness in visits.select("case_id", "case:illness").rows())
    for events in whole_cases(release.data):
        classes[tuple(event[:-1] for event in events)][events[0][-1]] += 1
    for inside in classes.values():
        assert len(inside) >= 3
        assert sum(abs(inside[value] / inside.total() - 0.2) for value in "vwxyz") / 2 <= 0.3 + 1e-9
    release.write(tmp_path / "out.xes")
    assert not logs.verify(tmp_path / "out.xes", l_diversity=6)


@pytest.mark.parametrize("method", WHOLE_TRACES)
@pytest.mark.parametrize("k", [3, 70])
def test_many_variants_are_done_in_blocks(monkeypatch, method, k):
    traces, sizes, measure = random_traces(0, cases=300, longest=9), [], blocks.edit_distances
    monkeypatch.setattr(blocks, "LARGEST_BLOCK", 40)
    monkeypatch.setattr(blocks, "edit_distances", lambda a, b: sizes.append(len(b)) or measure(a, b))
    release = logs.protect(log_of(traces), k=k, method=method, times="none")
    assert min(Counter(traces_of(release.data).values()).values()) >= k
    assert max(sizes) <= 40


def test_the_bytes_do_not_depend_on_the_threads(tmp_path, visits):
    visits.write_csv(tmp_path / "in.csv")
    for threads in "12":
        limits = {"NUMBA_NUM_THREADS": threads, "POLARS_MAX_THREADS": threads}
        run(
            "log",
            "protect",
            tmp_path / "in.csv",
            "-o",
            tmp_path / f"{threads}.xes",
            "-k",
            3,
            "--quasi",
            "age,nurse",
            **limits,
        )
    assert (tmp_path / "1.xes").read_bytes() == (tmp_path / "2.xes").read_bytes()
    assert attempt_here("log", "verify", tmp_path / "1.xes").returncode == 0
    assert attempt_here("log", "verify", tmp_path / "1.xes", "-k", 100).returncode == 1


def test_xes_inherits_no_header_and_records_what_was_done(tmp_path):
    event = '<event><string key="concept:name" value="a"/><string key="doctor" value="Who"/></event>'
    traces = "".join(f'<trace><string key="concept:name" value="id{n}"/>{event}</trace>' for n in range(3))
    (tmp_path / "in.xes").write_text(f'<log><int key="meta_total" value="3"/>{traces}<trace/></log>')
    release = logs.protect(tmp_path / "in.xes", k=3)
    release.write(tmp_path / "out.xes")
    text = (tmp_path / "out.xes").read_text()
    assert not any(word in text for word in ("meta_", "Who", "id0"))
    assert all(word in text for word in ("privacy:anonymizations", "privacy:operation type", "k=3"))
    assert "Left out 1 case with no events." in release.notes


def test_a_date_and_a_time_of_day_stay_two_columns(tmp_path, visits):
    parts = pl.col("timestamp").str.split("T").list
    frame = visits.select("case_id", "activity", Date=parts.first(), Time=parts.last())
    for name in ("out.csv", "out.xes"):
        logs.protect(frame, k=3, method="pretsa").write(tmp_path / name)
    assert pl.read_csv(tmp_path / "out.csv").columns == frame.columns
    assert logs.compare(tmp_path / "out.csv", tmp_path / "out.xes").difference.duration_gap == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 161}, "nearest setting that can be met is `k=160`"),
        ({"k": 3, "sensitive": "illness", "l_diversity": 6}, "Lower `l_diversity` to 5"),
        ({"k": 3, "method": "tlkc", "sensitive": "illness", "confidence": 0.1}, "can be met is `confidence=0.2"),
        ({"k": 3, "l_diversity": 2}, "`sensitive` is missing"),
        ({"k": 3, "sensitive": "nurse", "l_diversity": 2}, "varies within cases"),
        ({"k": 3, "length": 2}, "`length` does not apply to `method='cluster'`"),
        ({"k": 3, "method": "pretsa", "times": "absolute"}, "does not protect when a case began"),
        ({"k": 3, "method": "tlkc", "times": "relative"}, "goes with `times='none'`"),
        ({"k": 3, "time": "", "times": "relative"}, "has no times"),
        ({}, "Give either `k`"),
    ],
)
def test_settings_that_cannot_be_met_are_refused(visits, options, message):
    with pytest.raises(SettingsError, match=message):
        logs.protect(visits, **options)


@pytest.mark.parametrize("options", [{"method": "pretsa"}, {"method": "tlkc", "knowledge": "relative"}, {}])
def test_a_case_of_ten_thousand_years_is_named_as_the_cause(options):
    rows = [(case, *event) for case in range(2) for event in (("a", "0001-01-01"), ("b", "9999-12-31"))]
    with pytest.raises(InputError, match="placeholder dates"):
        logs.protect(pl.DataFrame(rows, ["case", "activity", "time"], orient="row"), k=2, **options)


def test_distances_beyond_a_byte_are_kept():
    release = logs.protect(log_of(["a" * 600] * 2 + ["b"] * 2 + ["a" * 256]), k=2, method="pretsa", times="none")
    assert release.edits == 256


@pytest.mark.parametrize(("k", "reference", "pretsa"), [(4, 2547, 5613), (64, 5022, 9497)])
def test_sepsis_takes_about_half_of_pretsa_s_edits(public_data, k, reference, pretsa):
    sepsis = public_data / "logs" / "sepsis.xes.gz"
    assert logs.protect(sepsis, k=k, times="none").edits <= 1.02 * reference
    assert logs.protect(sepsis, k=k, times="none", method="pretsa").edits <= 1.05 * pretsa


def test_a_length_of_time_can_be_a_quasi_identifier():
    frame = log_of(["ab"] * 6, days=[1, 1, 1, 9, 9, 9]).with_columns(stay=pl.duration(days="days"))
    assert sorted(logs.protect(frame, k=3, quasi="stay").data["stay"].unique().dt.total_days()) == [1, 9]

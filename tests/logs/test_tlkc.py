from collections import Counter, defaultdict
from itertools import combinations

import numpy as np
import polars as pl
import pytest
from cases import log_of, random_traces, traces_of

from incrowd import logs

VIEWS = {"set": lambda trace: sorted(set(trace)), "multiset": sorted, "sequence": list, "relative": list}


def exposed_cases(frame, fields, knowledge, length, k, confidence):
    """By brute force: the cases that hold a rare pattern, and those that hold a telling one."""
    holders, secrets = defaultdict(set), dict(frame.select("case", "secret").rows())
    for (case,), events in frame.partition_by("case", as_dict=True).items():
        for size in range(1, length + 1):
            for pattern in combinations(VIEWS[knowledge](events.select(fields).rows()), size):
                holders[pattern].add(case)
    rare = [cases for cases in holders.values() if len(cases) < k]
    telling = [
        cases for cases in holders.values() if max(Counter(map(secrets.get, cases)).values()) / len(cases) > confidence
    ]
    return set().union(*rare), set().union(*telling)


def staffed_log(seed):
    generator = np.random.default_rng(seed)
    frame = log_of(random_traces(seed, cases=150, longest=6), secret=generator.choice(list("xyz"), 150).tolist())
    return frame.with_columns(resource=generator.choice(list("pq"), frame.height))


@pytest.mark.parametrize("knowledge", VIEWS)
@pytest.mark.parametrize("deletion", ["local", "global"])
@pytest.mark.parametrize(("items", "length"), [("activity", 3), ("resource", 2), ("both", 2)])
def test_no_pattern_is_left_rare_or_telling(tmp_path, knowledge, deletion, items, length):
    frame, timing = staffed_log(length), {"resolution": "hour"} if knowledge == "relative" else {}
    settings = {"knowledge": knowledge, "items": items, "length": length, "sensitive": "secret", "confidence": 0.7}
    release = logs.protect(frame, k=5, method="tlkc", deletion=deletion, **settings, **timing)
    fields = (["activity", "resource"] if items == "both" else [items]) + ["timestamp"] * len(timing)
    assert set(release.data.columns) == {"case", "secret", *fields}
    assert exposed_cases(release.data, fields, knowledge, length, 5, 0.7) == (set(), set())
    assert release.edits == frame.height - release.data.height
    release.write(tmp_path / "out.xes")


@pytest.mark.parametrize("knowledge", VIEWS)
@pytest.mark.parametrize("seed", range(3))
def test_verify_counts_the_cases_that_brute_force_finds(knowledge, seed):
    frame, timing = staffed_log(seed).drop("resource"), {"resolution": "hour"} if knowledge == "relative" else {}
    fields = ["activity"] + ["timestamp"] * len(timing)
    rare, telling = exposed_cases(frame, fields, knowledge, 3, 12, 0.55)
    settings = {"knowledge": knowledge, "length": 3, "sensitive": "secret", "confidence": 0.55}
    found = logs.verify(frame.select("case", "secret", *fields), k=12, method="tlkc", **settings, **timing)
    assert found.cases_below_k == len(rare) > 0
    assert any(problem.startswith(f"C: {len(telling)} case") for problem in found.problems) == bool(telling)


def test_it_only_deletes():
    traces = random_traces(0, cases=60)
    release = logs.protect(log_of(traces), k=6, method="tlkc", length=3)
    after = traces_of(release.data)
    assert release.edits
    for case, pseudonym in release.mapping.rows():
        steps = iter(traces[int(case[1:])])
        assert all(step in steps for step in after[pseudonym])


def test_one_rare_order_costs_one_event_and_not_an_activity():
    frame = log_of(["ab"] * 5 + ["aba"])
    assert [logs.protect(frame, k=3, method="tlkc", deletion=way).edits for way in ("local", "global")] == [1, 7]


def test_relative_times_stay_true_when_the_first_event_goes():
    release = logs.protect(log_of(["ab", "cb", "db"]), k=3, method="tlkc", knowledge="relative", resolution="hour")
    assert release.data.select("activity", pl.col("timestamp").dt.epoch("s")).rows() == [("b", 3600)] * 3


@pytest.mark.parametrize(("knowledge", "length", "events"), [("set", 2, 15_159), ("sequence", 2, 10_785)])
def test_global_deletion_keeps_what_the_authors_code_does_of_sepsis(public_data, knowledge, length, events):
    sepsis, settings = public_data / "logs" / "sepsis.xes.gz", {"knowledge": knowledge, "length": length}
    assert logs.protect(sepsis, k=10, method="tlkc", deletion="global", **settings).after.events == events
    assert logs.protect(sepsis, k=10, method="tlkc", **settings).after.events >= max(events, 14_500)


def test_local_deletion_keeps_nearly_all_of_sepsis_where_global_deletion_cannot(public_data):
    sepsis, settings = public_data / "logs" / "sepsis.xes.gz", {"k": 10, "method": "tlkc", "length": 3}
    local, whole = (logs.protect(sepsis, deletion=way, **settings).after.events for way in ("local", "global"))
    assert local >= 14_500 > 10_000 > whole >= 7474

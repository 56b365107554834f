"""Known faults are injected into a made-up ward, and must be counted and ranked."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from cases import log_of
from oracles import read_rows
from scipy.stats import mannwhitneyu

from incrowd import examples, logs


@pytest.fixture(scope="module")
def ward():
    return examples.visits(600).with_columns(pl.col("timestamp").str.to_datetime())


def injected(steps, times, fault, generator):
    place = generator.integers(len(steps) - 1)
    if fault == "insertion":
        steps.insert(place + 1, str(generator.choice(steps)))
        times.insert(place + 1, times[place] + (times[place + 1] - times[place]) / 2)
    elif fault == "deletion":  # Of a step that every case has. Losing any other leaves a normal case.
        place = steps.index(generator.choice(["Register", "Triage", "Treat", "Discharge"]))
        del steps[place], times[place]
    elif fault == "swap":
        steps[place : place + 2] = steps[place + 1], steps[place]
    else:
        times[place + 1 :] = [time + timedelta(days=5) for time in times[place + 1 :]]
    return steps, times


@pytest.mark.parametrize("fault", ["insertion", "deletion", "swap", "delay"])
def test_faulty_cases_rank_above_the_rest(tmp_path, ward, fault):
    generator, rows = np.random.default_rng(0), []
    cases = ward.group_by("case_id", maintain_order=True).agg("activity", "timestamp").rows()
    faulty = {case for case, _, _ in cases[::25]}
    for case, *trace in cases:
        rows += [
            (case, *event)
            for event in zip(*(injected(*trace, fault, generator) if case in faulty else trace), strict=True)
        ]
    result = logs.quality(pl.DataFrame(rows, ["case", "activity", "time"], orient="row"), scores=tmp_path / "s.csv")
    scores = {row["case"]: float(row["score"]) for row in read_rows(tmp_path / "s.csv")}
    bad, good = ([score for case, score in scores.items() if (case in faulty) == side] for side in (True, False))
    assert mannwhitneyu(bad, good).statistic / (len(bad) * len(good)) > 0.97  # The area under the ROC curve.
    assert result.overlaps[0].among_outliers >= result.overlaps[0].among_others


def test_a_clean_log_has_no_noise(ward):
    assert set(logs.quality(ward).noise.values()) == {0}


@pytest.mark.parametrize(
    ("name", "row"),
    [
        ("missing_case", {"case_id": None}),
        ("missing_activity", {"activity": " "}),
        ("missing_time", {"timestamp": None}),
        ("missing_attribute", {"nurse": None}),
        ("duplicate", {}),
        ("tied_time", {"activity": "Treat"}),
        ("backwards_time", {"timestamp": datetime(2020, 1, 1)}),
        ("placeholder_date", {"timestamp": datetime(9999, 12, 31)}),
        ("unmatched_lifecycle", {"activity": "Wait", "lifecycle": "start"}),
        ("near_duplicate_label", {"activity": "Dischrage"}),
        ("near_duplicate_label", {"activity": "blood_test "}),
    ],
)
def test_one_faulty_event_is_counted_once(ward, name, row):
    clean = ward.with_columns(nurse=pl.lit("A"), lifecycle=pl.lit("complete"))
    noisy = pl.concat([clean, pl.DataFrame([clean.row(-1, named=True) | row], clean.schema)])
    assert logs.quality(noisy).noise[name] == pytest.approx(1 / noisy.height)


def test_labels_that_differ_in_a_letter_of_their_own_are_distinct():
    assert logs.quality(log_of([["Release A", "Step 10"], ["Release B", "Step 11"]])).noise["near_duplicate_label"] == 0

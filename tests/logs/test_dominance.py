"""One person with many cases must not decide a mean of k people."""

import numpy as np
import polars as pl
import pytest
from cases import log_of

from incrowd import logs
from incrowd.grouping.calibration import quantile_values


@pytest.mark.parametrize("others", [3, 60])
def test_no_number_or_wait_lies_near_that_of_a_person_with_many_cases(others):
    owners, pay = [f"p{each}" for each in range(others)] + ["busy"] * 100, [*range(100, 100 + others)] + [1000] * 100
    frame = log_of(["ab"] * len(pay), owner=owners, pay=pay)
    frame = frame.with_columns(timestamp=pl.from_epoch(pl.col("pay") * (pl.col("activity") == "b")))
    released = logs.protect(frame, k=4, person="owner", quasi=["pay"]).data
    highest = (1000 + 3 * (100 + others)) / 4
    assert 100 <= released["pay"].min() <= released["pay"].max() <= highest
    assert 100 <= (released["timestamp"].max() - released["timestamp"].min()).total_seconds() <= highest


@pytest.mark.parametrize("seed", range(20))
def test_people_are_cut_to_the_highest_weight_that_is_at_most_a_kth(seed):
    generator = np.random.default_rng(seed)
    k, expected, values, people, strata = int(generator.integers(2, 6)), [], [], [], []
    for stratum in range(3):
        counts = generator.choice([1, 1, 2, 5, 40], k + generator.integers(1, 5))
        own, cap = generator.random(len(counts)), counts.max()
        for _ in range(500):
            cap = np.minimum(counts, cap).sum() / k
        expected.append(np.average(own, weights=np.minimum(counts, cap)))
        values += [*own.repeat(counts)]
        people += [*np.arange(-1, len(counts) - 1).repeat(counts)]  # The unknown count as one.
        strata += [stratum] * counts.sum()
    terms = {"people": np.array(people), "strata": (np.arange(3), np.array(strata)), "caps_people": True}
    assert quantile_values(np.zeros(3), np.ones(3), np.array(values), k, **terms) == pytest.approx(expected)


def test_people_with_one_value_each_keep_their_weight():
    generator = np.random.default_rng(0)
    terms = generator.random(70), generator.uniform(3, 6, 70), generator.lognormal(0, 2, 200), 3
    plain, capped = (quantile_values(*terms, people=np.arange(200), caps_people=each) for each in (False, True))
    assert capped == pytest.approx(plain, rel=1e-12)

"""The sampler for large grids. Its bytes are seeded here, and the one test with OpenDP fails less than once in 10^9."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

from incrowd.privacy.dp import bulk, samplers
from incrowd.privacy.dp.budget import Budget


@pytest.fixture
def seeded_bytes(monkeypatch):
    monkeypatch.setattr(bulk.secrets, "token_bytes", np.random.default_rng(0).bytes)


def chance_of_fit(draws, scale):
    law, tails = stats.dlaplace(1 / scale), np.geomspace(1e-4, 0.5, 20)
    ratio = math.exp(-1 / scale)
    reaches = np.unique(np.floor(-scale * np.log(tails * (1 + ratio))))
    edges = np.unique([*(-reaches - 1), *reaches])
    edges = edges[np.minimum(law.cdf(edges), law.sf(edges)) > 2e-5]
    expected = np.diff([0, *law.cdf(edges), 1]) * len(draws)
    return stats.chisquare(np.bincount(np.searchsorted(edges, draws), minlength=len(expected)), expected).pvalue


@pytest.mark.parametrize("scale", [0.3, 1.0, 12.5, 11264 / 0.9, 1e9 / 7])
def test_draws_fit_their_law_into_the_tails_and_not_one_that_is_2_percent_off(seeded_bytes, scale):
    draws = bulk.laplace(scale, 300_000)
    assert chance_of_fit(draws, scale) > 1e-3
    assert max(chance_of_fit(draws, 0.98 * scale), chance_of_fit(draws, 1.02 * scale)) < 1e-6
    assert abs(np.corrcoef(abs(draws[1:]), abs(draws[:-1]))[0, 1]) < 0.01


def test_the_same_cells_pass_a_threshold_as_with_opendp(monkeypatch):
    def passing(cells):
        values = np.arange(cells) % 2 * 6
        noisy = Budget(Fraction(1, 3), Fraction(0)).counts("cells", Fraction(1), values)
        return np.bincount(np.clip(noisy, 3, 10) - 3 + 8 * (values > 0), minlength=16)

    with monkeypatch.context() as patch:
        patch.setattr(samplers, "_sampler", None)  # A large grid does without it.
        ours = passing(200_000)
    monkeypatch.setattr(samplers, "_MANY", math.inf)
    assert stats.chi2_contingency([ours, passing(20_000)]).pvalue > 1e-10


@pytest.mark.parametrize("bound", range(2, 17))
def test_each_value_has_equally_many_bytes(monkeypatch, bound):
    answers = iter([bytes(range(256))])
    monkeypatch.setattr(bulk.secrets, "token_bytes", lambda size: next(answers, bytes(size)))
    counts = np.bincount(bulk._below(bound, 256))
    assert counts.tolist() == [256 // bound + 256 % bound, *[256 // bound] * (bound - 1)]  # The redrawn are 0.


def test_sums_too_large_for_int64_are_exact_too(monkeypatch):
    def drawn():
        monkeypatch.setattr(bulk.secrets, "token_bytes", np.random.default_rng(0).bytes)
        return bulk.laplace(100 / 3, 3000).tolist()

    usual = drawn()
    monkeypatch.setattr(bulk, "_MOST_LAPS", 0)
    assert drawn() == usual
    assert not bulk.laplace(1e-9, 3000).any()

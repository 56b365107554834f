import numba
import numpy as np
import pytest

from incrowd.compiled.vectors import padded
from incrowd.grouping.cloud import Cloud
from incrowd.grouping.partition import squared_errors
from incrowd.grouping.search import plan, start
from incrowd.grouping.search.focus import costliest_records, count_costly
from incrowd.grouping.search.rounds import SEARCH
from incrowd.grouping.search.start import first_groups

AWKWARD = {
    "copies": lambda generator: generator.integers(2, size=(4301, 3)).astype(float),
    "all equal": lambda generator: np.ones((4301, 3)),
    "far outliers": lambda generator: generator.standard_t(0.7, (4301, 3)),
}


def assert_sizes(labels, k):
    assert k <= np.bincount(labels).min() <= np.bincount(labels).max() < 2 * k


@pytest.mark.parametrize("table", AWKWARD)
@pytest.mark.parametrize("k", [2, 7, 500])
@pytest.mark.parametrize("region", [1500, 5000])
def test_first_groups_have_k_records_whatever_the_blocks_leave_over(monkeypatch, table, k, region):
    monkeypatch.setattr(start, "_REGION", region)
    monkeypatch.setattr(start, "_OUTLIERS", 100)
    generator = np.random.default_rng(k)
    assert_sizes(first_groups(padded(AWKWARD[table](generator)), k, 3, generator), k)


def test_more_cuts_give_better_first_groups():
    generator = np.random.default_rng(0)
    points = padded(generator.standard_normal((16_000, 10)))
    one, two, five = (squared_errors(points, first_groups(points, 3, cuts, generator)).sum() for cuts in (1, 2, 5))
    assert one > two > five


def test_a_brief_search_keeps_the_groups_that_it_leaves_out_apart_on_any_number_of_threads(monkeypatch):
    monkeypatch.setattr(plan, "_BRIEF_FROM", 0)
    cloud, found = Cloud(np.random.default_rng(0).standard_t(3, (9001, 4))), []
    for threads in (1, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        found.append(cloud.group(3, SEARCH, "fast"))
    assert_sizes(found[0], 3)
    assert np.array_equal(*found)


def test_the_costliest_groups_are_taken_whole():
    labels, costs = np.array([0, 1, 2, 3, 3, 2, 1, 0, 3]), np.array([0.0, 60, 1e-9, 40])
    assert count_costly(costs, np.bincount(labels)) == 5
    records, groups, places = costliest_records(labels, costs, 4, np.random.default_rng(0))
    assert (records.tolist(), groups.tolist(), places.tolist()) == ([1, 3, 4, 6, 8], [1, 3], [0, 1, 1, 0, 1])


@pytest.mark.parametrize("effort", ["fast", "normal"])
def test_brief_work_grows_no_faster_than_the_table(effort):
    small, large = (plan.brief_plan(rows, 12, 3, effort, 1.0, rows) for rows in (100_000, 1_000_000))
    assert large.rounds * large.work_per_round <= 10 * small.rounds * small.work_per_round
    assert large.searched**2 / large.blocks <= 11 * small.searched**2 / small.blocks

"""The event split's own secure steps, among real parties: their results, and what each party sees on the way.

The parties draw live randomness. Each test of uniformity fails by chance less than once in a billion runs.
"""

import pickle
from itertools import product

import numpy as np
import pytest
from cases import log_of
from scipy.stats import chisquare

from incrowd import joint
from incrowd.joint.comparison import _uniform

# Each party runs `step` before a small case split, and keeps its result with all that was opened or sent to it.
RECORDING = """
import pickle, numpy as np
from incrowd.joint import comparison, placing, worker
totals = worker.exact_totals

async def with_step(runtime, pool):
    seen = {"open": [], "receive": []}
    def record(name, method):
        async def recording(*arguments):
            seen[name].append(await method(*arguments))
            return seen[name][-1]
        setattr(runtime, name, recording)
    for name in seen:
        record(name, getattr(runtime, name))
    results = [await runtime.mpc.output(secret) for secret in await step(runtime)]
    with open(f"{FOLDER}/{runtime.me}", "wb") as notes:
        pickle.dump({"results": results, **seen}, notes)
    return await totals(runtime, pool)

worker.exact_totals = with_step
"""
COMPARING = """
async def step(runtime):
    shared = [((await runtime.share(np.array(values), [1]))[0], bits) for values, bits in GIVEN]
    return [await comparison.is_negative(runtime, values, bits) for values, bits in shared]
"""
PLACING = """
async def step(runtime):
    rows, are_real, places = map(np.array, GIVEN)
    (places,) = await runtime.share(places, [0])
    return [await placing.placed(runtime, owner, rows * (owner + 1), are_real, places) for owner in runtime.owners]
"""


@pytest.fixture
def views(in_workers, tmp_path):
    def run(step, given, owners):
        in_workers(f"FOLDER, GIVEN = {str(tmp_path)!r}, {given!r}{RECORDING}{step}")
        joint.local([log_of(["a"])] * owners, activities=["a"], split="cases")
        return [pickle.loads((tmp_path / str(party)).read_bytes()) for party in range(max(owners, 3))]

    return run


def is_uniform(values, bound):
    return chisquare(np.bincount(np.ravel(values).astype(np.int64), minlength=bound)).pvalue > 1e-11


def test_every_sign_is_right(views):
    edges = [sign * (1 << power) + step for sign, power, step in product((-1, 1), range(60), (-1, 0, 1))]
    given = [(list(range(-8, 8)) * 50, 3), ([-1, 0] * 20, 0), ([*edges, -(1 << 60), (1 << 60) - 1], 60)]
    for view in views(COMPARING, given, owners=4):
        assert [signs.tolist() for signs in view["results"]] == [[each < 0 for each in values] for values, _ in given]


def test_what_a_party_sees_of_a_comparison_is_uniform(views):
    dealer, partner, judge = views(COMPARING, [([0] * 3000, 7)], owners=2)
    assert dealer["open"] == partner["open"] == [None]
    assert is_uniform(dealer["receive"][-1], 251)
    assert is_uniform(partner["receive"][-1], 251)
    (masked,), (one, other) = judge["open"], judge["receive"]
    assert is_uniform(masked % 256, 256)
    assert is_uniform((masked >> 110) % 256, 256)
    rows = (one + other) % 251
    assert is_uniform(one, 251)
    assert is_uniform(one[rows == 0], 251)
    assert is_uniform(rows[rows > 0] - 1, 250)
    assert is_uniform((rows == 0).sum(axis=1), 2)
    assert is_uniform(np.nonzero(rows == 0)[1], 8)


def test_rows_reach_their_places_and_their_owner_does_not_see_how(views):
    count, real = 120, 100
    rows, are_real = np.arange(1, 2 * count + 1).reshape(count, 2), np.arange(count) < real
    places = np.sort(np.random.default_rng(0).choice(2 * count, count, replace=False))
    wanted = np.zeros((2 * count, 2), np.int64)
    wanted[places[:real]] = rows[:real]
    seen = views(PLACING, [rows.tolist(), are_real.astype(int).tolist(), places.tolist()], owners=2)
    for owner, view in enumerate(seen[:2]):
        assert (view["results"][owner] == wanted[:count] * (owner + 1)).all()
        assert view["open"][owner] is None
        picks, again = (other["open"][owner] for other in seen if other["open"][owner] is not None)
        assert (picks == again).all()
        assert len(set(picks)) == count
        is_filled = wanted[:count, 0] > 0
        assert is_uniform(picks[is_filled] // count, 2)
        assert is_uniform(picks[~is_filled] // count, 2)


@pytest.mark.parametrize("bound", [44, 250, 251])
def test_draws_favour_no_number(bound):
    assert is_uniform(_uniform(bound, 100_000), bound)


def test_parties_of_differing_protocols_refuse_each_other(in_workers):
    in_workers("import os, incrowd.joint.parameters as parameters; parameters._PROTOCOL = os.getpid()")
    with pytest.raises(joint.PartyError, match="disagree on the versions of their software"):
        joint.local([log_of(["a"]), log_of(["b"])], activities=["a", "b"], split="events")


def test_of_four_owners_two_others_see_the_pointers_of_a_shuffle_that_is_used_once(views):
    count = 16
    rows, places = np.arange(1, count + 1)[:, None], 4 * np.arange(count) + 3  # The last moves as far as any can.
    seen = views(PLACING, [rows.tolist(), [1] * count, places.tolist()], owners=4)
    wanted, draws = np.zeros_like(rows), set()
    wanted[3::4] = rows[:4]
    for owner in range(4):
        assert all((view["results"][owner] == wanted * (owner + 1)).all() for view in seen)
        assert seen[owner]["open"][owner] is None
        picks, _ = (tuple(view["open"][owner]) for view in seen if view["open"][owner] is not None)
        assert len(set(picks)) == count
        draws.add(picks)
    assert len(draws) == 4

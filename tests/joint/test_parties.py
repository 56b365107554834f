"""`joint party` as its users run it, and what happens when a party is wrong, missing or killed."""

import os
import signal
import socket
from concurrent.futures import Future
from pathlib import Path

import polars as pl
import pytest
from cases import log_of, random_traces

from incrowd import joint, logs

ONE, OTHER = log_of(["abc", "ab"]), log_of(["ba", "abc", "e"])
SLOW = 'split = "events"\ncase_limit = 2000\nlength_limit = 5'
needs_proc = pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="It finds workers through /proc")


def wait_for(process, words):
    assert any(words in line for line in process.stderr), f"It ended without saying {words!r}."


def failure_of(process):
    """Workers share their parent's standard error, so this also waits until they are gone."""
    if isinstance(process, Future):
        with pytest.raises(joint.PartyError) as failure:
            process.result(60)
        return str(failure.value)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 2, errors
    assert "Traceback" not in errors
    return errors.splitlines()[-1]


def workers_of(process):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(stat.read_text().rpartition(")")[2].split()[1]) == process.pid:
                found.append(int(stat.parent.name))
        except OSError:
            continue
    return sorted(found)


def test_strangers_are_refused_and_the_right_parties_still_finish(site):
    site.plan()
    site.plan(certificates=("stranger", "2", "3"), name="strange.toml")
    site.plan(certificates=("2", "1", "3"), name="swapped.toml")
    helper = site.start(3)
    wait_for(helper, "Waiting")
    stranger = site.join(1, ONE, plan="strange.toml", key="stranger", timeout=2)
    wait_for(helper, "refused: it has a certificate that the plan does not give it")
    second_as_first = site.join(1, ONE, plan="swapped.toml", key="2", timeout=2)
    wait_for(helper, "refused: it has a certificate that is not that of party 1")
    assert "our certificate is not in its plan" in failure_of(stranger)
    assert "did not join" in failure_of(second_as_first)
    with socket.create_connection(("127.0.0.1", site.ports[2])):  # A silent caller holds nobody up.
        with pytest.raises(OSError):  # noqa: PT011 - Another loopback address, on which the helper must not listen.
            socket.create_connection(("127.0.0.2", site.ports[2]), timeout=1).close()
        first, parties = site.join(1, ONE), [site.start(2, OTHER), helper]
        summaries = [party.communicate(timeout=60)[0] for party in parties]
    assert [party.returncode for party in parties] == [0, 0]
    assert first.result(60).cases == 5
    assert "A helper does not get it" in summaries[1]
    for number in (1, 2):
        assert pl.read_csv(site.folder / f"graph{number}.csv").equals(
            logs.dfg(log_of(["abc", "ab", "ba", "abc", "e"])).data
        )


def test_all_hear_of_a_setting_that_differs(site):
    site.plan('split = "cases"\nepsilon = 1')
    site.plan('split = "cases"\nepsilon = 2', name="other.toml")
    for party in [site.join(1, ONE), site.join(2, OTHER, plan="other.toml"), site.join(3)]:
        assert "disagree on epsilon." in failure_of(party)
    assert not list(site.folder.glob("graph*"))


def test_a_missing_party_is_named(site):
    site.plan()
    helper = site.start(3)
    wait_for(helper, "Waiting")
    for party in [site.join(1, ONE, timeout=2), helper]:
        assert "Party 2 did not join within 2 seconds" in failure_of(party)


@needs_proc
@pytest.mark.parametrize(("how", "message"), [("killed", "Party 2 was stopped"), ("frozen", "Party 2 has been silent")])
def test_a_party_that_dies_or_hangs_stops_all_and_leaves_earlier_output(site, how, message):
    site.plan(SLOW)
    (site.folder / "graph1.csv").write_text("earlier")
    second, helper = site.start(2, OTHER), site.join(3)
    wait_for(second, "Waiting")
    first = site.join(1, ONE, timeout=3)
    wait_for(second, "All parties are here")
    (worker,) = workers_of(second)
    if how == "killed":
        second.kill()  # Its worker must notice by itself.
    else:
        os.kill(worker, signal.SIGSTOP)
    try:
        assert message in failure_of(first)
        assert message in failure_of(helper)
    finally:
        second.terminate()
        second.communicate(timeout=60)
    assert [path.name for path in site.folder.glob("*graph*")] == ["graph1.csv"]
    assert (site.folder / "graph1.csv").read_text() == "earlier"


@needs_proc
def test_local_ends_all_its_workers_when_one_is_killed(site):
    for name, seed in (("one.csv", 1), ("other.csv", 2)):
        log_of(random_traces(seed, cases=2000)).write_csv(site.folder / name)
    (site.folder / "names.txt").write_text("a\nb\nc\nd\ne\n")
    words = "joint local one.csv other.csv -o graph.csv --activities names.txt --split events"
    local = site.run(*words.split())
    wait_for(local, "All parties are here")
    workers = workers_of(local)
    assert len(workers) == 3
    os.kill(workers[1], signal.SIGKILL)
    assert "was stopped" in failure_of(local)
    assert not any(Path(f"/proc/{worker}").exists() for worker in workers)
    assert not list(site.folder.glob("*graph*"))

"""A real scheduler with two worker processes on loopback. It is slow to start, so the tests share it."""

import pytest
from distributed import Client

from incrowd.cluster import jobs
from incrowd.cluster.local import local_scheduler
from incrowd.tables.methods._grouping import blocks


@pytest.fixture(scope="package")
def client():
    """It ends with its folder, since even an idle cluster takes a quarter of a core."""
    with (
        local_scheduler(2) as (address, security),
        Client(address, security=security, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("INCROWD_SCRATCH", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


@pytest.fixture
def cluster(client, scratch, monkeypatch):
    """With parts so small that a little data makes several."""
    monkeypatch.setattr(jobs, "PART_BYTES", 20_000)
    return client


@pytest.fixture
def fewer_parts(monkeypatch):
    """For more data, as each part is a task at every step. Parts grow two or three times, and a table's blocks stay."""

    def grow(times):
        monkeypatch.setattr(jobs, "PART_BYTES", times * jobs.PART_BYTES)
        monkeypatch.setattr(blocks, "_PARTS_PER_BLOCK", blocks._PARTS_PER_BLOCK // times)

    return grow

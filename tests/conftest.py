import gc
import itertools
import os
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, settings

from incrowd import examples
from incrowd.privacy.dp import samplers

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# With `--dist loadgroup`, each of these folders goes to one process, which makes its cluster, reports or servers once.
# The first two compile different kernels, and the others then find them. Single files follow, so both end together.
LONG_FOLDERS = ("tables", "logs", "purchases", "cluster", "engine", "docs", "workbench", "report", "joint")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    def place(item):
        folder = item.path.relative_to(Path(__file__).parent).parts[0]
        return LONG_FOLDERS.index(folder) if folder in LONG_FOLDERS else len(LONG_FOLDERS)

    items.sort(key=place)
    for item in items:
        group = (*LONG_FOLDERS, item.nodeid.partition("::")[0])[place(item)]
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    """Or the collector would search the objects of every library for cycles again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("INCROWD_DATA", ""))
    if not (folder / "tables").is_dir():
        reason = "INCROWD_DATA does not name a folder of public data sets (see docs/development.md)"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder


@pytest.fixture
def postgres_server():
    given = os.environ.get("INCROWD_TEST_POSTGRES")
    if not given:
        reason = "INCROWD_TEST_POSTGRES names no database (see docs/development.md)"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return given


@pytest.fixture
def seeded_noise(monkeypatch):
    """Makes a test deterministic: in its own process, noise and every generator with no seed come from fixed seeds.

    The real samplers take no seed. tests/noise/test_samplers.py and the audit are about those.
    """
    new_generator, seeds = np.random.default_rng, itertools.count(1)
    generator = new_generator(0)

    def draw(kind, scale, size):
        if kind == "gaussian":
            return generator.normal(0, scale, size).round().astype(np.int64)
        return np.subtract(*generator.geometric(-np.expm1(-1 / scale), (2, size)))

    monkeypatch.setattr(samplers, "_draw", draw)
    monkeypatch.setattr(
        np.random, "default_rng", lambda seed=None: new_generator(next(seeds) if seed is None else seed)
    )


@pytest.fixture
def people():
    return examples.patients(60).select("age", "height_cm", "weight_kg").cast(pl.Float64)


@pytest.fixture
def people_csv(tmp_path, people):
    people.write_csv(tmp_path / "people.csv")
    return tmp_path / "people.csv"

import os
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, settings

from incrowd import examples

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("INCROWD_DATA", ""))
    if not (folder / "tables").is_dir():
        reason = "INCROWD_DATA does not name a folder of public data sets (see docs/development.md)"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder


@pytest.fixture
def people():
    return examples.patients(60).select("age", "height_cm", "weight_kg").cast(pl.Float64)


@pytest.fixture
def people_csv(tmp_path, people):
    people.write_csv(tmp_path / "people.csv")
    return tmp_path / "people.csv"

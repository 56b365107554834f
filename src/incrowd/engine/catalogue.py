"""What is declared about a data set. Analysts may know all of it."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, select

from incrowd.engine import checks
from incrowd.engine.refusals import MissingError
from incrowd.engine.storage.schema import cohorts, datasets

_ALL = select(datasets, cohorts.c.person_column).join(cohorts, cohorts.c.id == datasets.c.cohort)
_NAMED = _ALL.where(datasets.c.name == bindparam("name")).order_by(datasets.c.id.desc()).limit(1)


@dataclass(frozen=True)
class Dataset:
    id: int
    name: str
    cohort: int
    is_live: bool
    activities: list[str]
    attributes: list[str]
    has_times: bool
    max_cases: int
    unit: str

    @classmethod
    def of(cls, row: Any) -> "Dataset":
        unit = "case" if row.person_column is None else "person"
        declared = row.activities, row.attributes, row.has_times, row.max_cases
        return cls(row.id, row.name, row.cohort, row.is_live, *declared, unit)


def latest(connection: Connection, name: str) -> Dataset | None:
    row = connection.execute(_NAMED, {"name": checks.name("A data set's name", name)}).first()
    return None if row is None else Dataset.of(row)


def find(connection: Connection, name: str, *, or_deleted: bool = False) -> Dataset:
    """The budget, consents and erasures of a deleted data set can still be reached by its name."""
    found = latest(connection, name)
    if found is None or not (found.is_live or or_deleted):
        raise MissingError(f"There is no data set {name!r}. `incrowd engine budget DIR` lists them.")
    return found


def every(connection: Connection) -> list[Dataset]:
    """The last one registered under each name."""
    rows = connection.execute(_ALL.order_by(datasets.c.name, datasets.c.id))
    return list({row.name: Dataset.of(row) for row in rows}.values())

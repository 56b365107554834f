"""Tables, in which each row is one person: measure, protect by microaggregation, verify and compare."""

from incrowd.tables.changes import ColumnChange
from incrowd.tables.comparison import TableComparison, compare
from incrowd.tables.disclosure import Disclosure
from incrowd.tables.exposure import TableRisk, risk
from incrowd.tables.linkage import Attack
from incrowd.tables.population import RiskSpread
from incrowd.tables.protection import protect
from incrowd.tables.summary import TableRelease
from incrowd.tables.sweep import frontier
from incrowd.tables.uniques import UniqueSet
from incrowd.tables.verification import TableVerification, verify

__all__ = [
    "Attack",
    "ColumnChange",
    "Disclosure",
    "RiskSpread",
    "TableComparison",
    "TableRelease",
    "TableRisk",
    "TableVerification",
    "UniqueSet",
    "compare",
    "frontier",
    "protect",
    "risk",
    "verify",
]

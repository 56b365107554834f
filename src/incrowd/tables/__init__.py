"""Tables, in which each row is one person: measure, protect by microaggregation, verify and compare."""

from incrowd.tables.comparison import ColumnChange, TableComparison, compare
from incrowd.tables.exposure import TableRisk, risk
from incrowd.tables.protection import TableRelease, protect
from incrowd.tables.verification import TableVerification, verify

__all__ = [
    "ColumnChange",
    "TableComparison",
    "TableRelease",
    "TableRisk",
    "TableVerification",
    "compare",
    "protect",
    "risk",
    "verify",
]

"""Event logs, in which each case is a sequence of events: read, convert, measure and compare."""

from incrowd.logs.comparison import LogComparison, LogDifference, LogProfile, compare
from incrowd.logs.conversion import Converted, convert
from incrowd.logs.exposure import LogRisk, risk
from incrowd.logs.graph import Graph, dfg
from incrowd.logs.inspection import LogQuality, quality

__all__ = [
    "Converted",
    "Graph",
    "LogComparison",
    "LogDifference",
    "LogProfile",
    "LogQuality",
    "LogRisk",
    "compare",
    "convert",
    "dfg",
    "quality",
    "risk",
]

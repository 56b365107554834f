"""Event logs, in which each case is a sequence of events: measure, protect, verify and compare."""

from typing import TYPE_CHECKING

from incrowd.lazy import exported_on_use

if TYPE_CHECKING:
    from incrowd.logs.comparison import LogComparison, LogDifference, LogProfile, compare
    from incrowd.logs.conversion import Converted, convert
    from incrowd.logs.exposure import LogRisk, risk
    from incrowd.logs.graph import Graph, dfg
    from incrowd.logs.inspection import LogQuality, quality
    from incrowd.logs.planning import LogPlan, plan
    from incrowd.logs.protection import LogRelease, LogSize, protect
    from incrowd.logs.sweep import frontier
    from incrowd.logs.verification import LogVerification, verify

__all__ = [
    "Converted",
    "Graph",
    "LogComparison",
    "LogDifference",
    "LogPlan",
    "LogProfile",
    "LogQuality",
    "LogRelease",
    "LogRisk",
    "LogSize",
    "LogVerification",
    "compare",
    "convert",
    "dfg",
    "frontier",
    "plan",
    "protect",
    "quality",
    "risk",
    "verify",
]
__getattr__, __dir__ = exported_on_use(
    __name__,
    comparison=("LogComparison", "LogDifference", "LogProfile", "compare"),
    conversion=("Converted", "convert"),
    exposure=("LogRisk", "risk"),
    graph=("Graph", "dfg"),
    inspection=("LogQuality", "quality"),
    planning=("LogPlan", "plan"),
    protection=("LogRelease", "LogSize", "protect"),
    sweep=("frontier",),
    verification=("LogVerification", "verify"),
)

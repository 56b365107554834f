"""Any result as one HTML file that a steward can sign, and its charts by themselves."""

from incrowd.report.chart import Chart
from incrowd.report.writing import charts, write, write_public

__all__ = ["Chart", "charts", "write", "write_public"]

"""Any result as one HTML file that a steward can sign, its charts by themselves, and a release's codebook."""

from incrowd.report.chart import Chart
from incrowd.report.writing import Report, charts, make, write, write_codebook, write_public

__all__ = ["Chart", "Report", "charts", "make", "write", "write_codebook", "write_public"]

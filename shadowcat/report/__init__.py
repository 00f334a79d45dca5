"""Results as one self-contained page, and the same plots as matplotlib figures."""

from shadowcat.report import plots
from shadowcat.report.writer import write_report

__all__ = ["plots", "write_report"]

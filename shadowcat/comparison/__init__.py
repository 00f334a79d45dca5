"""The very same programs for several solvers, and for files that any solver reads."""

from shadowcat.comparison.compare import compare_solvers
from shadowcat.comparison.export import export_program
from shadowcat.comparison.result import SolverComparison

__all__ = ["SolverComparison", "compare_solvers", "export_program"]

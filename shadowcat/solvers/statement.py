"""The program stated in PuLP. The differences between PuLP 3.3 and 4 stay in this file."""

from typing import Any

import numpy as np
import pulp

from shadowcat.arrays import Floats
from shadowcat.solvers.program import Program, Row

PULP_3 = pulp.__version__.startswith("3.")


class Statement:
    """PuLP has no ranged rows, so a row becomes one constraint for each of its sides."""

    def __init__(self, program: Program) -> None:
        self.problem = pulp.LpProblem("shadowcat", pulp.LpMaximize)
        self.variables = [self._variable(program, column) for column in range(len(program))]
        self.row_of_constraint: list[int] = []
        for number, row in enumerate(program.rows):
            for side, constraint in self._sides(row).items():
                self.problem.addConstraint(constraint, f"r{number}_{side}")
                self.row_of_constraint.append(number)
        self.set_costs(np.ones(len(program)))

    def set_costs(self, costs: Floats) -> None:
        # Every column is named, even at no cost, because PuLP 3 drops those that it never meets.
        terms = zip(self.variables, costs.tolist(), strict=True)
        self.problem.setObjective(_expression(list(terms)))

    def set_bounds(self, lower: Floats, upper: Floats) -> None:
        for variable, low, high in zip(self.variables, lower.tolist(), upper.tolist(), strict=True):
            variable.lowBound, variable.upBound = _bound(low), _bound(high)

    def values(self) -> Floats:
        return np.array([variable.varValue or 0.0 for variable in self.variables])

    def into_highs(self) -> Any:
        """A HiGHS instance that PuLP has loaded with the problem."""
        loader = pulp.HiGHS(msg=False)
        if PULP_3:
            loader.createAndConfigureSolver(self.problem)
        loader.buildSolverModel(self.problem)
        return self.problem.solverModel

    def _variable(self, program: Program, column: int) -> Any:
        # PuLP 3 sorts columns by name, so names are zero-padded indices.
        return self.problem.add_variable(
            f"x{column:07d}",
            _bound(float(program.lower[column])),
            _bound(float(program.upper[column])),
            pulp.LpInteger if program.integer[column] else pulp.LpContinuous,
        )

    def _sides(self, row: Row) -> dict[str, Any]:
        variables = [self.variables[column] for column in row.columns.tolist()]
        terms = list(zip(variables, row.coefficients.tolist(), strict=True))
        total = _expression(terms or [(self.variables[0], 0.0)])
        if row.lower == row.upper:
            return {"eq": total == float(row.lower)}
        sides = {}
        if np.isfinite(row.lower):
            sides["min"] = total >= float(row.lower)
        if np.isfinite(row.upper):
            sides["max"] = total <= float(row.upper)
        return sides


def _expression(terms: list[tuple[Any, float]]) -> Any:
    return pulp.LpAffineExpression(terms) if PULP_3 else pulp.LpAffineExpression.from_list(terms)


def _bound(value: float) -> float | None:
    return None if value in (np.inf, -np.inf) else value

"""Every step as a plain PuLP MIP: the reference for the fast path."""

import pulp

from shadowcat.solvers.base import Outcome, Solver, Step
from shadowcat.solvers.highs import mip_outcome
from shadowcat.solvers.statement import Statement


class ColdHighs(Solver):
    def search(self, step: Step) -> Outcome:
        statement = Statement(self.program)
        statement.set_costs(step.costs)
        statement.set_bounds(step.lower, step.upper)
        relative, absolute = step.gaps(self.gap)
        statement.problem.solve(
            pulp.HiGHS(msg=False, gapRel=relative, gapAbs=absolute, timeLimit=self.time_limit)
        )
        outcome = mip_outcome(statement.problem.solverModel)
        outcome.bound = None
        return outcome

"""The fast path: the warm relaxation, a little branching, and only then HiGHS's MIP solver."""

from dataclasses import replace
from time import perf_counter

from shadowcat.solvers.base import Outcome, Solver, Status, Step
from shadowcat.solvers.branching import Branching
from shadowcat.solvers.mip import solve_mip
from shadowcat.solvers.program import Program
from shadowcat.solvers.relaxation import Bounds, Relaxation
from shadowcat.solvers.search import NEGLIGIBLE, Search


class FastHighs(Solver):
    def __init__(self, program: Program, gap: float, time_limit: float) -> None:
        super().__init__(program, gap, time_limit)
        self.relaxation = Relaxation(program)
        self.branching = Branching(program)

    def search(self, step: Step) -> Outcome:
        deadline, relaxation, costs = perf_counter() + self.time_limit, self.relaxation, step.costs
        relaxation.begin(costs, step.lower if step.incumbent is None else step.incumbent)
        rows = relaxation.loaded
        status = relaxation.solve(Bounds(step.lower, step.upper, rows.lower, rows.upper))
        if status is Status.INFEASIBLE and step.incumbent is None:
            return Outcome(status, path="relaxation")
        if status is Status.OPTIMAL:
            bound = relaxation.objective
            if step.incumbent is not None and bound <= costs @ step.incumbent + NEGLIGIBLE:
                return Outcome(status, step.incumbent, "relaxation", bound)
            if self.branching.column(relaxation.values) is None:
                return Outcome(status, relaxation.values, "relaxation", bound)
            outcome = Search(relaxation, self.branching, step, self.gap).run(deadline)
            if outcome.status in (Status.OPTIMAL, Status.INFEASIBLE):
                return outcome
            step = replace(step, incumbent=outcome.values)
        return solve_mip(self.program, step, self.gap, deadline - perf_counter())

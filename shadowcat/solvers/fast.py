"""The fast path: the warm relaxation, then a little branching, and only then HiGHS's MIP solver."""

from dataclasses import replace
from time import perf_counter

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.solvers.base import Outcome, Solver, Status, Step
from shadowcat.solvers.mip import solve_mip
from shadowcat.solvers.program import Program
from shadowcat.solvers.relaxation import Relaxation

NODE_LIMIT = 300
WHOLE = 1e-7


class FastHighs(Solver):
    def __init__(self, program: Program, gap: float, time_limit: float) -> None:
        super().__init__(program, gap, time_limit)
        self.relaxation = Relaxation(program)

    def search(self, step: Step) -> Outcome:
        deadline = perf_counter() + self.time_limit
        relaxation, costs = self.relaxation, step.costs
        needed = step.lower != 0 if step.incumbent is None else step.incumbent != 0
        relaxation.begin(costs, needed | (step.lower < 0))
        best = step.incumbent
        worth = -np.inf if best is None else self._worth_beating(step, costs, best)
        nodes = [(step.lower, step.upper, np.inf)]
        solved, bound = 0, -np.inf
        while nodes:
            lower, upper, parent = nodes.pop()
            if parent <= worth:
                bound = max(bound, parent)
                continue
            status = relaxation.solve(lower, upper)
            solved += 1
            if status is Status.INFEASIBLE:
                continue
            if (
                status is not Status.OPTIMAL
                or solved > NODE_LIMIT
                or (solved > 1 and perf_counter() > deadline)
            ):
                return solve_mip(
                    self.program, replace(step, incumbent=best), self.gap, deadline - perf_counter()
                )
            values, objective = relaxation.values, relaxation.objective
            column = self._branching_column(values)
            if column is None and (best is None or objective > costs @ best):
                best, worth = values, self._worth_beating(step, costs, values)
            if column is None or objective <= worth:
                bound = max(bound, objective)
                continue
            down, up = upper.copy(), lower.copy()
            down[column], up[column] = np.floor(values[column]), np.ceil(values[column])
            nodes += [(lower, down, objective), (up, upper, objective)]
        path = "relaxation" if solved == 1 else "branching"
        return Outcome(Status.INFEASIBLE if best is None else Status.OPTIMAL, best, path, bound)

    def _worth_beating(self, step: Step, costs: Floats, values: Floats) -> float:
        return float(costs @ values + self.gap * abs(step.gains @ values)) + 1e-9

    def _branching_column(self, values: Floats) -> int | None:
        fractional = ((np.abs(values - np.rint(values)) > WHOLE) & self.program.integer).nonzero()[
            0
        ]
        if not len(fractional):
            return None
        # Rounding keeps the choice from turning on noise that earlier solves left behind.
        nearness = np.round(values[fractional] % 1, 6) + self.program.branch_first[fractional]
        return int(fractional[nearness.argmax()])

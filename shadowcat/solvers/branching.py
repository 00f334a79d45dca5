"""A short depth-first search on the warm relaxation."""

from time import perf_counter

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.solvers.base import Outcome, Status, Step
from shadowcat.solvers.flips import best_nearby
from shadowcat.solvers.program import Program
from shadowcat.solvers.relaxation import Relaxation

NODE_LIMIT = 200
WHOLE = 1e-7
NEGLIGIBLE = 1e-9


class Branching:
    """Testlets come first, then the columns that are in most sums, then the most doubtful."""

    def __init__(self, program: Program) -> None:
        self.integer, self.first = program.integer, program.branch_first
        sums = (~np.isin(program.matrix.data, (-1, 0, 1))).astype(float)
        in_sums = np.bincount(program.matrix.indices, sums, len(program))
        self.priority = np.where(self.first, len(program.rows) + 1, in_sums)
        binary = program.integer & (program.lower >= 0) & (program.upper <= 1)
        self.by_flips = bool(binary.all() and in_sums[~self.first].any())

    def column(self, values: Floats) -> int | None:
        """The column to branch on, or None if the values are whole."""
        doubt = np.abs(values - np.rint(values))
        fractional = ((doubt > WHOLE) & self.integer).nonzero()[0]
        if not len(fractional):
            return None
        # Rounding keeps the choice from turning on noise that earlier solves left behind.
        return int(fractional[(doubt[fractional].round(6) + self.priority[fractional]).argmax()])


class Search:
    def __init__(
        self, relaxation: Relaxation, branching: Branching, step: Step, gap: float
    ) -> None:
        self.relaxation, self.branching, self.step, self.gap = relaxation, branching, step, gap
        self.best: Floats | None = None
        self.worth = -np.inf  # what a solution must beat to matter
        self.waiting: list[tuple[Floats, Floats, float]] = []  # bounds, and the parent's optimum
        self._offer(step.incumbent)

    def run(self, deadline: float) -> Outcome:
        """Search from the root, which must be the relaxation's last solve."""
        root, nodes = self.relaxation.objective, 0
        self._expand(self.step.lower, self.step.upper)
        while self.waiting:
            lower, upper, parent = self.waiting.pop()
            if parent <= self.worth:
                continue
            if (nodes := nodes + 1) > NODE_LIMIT or perf_counter() > deadline:
                return Outcome(Status.TIME_LIMIT, self.best)
            status = self.relaxation.solve(lower, upper, self.worth)
            if status is Status.OPTIMAL:
                self._expand(lower, upper)
            elif status is not Status.INFEASIBLE:
                return Outcome(Status.FAULT, self.best)
        status = Status.INFEASIBLE if self.best is None else Status.OPTIMAL
        return Outcome(status, self.best, "branching", min(root, self.worth))

    def _expand(self, lower: Floats, upper: Floats) -> None:
        values, bound = self.relaxation.values, self.relaxation.objective
        if (column := self.branching.column(values)) is None:
            self._offer(values)
            return
        if bound > self.worth and self.branching.by_flips and not self.branching.first[column]:
            found, bound = best_nearby(self.relaxation, lower, upper, self.worth)
            self._offer(found)
        if bound > self.worth + NEGLIGIBLE:
            down, up = upper.copy(), lower.copy()
            down[column] = np.floor(values[column])
            up[column] = down[column] + 1
            self.waiting += [(lower, down, bound), (up, upper, bound)]

    def _offer(self, values: Floats | None) -> None:
        if values is not None and (objective := float(self.step.costs @ values)) > self.worth:
            self.best = values
            self.worth = objective + self.gap * abs(float(self.step.gains @ values)) + NEGLIGIBLE

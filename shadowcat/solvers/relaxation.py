"""The linear relaxation, kept warm in HiGHS on a working set of columns."""

import numpy as np

from shadowcat.arrays import Floats, Indices, Mask
from shadowcat.solvers.base import Status
from shadowcat.solvers.highs import add_columns, add_rows, loaded, new_highs, status_of
from shadowcat.solvers.program import Program, for_products

DUAL_TOLERANCE = 1e-9
SMALLEST_SET = 400
ENTERING = 40


class Relaxation:
    """Columns outside the working set stand at zero, until the duals price them in."""

    def __init__(self, program: Program) -> None:
        self.rows = loaded(program)
        self.transposed = for_products(self.rows.matrix.T)
        self.costs: Floats = np.zeros(len(program))
        self.values: Floats = np.zeros(len(program))
        self.objective = 0.0
        self.clear()

    def clear(self) -> None:
        # A time limit would count every earlier run of this model, so iterations are limited.
        self.highs = new_highs(
            presolve="off",
            dual_feasibility_tolerance=DUAL_TOLERANCE,
            simplex_iteration_limit=100_000,
        )
        add_rows(self.highs, self.rows.lower, self.rows.upper)
        self.outside: Mask = np.ones(len(self.costs), dtype=bool)
        self.columns: Indices = np.zeros(0, dtype=np.intp)
        self.slots = np.zeros(0, dtype=np.int32)

    def begin(self, costs: Floats, needed: Mask) -> None:
        """Take new costs, and bring in the columns that may have to be other than zero."""
        self.costs = costs
        if len(self.columns) > SMALLEST_SET and len(self.columns) > 6 * np.count_nonzero(needed):
            self.clear()
        if len(self.columns) < len(costs):
            self._enter((needed & self.outside).nonzero()[0])
        self.highs.changeColsCost(len(self.slots), self.slots, costs[self.columns])

    def solve(self, lower: Floats, upper: Floats) -> Status:
        """Optimise over all columns, leaving the answer in `values` and `objective`."""
        highs = self.highs
        while True:
            columns = self.columns
            highs.changeColsBounds(len(columns), self.slots, lower[columns], upper[columns])
            highs.run()
            status = status_of(highs)
            solution = highs.getSolution()
            if len(columns) == len(self.costs):
                break
            waiting = self.outside & (upper > 0)
            if status is Status.OPTIMAL:
                self.duals = solution.row_dual
                entering = self._priced_in(waiting)
            else:
                entering = waiting.nonzero()[0]
            if not len(entering):
                break
            self._enter(entering)
        self.duals = solution.row_dual
        self.values = np.zeros(len(self.costs))
        self.values[self.columns] = solution.col_value
        self.objective = highs.getObjectiveValue()
        return status

    def reduced_costs(self) -> Floats:
        reduced: Floats = self.costs - self.transposed @ np.array(self.duals)
        return reduced

    def _priced_in(self, waiting: Mask) -> Indices:
        reduced = self.reduced_costs()
        entering = (waiting & (reduced > DUAL_TOLERANCE)).nonzero()[0]
        if len(entering) > ENTERING:
            return entering[np.argpartition(-reduced[entering], ENTERING)[:ENTERING]]
        return entering

    def _enter(self, columns: Indices) -> None:
        if len(columns):
            zeros = np.zeros(len(columns))
            add_columns(self.highs, self.rows.matrix[:, columns], self.costs[columns], zeros, zeros)
            self.outside[columns] = False
            self.columns = np.concatenate([self.columns, columns])
            self.slots = np.arange(len(self.columns), dtype=np.int32)

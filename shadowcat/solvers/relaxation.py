"""The linear relaxation, kept warm in HiGHS on a working set of rows and columns."""

from dataclasses import dataclass

import highspy
import numpy as np

from shadowcat.arrays import Floats, Indices, Mask
from shadowcat.solvers.base import Status
from shadowcat.solvers.highs import STATUSES, loaded, new_highs
from shadowcat.solvers.program import Program
from shadowcat.solvers.working_set import WorkingSet

DUAL_TOLERANCE = 1e-9
PRIMAL_TOLERANCE = 1e-7
MOST_ENTERING = 60
IDLE_STEPS = 64
CUT_OFF = highspy.HighsModelStatus.kObjectiveBound


@dataclass(slots=True)
class Bounds:
    lower: Floats
    upper: Floats
    row_lower: Floats
    row_upper: Floats


class Relaxation:
    """Other columns stand at zero until the duals price them in, and other rows until they break.

    HiGHS stops at a cutoff only when it minimises, so it sees the costs negated.
    """

    def __init__(self, program: Program) -> None:
        self.loaded = model = loaded(program)
        self.columns, self.rows = WorkingSet(model.matrix), WorkingSet(model.by_rows)
        # A time limit would count every earlier run of this model, so iterations are limited.
        self.highs = new_highs(
            presolve="off",
            dual_feasibility_tolerance=DUAL_TOLERANCE,
            simplex_iteration_limit=100_000,
        )
        self.highs.changeObjectiveSense(highspy.ObjSense.kMinimize)
        self.costs: Floats = np.zeros(len(program))
        self.values: Floats = np.zeros(len(program))
        self.duals: Floats = np.zeros(len(model.lower))
        self.reduced_costs = self.costs
        self.objective = 0.0
        self.bounds = Bounds(program.lower, program.upper, model.lower, model.upper)
        self._cutoff = -np.inf
        self._steps = 0
        # Pricing assumes that a column outside can only rise from zero.
        self._kept = (program.lower < 0).nonzero()[0]
        self._admit_columns(self._kept)
        self._admit_rows(((model.lower > 0) | (model.upper < 0)).nonzero()[0])

    def begin(self, costs: Floats, start: Floats) -> None:
        """Take new costs, and bring in every column that is not zero in `start`."""
        self.costs = costs
        self._steps += 1
        if self._steps % IDLE_STEPS == 0:
            self._release_idle()
        columns = self.columns
        self._admit_columns(np.logical_and(start, columns.outside).nonzero()[0])
        self.highs.changeColsCost(columns.size, columns.slots, -costs[columns.members])

    def solve(self, bounds: Bounds, cutoff: float = -np.inf) -> Status:
        """Optimise over the whole program. If nothing beats the cutoff, it counts as infeasible."""
        highs, columns, rows = self.highs, self.columns, self.rows
        lower, upper = bounds.lower, bounds.upper
        self._aim(bounds, cutoff)
        while True:
            held = columns.members
            highs.changeColsBounds(columns.size, columns.slots, lower[held], upper[held])
            highs.run()
            ending = highs.getModelStatus()
            status = Status.INFEASIBLE if ending == CUT_OFF else STATUSES.get(ending, Status.FAULT)
            waiting = np.logical_and(upper, columns.outside)
            if status is Status.OPTIMAL or ending == CUT_OFF:
                self._read_solution()
                entering = _best(
                    waiting & (self.reduced_costs > DUAL_TOLERANCE), self.reduced_costs
                )
            else:
                entering = self._rescuers(waiting)
            broken = self._broken_rows() if status is Status.OPTIMAL and not rows.complete else ()
            if not len(entering) and not len(broken):
                return status
            self._admit_columns(entering)
            self._admit_rows(np.asarray(broken, dtype=np.intp))

    def _aim(self, bounds: Bounds, cutoff: float) -> None:
        old, self.bounds = self.bounds, bounds
        if bounds.row_lower is not old.row_lower or bounds.row_upper is not old.row_upper:
            rows, held = self.rows, self.rows.members
            low, high = bounds.row_lower[held], bounds.row_upper[held]
            self.highs.changeRowsBounds(rows.size, rows.slots, low, high)
        if cutoff != self._cutoff:
            self._cutoff = cutoff
            self.highs.setOptionValue("objective_bound", -cutoff)

    def _read_solution(self) -> None:
        solution = self.highs.getSolution()
        self.objective = -self.highs.getObjectiveValue()
        self.values = np.zeros(len(self.costs))
        self.values[self.columns.members] = solution.col_value
        self.duals = np.zeros(len(self.duals))
        self.duals[self.rows.members] = solution.row_dual
        self.reduced_costs = self.costs + self.loaded.transposed @ self.duals
        if self._steps % 4 == 0:
            self.columns.last_used[self.values != 0] = self._steps
            self.rows.last_used[self.duals != 0] = self._steps

    def _rescuers(self, waiting: Mask) -> Indices:
        """Columns that could make an infeasible working set feasible, by its dual ray."""
        if self.highs.getDualRayExist()[1]:
            ray = np.zeros(len(self.duals))
            ray[self.rows.members] = self.highs.getDualRay()[2]
            waiting = waiting & (self.loaded.transposed @ ray > DUAL_TOLERANCE)
        return _best(waiting, self.costs, max(MOST_ENTERING, self.columns.size // 2))

    def _broken_rows(self) -> Indices:
        activity = self.loaded.product @ self.values
        excess = np.maximum(self.bounds.row_lower - activity, activity - self.bounds.row_upper)
        return np.asarray(((excess > PRIMAL_TOLERANCE) & self.rows.outside).nonzero()[0])

    def _admit_columns(self, new: Indices) -> None:
        if len(new):
            entries, zeros = self.columns.admit(new, self.rows, self._steps), np.zeros(len(new))
            self.highs.addCols(len(new), -self.costs[new], zeros, zeros, *entries)

    def _admit_rows(self, new: Indices) -> None:
        if len(new):
            entries = self.rows.admit(new, self.columns, self._steps)
            lower, upper = self.bounds.row_lower[new], self.bounds.row_upper[new]
            self.highs.addRows(len(new), lower, upper, *entries)

    def _release_idle(self) -> None:
        """Only nonbasic columns and basic rows can go without spoiling the basis."""
        status, basic = self.highs.getBasicVariables()
        if status != highspy.HighsStatus.kOk:
            return
        since = self._steps - 2 * IDLE_STEPS
        self.columns.last_used[self._kept] = self._steps
        nonbasic = ~np.isin(self.columns.slots, basic)
        self.highs.deleteCols(*self.columns.release(nonbasic, since))
        self.highs.deleteRows(*self.rows.release(np.isin(-1 - self.rows.slots, basic), since))


def _best(candidates: Mask, worth: Floats, most: int = MOST_ENTERING) -> Indices:
    found = candidates.nonzero()[0]
    return found[np.argpartition(-worth[found], most)[:most]] if len(found) > most else found

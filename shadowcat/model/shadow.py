"""The program of one test, and the way from a list of items back into it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.blueprint import Blueprint
from shadowcat.model.builder import build_program, columns_of
from shadowcat.solvers.program import FEASIBILITY


class ShadowModel:
    def __init__(self, blueprint: Blueprint) -> None:
        self.bank = blueprint.bank
        self.program = build_program(blueprint, tallies=True)
        self._slack = np.flatnonzero(~self.program.integer)
        entries = self.program.matrix[:, self._slack].tocsc()
        self._rows, self._signs = entries.indices, entries.data
        largest = [np.abs(self.program.rows[row].coefficients).max() for row in self._rows]
        # The most that one item can change the cost of the soft rules.
        self.soft_reach = float(self.program.penalties[self._slack] @ largest)

    def values_of(self, items: Sequence[int]) -> Floats:
        """The columns of a test of just these items, with soft rules giving way as they must."""
        program = self.program
        values = np.zeros(len(program))
        values[columns_of(self.bank, items)] = 1
        if len(self._slack):
            bounds = np.where(
                self._signs > 0, program.row_lower[self._rows], program.row_upper[self._rows]
            )
            needed = self._signs * (bounds - (program.matrix @ values)[self._rows])
            values[self._slack] = np.maximum(needed, 0)
        return values

    def is_valid(self, items: Sequence[int]) -> bool:
        return bool(self.program.excess(self.values_of(items)).max() <= FEASIBILITY)

    def given_way(self, items: Sequence[int]) -> dict[str, float]:
        """The soft rules that a test breaks, and by how many units."""
        amounts: dict[str, float] = defaultdict(float)
        if len(self._slack):
            for row, amount in zip(self._rows, self.values_of(items)[self._slack], strict=True):
                if amount > FEASIBILITY:
                    amounts[self.program.rows[row].rule] += float(amount)
        return dict(amounts)

"""Items and testlets that every valid test holds, or that none can."""

from dataclasses import dataclass, replace

import numpy as np

from shadowcat import settings
from shadowcat.arrays import Indices, Mask
from shadowcat.blueprint import Blueprint
from shadowcat.diagnosis.conflicts import find_conflict
from shadowcat.diagnosis.elastic import Budget, Elastic, hard_rules
from shadowcat.solvers import Program, Status, Step, make_solver

LOOSE_GAP = 0.9  # any test with a new column in it is progress


@dataclass(frozen=True, eq=False)
class Pinned:
    """Columns that these rules together hold at one value."""

    columns: Indices
    rules: list[str]


def pinned_columns(
    program: Program,
    step: Step,
    suspects: Mask,
    value: int,
    budget: Budget,
    kinds: Indices | None = None,
) -> Indices:
    """The suspects that are `value` in every solution; none, if time runs out before the proof.

    Each solve clears as many as it can, and with them all others of the same kind.
    """
    options = settings.Solver(gap=0 if value else LOOSE_GAP, time_limit=budget.share)
    solver, suspects = make_solver(program, options), suspects.copy()
    kinds = np.arange(len(suspects)) if kinds is None else kinds
    while suspects.any() and not budget.spent:
        columns, gains = np.flatnonzero(suspects), np.zeros(len(program))
        gains[columns[np.unique(kinds[columns], return_index=True)[1]]] = -1 if value else 1
        outcome = budget.note(solver.solve(replace(step, gains=gains)))
        if outcome.values is None:
            break
        cleared = columns[outcome.values[columns] != value]
        if not len(cleared):
            return columns if outcome.status is Status.OPTIMAL else columns[:0]
        suspects &= ~np.isin(kinds, kinds[cleared])
    return np.zeros(0, dtype=np.intp)


def pinned_by_rules(blueprint: Blueprint, elastic: Elastic, value: int) -> list[Pinned]:
    """The item and testlet columns that are always `value`, grouped by the rules to blame."""
    kinds = _kinds(blueprint)

    def among(suspects: Indices, held: list[str]) -> Indices:
        mask, step = np.isin(np.arange(len(kinds)), suspects), elastic.holding(held)
        alike = None if value else kinds
        return pinned_columns(elastic.program, step, mask, value, elastic.budget, alike)

    def blame(column: int) -> list[str]:
        pin = (column, 1 - value)
        return find_conflict(elastic, elastic.names, lambda held: elastic.holding(held, pin)) or []

    groups, left = [], among(np.arange(len(kinds)), elastic.names)
    while len(left):
        rules = blame(int(left[0]))
        columns = np.union1d(among(left, rules), left[:1]) if rules else left
        groups.append(Pinned(columns, rules))
        left = np.setdiff1d(left, columns)
    return groups


def _kinds(blueprint: Blueprint) -> Indices:
    """Columns of one kind have the same testlet and coefficients, so they can change places."""
    bank, rng = blueprint.bank, np.random.default_rng(0)
    signatures = np.append(bank.testlets.of_item, -2.0 - np.arange(len(bank.testlets)))
    for rule in hard_rules(blueprint):
        for row in blueprint.rows[rule.id]:
            signatures[row.columns] += rng.random() * row.coefficients
    return np.unique(signatures, return_inverse=True)[1]

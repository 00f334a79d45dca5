"""Solvers by name."""

from collections.abc import Callable

from shadowcat import settings
from shadowcat.solvers.base import Solver
from shadowcat.solvers.fast import FastHighs
from shadowcat.solvers.plain import ColdHighs
from shadowcat.solvers.program import Program

SOLVERS: dict[str, Callable[[Program, float, float], Solver]] = {
    "highs": FastHighs,
    "highs-cold": ColdHighs,
}


def make_solver(program: Program, options: settings.Solver) -> Solver:
    solver = settings.look_up(SOLVERS, options.name, "solver.name")
    return solver(program, options.gap, options.time_limit)

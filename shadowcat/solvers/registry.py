"""Solvers by name."""

from collections.abc import Callable

from shadowcat import settings
from shadowcat.solvers.base import Solver
from shadowcat.solvers.fast import FastHighs
from shadowcat.solvers.mip import MipHighs
from shadowcat.solvers.plain import ColdHighs
from shadowcat.solvers.program import Program

SOLVERS: dict[str, Callable[[Program, float, float], Solver]] = {
    "highs": FastHighs,
    "highs-cold": ColdHighs,
}


def make_solver(program: Program, options: settings.Solver, warm: bool = True) -> Solver:
    """`warm` says that many similar steps will follow, which is what the fast path is for."""
    solver = settings.look_up(SOLVERS, options.name, "solver.name")
    if solver is FastHighs and not warm:
        solver = MipHighs
    return solver(program, options.gap, options.time_limit)

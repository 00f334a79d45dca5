"""The order in which the methods are tried."""

from shadowcat.forms.model import Model, Part
from shadowcat.forms.search import Search
from shadowcat.solvers import Status


def run(search: Search) -> None:
    solve_plainly(search, search.seconds_left)


def solve_plainly(search: Search, seconds: float) -> None:
    problem, gap = search.problem, search.options.gap
    model = Model(problem, [Part([form]) for form in range(problem.count)])
    if search.best:
        model.start_from(search.best)
    outcome = search.solve(model, seconds, gap)
    if outcome.values is not None:
        search.offer(model.items(outcome.values))
    search.learn(model, outcome, gap)
    if outcome.status is Status.FAULT:
        search.stopped = Status.FAULT

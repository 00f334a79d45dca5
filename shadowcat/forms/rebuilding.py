"""Solving for one or two forms at a time, which can trade testlets and many items at once."""

from shadowcat.forms.model import Model, Part
from shadowcat.forms.problem import Solution
from shadowcat.forms.search import Search
from shadowcat.forms.stages import solve_in_stages
from shadowcat.forms.union import Promise

SECONDS = 0.3
GROWTH, MOST_FREEDOM = 1.25, 50.0
WEAKEST, ALONE = 0.7, 0.3  # how often the weakest form is rebuilt, and how often just one form


class Rebuilder:
    """Freedom grows while the solver finishes in time, and shrinks when it does not.

    It is the share of the forms' items that may go, and of others that may come in.
    """

    def __init__(self, search: Search, promise: Promise) -> None:
        self.search, self.promise = search, promise
        self.freedom = {1: 1.0, 2: 0.8}  # by the number of forms

    def rebuild(self, start: Solution) -> Solution:
        """Valid forms, which may be worse than `start`."""
        search, forms = self.search, self._forms(start)
        freedom = self.freedom[len(forms)]
        model = self._neighbourhood(start, forms, freedom)
        values, finished = solve_in_stages(search, model, SECONDS, search.options.gap / 2)
        self.freedom[len(forms)] = min(freedom * GROWTH ** (1 if finished else -2), MOST_FREEDOM)
        if values is None:
            return start
        rebuilt = dict(zip(forms, model.items(values), strict=True))
        return search.offer([rebuilt.get(form, old) for form, old in enumerate(start.items)])

    def _forms(self, start: Solution) -> list[int]:
        rng, count = self.search.rng, len(start.items)
        first = int(start.worths.argmin() if rng.random() < WEAKEST else rng.integers(count))
        if count == 1 or (rng.random() < ALONE and not self.search.problem.sharing.split):
            return [first]
        return [first, int(first + rng.integers(1, count)) % count]

    def _neighbourhood(self, start: Solution, forms: list[int], freedom: float) -> Model:
        search, problem, held = self.search, self.search.problem, start.held
        own = held[forms].any(axis=0)
        free = ~own & (held.sum(axis=0) < problem.sharing.most)
        pool = own | self.promise.sample(free, freedom * own.sum(), search)
        settled = {form: held[form] for form in range(problem.count) if form not in forms}
        model = Model(problem, [Part([form], pool) for form in forms], settled)
        model.step.lower[model.units[(search.luck() > freedom) & (held[forms] > 0)]] = 1
        model.start_from(start)
        return model

"""The order in which the methods are tried. Any of them may close the gap and end the search."""

from math import inf

import numpy as np

from shadowcat.arrays import Mask
from shadowcat.forms.dealing import deal, deal_greedily
from shadowcat.forms.model import Model, Part
from shadowcat.forms.problem import Solution
from shadowcat.forms.rebuilding import Rebuilder
from shadowcat.forms.search import EXACT, Search
from shadowcat.forms.swaps import swap_items
from shadowcat.forms.union import Promise, choose_union, relax_union
from shadowcat.solvers import Status

DEALING_SPARES = (20, 300, inf)  # items beyond those that the relaxation uses
SWAPPING_SPARE = 1000
PATIENCE = 400  # swaps
IDLE_ROUNDS = 4
MANY_COLUMNS = 30_000  # for dealing with an eye on the later forms


def run(search: Search) -> None:
    problem = search.problem
    if problem.count == len(problem.goal.values) == 1:
        solve_plainly(search, None, 1.0)
        return
    strategy = Strategy(search, relax_union(search))
    steps = (strategy.start, strategy.start_from_union, strategy.explore, strategy.prove)
    for step in (*steps, strategy.persist):
        if not search.over:
            step()


class Strategy:
    def __init__(self, search: Search, promise: Promise) -> None:
        self.search, self.problem, self.promise = search, search.problem, promise
        self.kinds = len(self.problem.alike(range(self.problem.count)))
        self.rebuilder = Rebuilder(search, promise)
        pools = {(pool := promise.best(spare)).sum(): pool for spare in DEALING_SPARES}
        self.pools = list(pools.values())

    def start(self) -> None:
        search, forms = self.search, None
        large = self.problem.count * self.kinds * self.pools[0].sum() > MANY_COLUMNS
        if large and not self.problem.sharing.split:
            forms = deal_greedily(search, self.promise, search.seconds_left / 2)
        if forms := forms or deal(search, self.pools, search.seconds_left / 3, rough=True):
            self._swap(forms)

    def start_from_union(self) -> None:
        """Whole items tighten the bound. Testlets, which swaps move badly, are dealt anew."""
        search = self.search
        if self.problem.count == 1 or search.affordable(self._needed()) < 2 * self.kinds:
            return
        union = choose_union(search, self._needed(), search.seconds_left / 10)
        if (
            union is not None
            and not search.over
            and (self.problem.bank.testlets or not search.best)
        ):
            pools = [union, *self.pools]
            if forms := deal(search, pools, search.seconds_left / 4, rough=False):
                self._swap(forms)

    def explore(self) -> None:
        self._improve(IDLE_ROUNDS, until=self.search.seconds_left / 2)

    def prove(self) -> None:
        """The plain model, which is also the last resort. It rarely helps with many forms."""
        search, pool, count = self.search, self._needed(), self.problem.count
        if search.affordable(pool) >= count:
            solve_plainly(search, pool, 1.0 if count <= 2 or not search.best else 1 / (count - 1))
        elif not search.best:
            pools = [pool for pool in self.pools if search.affordable(pool) >= count]
            solve_plainly(search, (pools or self.pools[:1])[-1], 1.0)

    def persist(self) -> None:
        self._improve(inf, until=0.0)

    def _improve(self, idle_rounds: float, until: float) -> None:
        search, current, idle = self.search, self.search.best, 0
        swaps_are_free = self.problem.whole_testlets or not self.problem.bank.testlets
        while current and idle < idle_rounds and search.seconds_left > until and not search.over:
            trial = self.rebuilder.rebuild(current)
            if swaps_are_free or not np.array_equal(trial.held, current.held):
                trial = self._swap(trial)
            idle = 0 if trial.worth > current.worth + EXACT else idle + 1
            if trial.worth >= current.worth - EXACT:
                current = trial

    def _swap(self, start: Solution) -> Solution:
        pool = self.promise.best(SWAPPING_SPARE) & self._needed()
        return swap_items(self.search, start, pool, PATIENCE)

    def _needed(self) -> Mask:
        """All that forms as good as the best so far could hold."""
        if (best := self.search.best) is None:
            return np.ones(self.problem.units, dtype=bool)
        return np.asarray(self.promise.beyond(best.worth) | best.held.any(axis=0))


def solve_plainly(search: Search, pool: Mask | None, share: float) -> None:
    """Give the plain model a share of the time. Once there are forms, `pool` holds any better."""
    problem = search.problem
    model = Model(problem, [Part([form], pool) for form in range(problem.count)])
    complete = bool(pool is None or search.best or pool.all())
    # A solver's gap is not quite the search's where there are penalties or a tolerance.
    for gap in (search.options.gap, 0.0):
        if search.best:
            model.start_from(search.best)
        outcome = search.solve(model.program, model.step, search.seconds_left * share, gap)
        if outcome.values is not None:
            search.offer(model.items(outcome.values))
        if complete:
            search.learn(model, outcome, gap)
        if outcome.status is Status.FAULT:
            search.stopped = Status.FAULT
        if search.over or outcome.status is not Status.OPTIMAL or not complete:
            return

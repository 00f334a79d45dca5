"""Chooses the posterior that suits a bank, and refuses what it cannot honour."""

from collections.abc import Callable

from shadowcat import settings
from shadowcat.bank import Bank
from shadowcat.errors import InputError
from shadowcat.posterior.base import Posterior
from shadowcat.posterior.battery import BatteryPosterior
from shadowcat.posterior.grid import Grid
from shadowcat.posterior.joint import JointPosterior
from shadowcat.posterior.population import Population
from shadowcat.posterior.single import Estimators, SinglePosterior

Factory = Callable[[Population], Posterior]


class Scorer:
    def __init__(self, bank: Bank, prior: Population, options: settings.Scoring) -> None:
        self.bank = bank if options.testlet_effects else bank.with_testlet_variances(0.0)
        self.prior = prior
        self.options = options
        reach = (float((prior.mean - 4 * prior.sd).min()), float((prior.mean + 4 * prior.sd).max()))
        self.range = (options.range[0], options.range[1]) if options.range else reach
        if options.range and bank.dimensions > 1:
            raise InputError("scoring.range: only a test of one dimension can have a range")
        if bank.dimensions == 1:
            self._factory = self._single()
        else:
            self._factory = self._battery() if bank.membership.groups("subpool") else self._joint()

    def start(self, prior: Population | None = None) -> Posterior:
        return self._factory(prior or self.prior)

    def _single(self) -> Factory:
        if self.bank.has_testlet_effects:
            methods = self._methods("a bank with testlet variances", "eap", "map", "ml")
        else:
            methods = self._methods("one dimension", "eap", "map", "ml", "wle")
        estimators = Estimators(*methods, self.range, truncated=self.options.range is not None)
        grid = Grid.suiting(self.bank, self.prior, self.range)
        return lambda prior: SinglePosterior(grid, prior, estimators)

    def _battery(self) -> Factory:
        self._methods("a battery", "eap")
        grid = Grid.suiting(self.bank, self.prior, self.range)
        return lambda prior: BatteryPosterior(grid, prior)

    def _joint(self) -> Factory:
        if self.bank.draws is not None or len(self.prior.means) > 1:
            raise InputError("parameter draws work with one dimension, or in a battery")
        _, final = self._methods("several dimensions", "eap", "map")
        interim = self.options.interim or "map"
        return lambda prior: JointPosterior(self.bank, prior, interim, final)

    def _methods(self, case: str, *allowed: str) -> tuple[str, str]:
        interim, final = self.options.interim or self.options.method, self.options.method
        for method in (final, interim):
            if method not in allowed:
                raise InputError(
                    f"scoring: {method!r} cannot score {case}; use {', '.join(allowed)}"
                )
        return interim, final

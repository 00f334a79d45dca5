"""Several abilities and the testlet effects together, by their joint mode. There is no grid."""

from math import sqrt

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.bank import Bank
from shadowcat.posterior.base import NODE_WEIGHTS, NODES, Estimate, Posterior
from shadowcat.posterior.importance import reweighted_moments
from shadowcat.posterior.population import Population

INTERIM_TOLERANCE = 1e-3
FINAL_TOLERANCE = 1e-7
MAX_ITERATIONS = 200
SAMPLE_SIZE = 1024


class JointPosterior(Posterior):
    """The unknowns are the abilities, then one standardised effect for each answered testlet."""

    def __init__(self, bank: Bank, prior: Population, interim: str, final: str) -> None:
        super().__init__(bank, prior)
        self.interim_method, self.final_method = interim, final
        self.mode = prior.mean.copy()
        self.joint_covariance = self._covariance = prior.covariance
        self._centre, self._precision = prior.mean, prior.precision
        self._loadings = np.zeros((0, bank.dimensions))
        self._place_of: dict[int, int] = {}

    def absorb(self, item: int, score: int) -> None:
        bank = self.bank
        testlet = int(bank.testlets.of_item[item])
        variance = bank.testlet_variances[testlet] if testlet >= 0 else 0.0
        if variance and testlet not in self._place_of:
            self._add_effect(testlet)
        row = np.zeros((1, len(self.mode)))
        row[0, : bank.dimensions] = bank.model.slopes[item]
        if variance:
            row[0, self._place_of[testlet]] = -bank.model.total_slopes[item] * sqrt(variance)
        self._loadings = np.concatenate([self._loadings, row])

    def estimate(self) -> None:
        self._model = self.bank.model.take(self.items)
        self._climb(INTERIM_TOLERANCE)
        estimate = self._summary(self.interim_method)
        self.theta, self.se = tuple(estimate.theta.tolist()), tuple(estimate.se.tolist())
        self._covariance = estimate.covariance

    def final(self) -> Estimate:
        if not self.items:
            return Estimate(self.prior.mean, self.prior.covariance)
        interim = self.mode, self.joint_covariance
        self._climb(FINAL_TOLERANCE)
        estimate = self._summary(self.final_method)
        self.mode, self.joint_covariance = interim
        return estimate

    @property
    def covariance(self) -> Floats:
        return self._covariance

    def covariance_at(self, theta: Floats) -> Floats:
        """The covariance of ability, were its estimate at `theta`."""
        point = np.append(theta, self.mode[len(theta) :])
        return self._inverse_information(self._loadings @ point)[: len(theta), : len(theta)]

    def effect(self, testlet: int) -> float:
        return self._effect_at(self.mode, testlet) if testlet in self._place_of else 0.0

    def expected_information(self) -> Floats:
        """The trace of each item's information, by Gauss-Hermite quadrature over its predictor."""
        model = self.bank.model
        sds = np.sqrt(((model.slopes @ self.covariance) * model.slopes).sum(axis=1))
        weights = model.weights(model.predictors(self.theta) + np.outer(NODES, sds))
        return np.asarray(NODE_WEIGHTS @ weights * (model.slopes**2).sum(axis=1))

    def _add_effect(self, testlet: int) -> None:
        place = self._place_of[testlet] = len(self.mode)
        self.mode, self._centre = np.append(self.mode, 0.0), np.append(self._centre, 0.0)
        precision = np.eye(place + 1)
        precision[:place, :place] = self._precision
        self._precision = precision
        self._loadings = np.column_stack([self._loadings, np.zeros(len(self._loadings))])

    def _climb(self, tolerance: float) -> None:
        """Fisher scoring, with steps that are capped, and damped if they swing to and fro."""
        answered = (np.array(self.scores), np.arange(len(self.items)))
        damping, previous = 1.0, np.zeros(len(self.mode))
        for _ in range(MAX_ITERATIONS):
            z = self._loadings @ self.mode
            pull = self._precision @ (self.mode - self._centre)
            gradient = self._model.gradients(z)[answered] @ self._loadings - pull
            self.joint_covariance = self._inverse_information(z)
            step = self.joint_covariance @ gradient
            size = sqrt(max(step @ gradient, 0.0))  # in posterior SDs
            if step @ previous < -0.5 * (previous @ previous):
                damping /= 2
            self.mode, previous = self.mode + step * (damping / max(size / 2, 1)), step
            if size < tolerance:
                return

    def _inverse_information(self, z: Floats) -> Floats:
        information = (self._loadings.T * self._model.weights(z)) @ self._loadings
        return np.asarray(np.linalg.inv(self._precision + information), dtype=float)

    def _summary(self, method: str) -> Estimate:
        centre, covariance, sample = self.mode, self.joint_covariance, None
        if method == "eap":
            freedom = 6 + 4 * len(centre)
            centre, covariance, sample = reweighted_moments(
                self._log_density, centre, covariance, SAMPLE_SIZE, freedom
            )
        size = self.bank.dimensions
        effects = {testlet: self._effect_at(centre, testlet) for testlet in self._place_of}
        return Estimate(centre[:size], covariance[:size, :size], effects, sample)

    def _effect_at(self, point: Floats, testlet: int) -> float:
        return float(point[self._place_of[testlet]]) * sqrt(self.bank.testlet_variances[testlet])

    def _log_density(self, points: Floats) -> Floats:
        size = self.bank.dimensions
        prior = self.prior.log_density(points[:, :size]) - (points[:, size:] ** 2).sum(axis=1) / 2
        likelihood = self._model.log_likelihoods(points @ self._loadings.T, self.scores)
        return np.asarray(prior + likelihood.sum(axis=1))

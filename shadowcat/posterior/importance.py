"""Posterior moments by importance sampling on fixed points, so that a score never varies."""

from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import fdtri

from shadowcat.arrays import Floats


def reweighted_moments(
    log_density: Callable[[Floats], Floats],
    centre: Floats,
    covariance: Floats,
    size: int,
    freedom: float,
) -> tuple[Floats, Floats, float]:
    """The mean, covariance and effective sample size, proposing from a multivariate t."""
    standard, log_proposal = _standard_points(len(centre), size, freedom)
    points = centre + standard @ np.linalg.cholesky(covariance).T
    log_weights = log_density(points) - log_proposal
    weights = np.exp(log_weights - log_weights.max())
    weights /= weights.sum()
    mean = weights @ points
    deviations = points - mean
    return mean, (deviations.T * weights) @ deviations, float(1 / (weights @ weights))


@cache
def _standard_points(dimensions: int, size: int, freedom: float) -> tuple[Floats, Floats]:
    """Antithetic pairs, with balanced directions and radii at even quantiles."""
    count = max(size // 2, 4 * dimensions)
    directions = np.random.default_rng(0).standard_normal((count, dimensions))
    for _ in range(5):
        directions = np.linalg.qr(directions)[0].astype(float)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    squares = dimensions * fdtri(dimensions, freedom, (np.arange(count) + 0.5) / count)
    half = directions * np.sqrt(squares)[:, None]
    log_proposal = -(freedom + dimensions) / 2 * np.log1p(squares / freedom)
    return np.vstack([half, -half]), np.tile(log_proposal, 2)

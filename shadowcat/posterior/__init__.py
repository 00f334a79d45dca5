"""Beliefs about one examinee's ability."""

from shadowcat.posterior.base import Estimate, Posterior
from shadowcat.posterior.population import Population
from shadowcat.posterior.scorer import Scorer

__all__ = ["Estimate", "Population", "Posterior", "Scorer"]

"""Simulated examinees. Each one's ability and responses follow from the seed and the name alone."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from shadowcat.arrays import Floats, Indices
from shadowcat.design import Design
from shadowcat.session.state import stream


@dataclass(frozen=True, eq=False)
class Simulee:
    name: str
    number: int
    theta: Floats | None = None  # drawn from the population, unless responses are recorded
    scores: Indices | None = None  # recorded, for each item of the bank; -1 is a gap
    entry: dict[str, Any] = field(default_factory=dict)  # further arguments of Design.start


def ability_and_scores(
    design: Design, simulee: Simulee, seed: int
) -> tuple[Floats | None, Indices]:
    """A score for every item, whether or not it is given, so that designs can share responses."""
    if simulee.scores is not None:
        return simulee.theta, simulee.scores
    bank, rng = design.bank, stream(seed, simulee.name, "responses")
    uniforms = rng.random(len(bank))
    effects = rng.standard_normal(len(bank.testlets)) * np.sqrt(bank.testlet_variances)
    theta = simulee.theta
    if theta is None:
        theta = design.population.sample(stream(seed, simulee.name, "ability"))
    z = bank.model.predictors(theta)
    if bank.has_testlet_effects:
        z -= bank.model.total_slopes * np.append(effects, 0.0)[bank.testlets.of_item]
    scores = (bank.model.probabilities(z).cumsum(axis=0) < uniforms).sum(axis=0)
    return theta, np.minimum(scores, bank.model.top_scores)

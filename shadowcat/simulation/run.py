"""A whole simulation."""

from dataclasses import dataclass

import pandas as pd

from shadowcat.design import Design
from shadowcat.simulation.block import run_block
from shadowcat.simulation.simulees import Simulee


@dataclass(frozen=True, eq=False)
class Simulation:
    examinees: pd.DataFrame
    steps: pd.DataFrame


def simulate(design: Design, n: int = 1000, seed: int = 0) -> Simulation:
    exposure = design.engine.exposure
    usage, size = (exposure.no_usage(), 38) if exposure else (None, 250)
    blocks = []
    for first in range(0, n, size):
        simulees = [Simulee(str(i + 1), i) for i in range(first, min(first + size, n))]
        blocks.append(block := run_block(design, simulees, seed, usage))
        if usage and block.usage:
            usage += block.usage
    examinees = pd.concat([block.examinees for block in blocks], ignore_index=True)
    return Simulation(examinees, pd.concat([block.steps for block in blocks], ignore_index=True))

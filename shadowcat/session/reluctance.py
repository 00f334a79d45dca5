"""The items and testlets that an examinee should get only if no valid test does without them."""

from collections.abc import Sequence

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.model import columns_of
from shadowcat.session.engine import Engine
from shadowcat.session.state import State, unpack

# On the scale of ineligibility, which runs from 1 to 9.
SEEN = 30
WITHDRAWN = 3000


class Reluctance:
    def __init__(self, engine: Engine, state: State) -> None:
        self.exposure, bank, admission = engine.exposure, engine.bank, state.admission
        self._by_segment: Floats | None = None
        if not (self.exposure or admission.seen or state.withdrawn):
            return
        personal = np.zeros(len(bank) + len(bank.testlets))
        if admission.seen:
            personal[columns_of(bank, bank.rows(admission.seen))] = SEEN
        personal[bank.rows(state.withdrawn)] = WITHDRAWN
        self._by_segment = personal[None]
        if self.exposure:
            self.ineligible = unpack(admission.ineligible, len(self.exposure.edges) + 1)
            self._by_segment = personal + self.ineligible

    def at(self, theta: Sequence[float]) -> Floats | None:
        if self._by_segment is None:
            return None
        weights: Floats = self._by_segment[self.exposure.segment(theta) if self.exposure else 0]
        return weights

"""One examinee's adaptive test. Simulation and live delivery both drive this class."""

from collections.abc import Iterable
from numbers import Real

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.criteria import Examinee
from shadowcat.errors import AnswerError
from shadowcat.exposure import Usage
from shadowcat.model import columns_of
from shadowcat.session.assembler import Shadow
from shadowcat.session.engine import Engine
from shadowcat.session.reluctance import WITHDRAWN, Reluctance
from shadowcat.session.result import Result
from shadowcat.session.state import State, Turn

REMEMBERED_DEPTH = 12  # later programs hardly ever recur


class Session:
    """`state` is the whole record; everything else here is rebuilt from it.

    Under exposure control the finished test is counted in `usage`, if that is given.
    """

    def __init__(self, engine: Engine, state: State, usage: Usage | None = None) -> None:
        self.engine, self.state, self._usage = engine, state, usage
        self.posterior = engine.posterior_for(state.admission)
        self._examinee = Examinee(self.posterior, state.admission.random)
        self._reluctance = Reluctance(engine, state)
        self._typical = engine.is_typical(state.admission)
        self._field_items = engine.field_test.schedule(state.admission) if engine.field_test else []
        self._given: list[int] = []
        program = engine.assembler.program
        self._bounds = program.lower.copy(), program.upper.copy()
        if state.admission.excluded:
            self._bounds[1][engine.bank.rows(state.admission.excluded)] = 0
        self._shadow = self._replay()

    def next_item(self) -> str | None:
        """The ID of the item to give, the same until it is answered; None once the test is over."""
        if self.state.reason is None and self.pending is None:
            self._select()
        return self.pending

    def answer(self, item: str, score: int) -> None:
        """Record the score of the pending item. A refused answer changes nothing."""
        engine, item = self.engine, str(item)
        if item != self.pending:
            waiting = f"the pending item is {self.pending}" if self.pending else "none is pending"
            raise AnswerError(f"item {item} cannot be answered: {waiting}")
        row = engine.bank.index.get(item)
        top = engine.top_score(row)
        if not isinstance(score, int | Real | np.bool_) or score not in range(top + 1):
            raise AnswerError(
                f"item {item} is scored in whole numbers from 0 to {top}, not {score!r}"
            )
        turn = self.state.turns[-1]
        turn.score = int(score)
        if row is not None:
            self.posterior.update([(row, turn.score)])
        turn.theta, turn.se = self.posterior.theta, self.posterior.se

    def result(self) -> Result:
        """The final scores, or those of the answers so far if the test is still under way."""
        self.next_item()
        reason, model = self.state.reason, self.engine.assembler.model
        given_way = model.given_way(self.posterior.items) if reason else {}
        events = tuple(turn.event for turn in self.state.turns if turn.event)
        return self.engine.reporter.result(self.posterior, reason, given_way, events)

    def end(self) -> None:
        """End the test now, although the rules may not yet hold."""
        if self.state.reason is None:
            self._finish("ended")

    def withdraw(self, items: Iterable[str]) -> None:
        """From now on, give these items only if no valid test is left without them."""
        ids = [self.engine.bank.ids[row] for row in self.engine.bank.rows(items)]
        self.state.withdrawn = list(dict.fromkeys([*self.state.withdrawn, *ids]))
        self._reluctance = Reluctance(self.engine, self.state)

    def count_in(self, usage: Usage) -> None:
        """Add this test to exposure counts."""
        if exposure := self.engine.exposure:
            columns = columns_of(self.engine.bank, self._given)
            exposure.record(usage, self._reluctance.ineligible, columns, self.posterior.theta)

    def to_json(self) -> str:
        return self.state.to_json()

    @property
    def pending(self) -> str | None:
        turns = self.state.turns
        waiting = turns and turns[-1].score is None and self.state.reason is None
        return turns[-1].item if waiting else None

    def _select(self) -> None:
        """One step: stop, or reassemble if it is time, and give the best item allowed."""
        engine, given = self.engine, self._given
        reason = "length" if len(given) == engine.blueprint.max_length else None
        if reason or self._stage_is_over():
            met = self._stopping_rule_met()
            if reason or (met and engine.assembler.model.is_valid(given)):
                reason = met or reason
            else:
                self._reassemble(shortest=met is not None)
                reason = None if self._shadow.gains else "no longer test"
        item = None if reason else self._choose()
        if self._field_item_is_due(item):
            self.state.turns.append(Turn(self._field_items.pop(0)[1], {}, "field test"))
        elif item is None:
            self._finish(reason)
        else:
            self._give(item)

    def _stopping_rule_met(self) -> str | None:
        if self._given:
            for reason, is_met in self.engine.stopping.items():
                if is_met(self.posterior):
                    return reason
        return None

    def _stage_is_over(self) -> bool:
        engine, planned = self.engine, self._shadow.gains
        stages, withdrawn = engine.settings.selection.stages, self.state.withdrawn
        if not planned or any(engine.bank.index[item] in planned for item in withdrawn):
            return True
        if isinstance(stages, tuple):
            return len(self._given) + 1 in stages or not self._given
        if stages or engine.blueprint.whole_testlets:
            return not any(map(self._continues_testlet, planned))
        return True

    def _continues_testlet(self, item: int) -> bool:
        testlet_of = self.engine.testlet_of
        return bool(self._given) and testlet_of[item] == testlet_of[self._given[-1]] >= 0

    def _reassemble(self, shortest: bool) -> None:
        assembler, last = self.engine.assembler, self._shadow.values
        recurs = self._typical and len(self._given) < REMEMBERED_DEPTH and not self.state.withdrawn
        history = (*self._given, *self.posterior.scores) if recurs else None
        if recurs and (known := assembler.recall(history)):
            self._shadow = known
            return
        gains = self.engine.criterion(self._examinee)
        reluctance = self._reluctance.at(self.posterior.theta)
        self._shadow = assembler.assemble(gains, self._bounds, last, reluctance, shortest)
        if not self._shadow.gains and reluctance is not None:
            # Better an ineligible item than a test that ends before its stopping rule is met.
            only_withdrawn: Floats = reluctance * (reluctance >= WITHDRAWN)
            self._shadow = assembler.assemble(gains, self._bounds, last, only_withdrawn, shortest)
        if recurs:
            assembler.remember(history, self._shadow)

    def _choose(self) -> int:
        sequencer, given = self.engine.sequencer, self._given
        luck = self._examinee.lottery[len(given)] if sequencer.best_of > 1 else 0.0
        return sequencer.choose(self._shadow.gains, given[-1] if given else None, luck)

    def _field_item_is_due(self, item: int | None) -> bool:
        """One waits for the end of an open testlet, and any that are left come last."""
        if not self._field_items or item is None:
            return bool(self._field_items)
        return self._field_items[0][0] <= len(self.state.turns) + 1 and not self._continues_testlet(
            item
        )

    def _give(self, item: int) -> None:
        ids, shadow = self.engine.bank.ids, self._shadow
        event = "withdrawn item needed" if ids[item] in self.state.withdrawn else shadow.event
        planned = dict(zip(map(ids.__getitem__, shadow.gains), shadow.gains.values(), strict=True))
        self.state.turns.append(Turn(ids[item], planned, shadow.path, event))
        rest = shadow.gains.copy()
        del rest[item]
        self._shadow = Shadow(shadow.values, rest, "kept")
        self._fix(item)

    def _fix(self, item: int) -> None:
        lower, upper = self._bounds
        lower[item] = 1
        closed = self.engine.sequencer.closed_by(item, self._given[-1] if self._given else None)
        if closed is not None:
            np.copyto(upper[: len(closed)], lower[: len(closed)], where=closed)
        self._given.append(item)

    def _finish(self, reason: str | None) -> None:
        self.state.reason = reason
        if self._usage is not None:
            self.count_in(self._usage)

    def _replay(self) -> Shadow:
        """Bring a session to where its state left off, and return its shadow test."""
        engine, index = self.engine, self.engine.bank.index
        planned: dict[str, float] = {}
        for turn in self.state.turns:
            if turn.item not in index:
                self._field_items.pop(0)
                continue
            self._fix(index[turn.item])
            planned = turn.shadow
            if turn.score is not None:
                self.posterior.update([(index[turn.item], turn.score)])
        if not self._given:
            excluding = self.state.admission.excluded
            return Shadow(
                engine.first_test(self._bounds[1]) if excluding else engine.valid_test, {}, ""
            )
        rest = {
            index[item]: gain for item, gain in planned.items() if index[item] != self._given[-1]
        }
        return Shadow(engine.assembler.model.values_of([*self._given, *rest]), rest, "kept")

"""The smallest change of bounds under which the rules can be met."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np

from shadowcat.arrays import Indices
from shadowcat.bank import Bank
from shadowcat.blueprint import Rule, Sample
from shadowcat.blueprint.rules import Bounded, Count
from shadowcat.blueprint.sample import SLACK
from shadowcat.diagnosis.elastic import Elastic

LENGTH_COST = 1.001  # among equal changes, the test keeps its length
DROPPING_COST = 100.0  # a rule without bounds can only be dropped, which is the last resort
GAP = 1e-4
DIGITS = 4


@dataclass(frozen=True)
class Member:
    """A rule, and the tests that it governs: one adaptive test, or some of the forms."""

    rule: Rule
    tests: list[int]


@dataclass(frozen=True)
class Change:
    """A rule with other bounds, or dropped if `new` is None."""

    old: Rule
    new: Bounded | None

    @property
    def moves(self) -> dict[str, tuple[float, float]]:
        """The old and the new value of each bound that moves."""
        if self.new is None or not isinstance(old := self.old, Bounded):
            return {}
        sides = {"minimum": (old.lower, self.new.lower), "maximum": (old.upper, self.new.upper)}
        return {side: pair for side, pair in sides.items() if pair[0] != pair[1]}

    def __str__(self) -> str:
        words = [
            f"{'lower' if new < old else 'raise'} the {side} of {self.old.id} "
            f"from {old:.10g} to {new:.10g}"
            for side, (old, new) in self.moves.items()
        ]
        return " and ".join(words) or f"drop {self.old.id}"


def find_mend(
    elastic: Elastic,
    bank: Bank,
    members: Mapping[str, Member],
    yielding: Collection[str],
    held: Collection[str] = (),
) -> list[Change] | None:
    """The least change to the `yielding` rules that lets the `held` ones stand as they are.

    The solver finds tests that strain the rules least, and the new bounds are what they attain.
    """
    if elastic.budget.spent:
        return None
    step = elastic.holding(name for name in held if name not in yielding)
    step.gains = -elastic.strain(yielding)
    for name in yielding:
        step.gains[elastic.slack[name]] *= _reluctance(members[name].rule)
    if (values := elastic.solve(step, GAP).values) is None:
        return None
    tests = {test: np.flatnonzero(values[columns]) for test, columns in elastic.tests.items()}
    changes = [
        _to_admit(members[name].rule, bank, [tests[t] for t in members[name].tests if t in tests])
        for name in yielding
        if values[elastic.slack[name]].any()
    ]
    return [change for change in changes if change]


def _reluctance(rule: Rule) -> float:
    if not isinstance(rule, Bounded):
        return DROPPING_COST
    return LENGTH_COST if isinstance(rule, Count) and rule.is_length else 1.0


def _to_admit(rule: Rule, bank: Bank, tests: Sequence[Indices]) -> Change | None:
    sample = Sample(bank, tests)
    if not any(measure.broken.any() for measure in rule.measures(bank, sample)):
        return None
    if not isinstance(rule, Bounded):
        return Change(rule, None)
    unbounded = rule.model_copy(update={"min": -np.inf, "max": np.inf})
    attained = np.concatenate([measure.values for measure in unbounded.measures(bank, sample)])
    bounds = {}
    if (least := float(np.nanmin(attained))) < rule.lower - SLACK:
        bounds["min"] = _rounded(least, ROUND_FLOOR)
    if (most := float(np.nanmax(attained))) > rule.upper + SLACK:
        bounds["max"] = _rounded(most, ROUND_CEILING)
    return Change(rule, rule.model_copy(update=bounds))


def _rounded(value: float, rounding: str) -> float:
    """A few digits, rounded away from the old bound so that the mend still works."""
    digits = max(DIGITS, len(str(int(abs(value)))))
    return float(Context(digits, rounding).create_decimal(Decimal(f"{value:.12g}")))

"""Rules bound to a bank, checked once."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import ceil, floor

import numpy as np

from shadowcat.bank import Bank
from shadowcat.blueprint.levels import nest_levels
from shadowcat.blueprint.rules import Count, Order, PerTestlet, Rule, WholeTestlets
from shadowcat.errors import InputError
from shadowcat.solvers import Row


class Blueprint:
    """`rules` are taken as they are; `complete_rules` adds those that a design implies."""

    def __init__(self, bank: Bank, rules: Iterable[Rule], fixed_subpools: bool = False) -> None:
        self.bank = bank
        self.rules = list(rules)
        self.fixed_subpools = fixed_subpools
        self.rows = self._rows_by_rule()
        orders = [rule for rule in self.rules if isinstance(rule, Order)]
        self.levels = nest_levels(bank, orders, fixed_subpools)
        self.min_length, self.max_length = length_range(self.rules, len(bank))
        self.variable_length = self.min_length < self.max_length
        self.whole_testlets = any(isinstance(rule, WholeTestlets) for rule in self.rules)

    def with_rules(self, rules: Iterable[Rule]) -> "Blueprint":
        return Blueprint(self.bank, rules, self.fixed_subpools)

    def _rows_by_rule(self) -> dict[str, list[Row]]:
        rows, faults = {}, []
        uses = Counter(rule.id for rule in self.rules)
        for rule in self.rules:
            name = f"{rule.source}: rule {rule.id}" if rule.source else f"rule {rule.id}"
            if uses[rule.id] > 1:
                faults.append(f"{name}: another rule has the same ID")
            try:
                rows[rule.id] = list(rule.rows(self.bank))
            except InputError as error:
                faults += [f"{name}: {fault}" for fault in error.faults]
        if faults:
            raise InputError(*faults)
        return rows


def length_range(rules: Iterable[Rule], items: int) -> tuple[int, int]:
    """The shortest and longest test that the rules on length allow."""
    lengths = [rule for rule in rules if isinstance(rule, Count) and rule.is_length]
    shortest = max([1, *(rule.lower for rule in lengths)])
    return ceil(shortest), floor(min([items, *(rule.upper for rule in lengths)]))


def complete_rules(
    bank: Bank, rules: Iterable[Rule], length: tuple[int, int] | None, whole_testlets: bool
) -> list[Rule]:
    """The user's rules, each with an ID, and the rules that the other settings stand for."""
    complete = named(rules)
    if length:
        name = "blueprint.length" if any(rule.id == "length" for rule in complete) else "length"
        complete.insert(0, Count(id=name, min=length[0], max=length[1]))
    if not any(isinstance(r, Count) and r.is_length and r.max is not None for r in complete):
        raise InputError("the test has no length: set blueprint.length, or a rule that gives it")
    if whole_testlets:
        complete.append(WholeTestlets(id="whole_testlets"))
    ranges = [rule for rule in complete if isinstance(rule, PerTestlet) and rule.is_range]
    overridden = {name for rule in ranges for name in rule.testlets or bank.testlets.names}
    return [*complete, *_testlet_ranges(bank, overridden)]


def named(rules: Iterable[Rule], prefix: str = "R") -> list[Rule]:
    """A rule without an ID is named after its position."""
    return [
        rule if rule.id else rule.model_copy(update={"id": f"{prefix}{position}"})
        for position, rule in enumerate(rules, 1)
    ]


def _testlet_ranges(bank: Bank, overridden: set[str]) -> Iterator[Rule]:
    """One rule for each distinct pair in the testlets' own LB and UB columns."""
    table = bank.testlet_attributes
    lower, upper = np.full(len(table), 1.0), bank.testlets.sizes.astype(float)
    for name, bounds in (("LB", lower), ("UB", upper)):
        if name in table:
            given = np.flatnonzero(table[name].codes >= 0)
            bounds[given] = table.numbers(name, given)
    testlets: dict[tuple[float, float], list[str]] = {}
    for name, low, high, size in zip(table.ids, lower, upper, bank.testlets.sizes, strict=True):
        if name in overridden:
            continue
        if low > high:
            raise InputError(f"testlet {name}: LB is {low:g}, but it can give only {high:g} items")
        if low > 1 or high < size:
            testlets.setdefault((low, high), []).append(name)
    for (low, high), names in testlets.items():
        yield PerTestlet(id=f"LB {low:g} UB {high:g}", min=low, max=high, testlets=tuple(names))

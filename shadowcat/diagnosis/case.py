"""The tests that a design asks for, as elastic programs from the cheapest to the exact one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from shadowcat.blueprint import Blueprint, Rule
from shadowcat.design import Design
from shadowcat.diagnosis.conflicts import find_conflict
from shadowcat.diagnosis.elastic import Budget, Elastic, hard_rules, on_its_own
from shadowcat.diagnosis.mends import Change, Member, find_mend
from shadowcat.forms import form_blueprints
from shadowcat.forms.model import OBJECTIVE, Model, Part
from shadowcat.forms.problem import Problem


class Case:
    """One adaptive test, or all the forms. A rule's ID here names that one rule."""

    def __init__(self, design: Design, forms: bool, budget: Budget) -> None:
        self.design, self.bank, self.budget = design, design.bank, budget
        self.blueprints = _told_apart(form_blueprints(design) if forms else [design.blueprint])
        self.members: dict[str, Member] = {}
        for test, blueprint in enumerate(self.blueprints):
            for rule in blueprint.rules:
                self.members.setdefault(rule.id, Member(rule, [])).tests.append(test)
        self.alone = [
            Elastic.of(blueprint, budget, self.blueprints.index(blueprint), whole=True)
            for blueprint in dict.fromkeys(self.blueprints)
        ]
        self.names = list(dict.fromkeys(name for each in self.alone for name in each.names))

    def conflict(self, names: Sequence[str]) -> tuple[list[str], bool] | None:
        """A minimal set of these rules that clash, and whether they do so within one test."""
        for elastic in self.alone:
            if found := find_conflict(elastic, [name for name in names if name in elastic.slack]):
                return found, True
        found = None
        for elastic in self._together():
            found = find_conflict(elastic, found or names) or found
        return (found, False) if found else None

    def mend(
        self, yielding: Sequence[str], held: Sequence[str] = (), alone: bool = False
    ) -> list[Change] | None:
        if self.budget.spent:
            return None
        elastic = (self.home_of(held) if alone else None) or self._exact
        return find_mend(elastic, self.bank, self.members, yielding, held)

    def home_of(self, names: Sequence[str]) -> Elastic | None:
        """The program of a single test that has all of these rules."""
        return next((each for each in self.alone if each.slack.keys() >= set(names)), None)

    def _together(self) -> Iterator[Elastic]:
        if len(self.blueprints) > 1:
            yield self._of_parts(self._problem.alike(range(len(self.blueprints))))
            if not self.budget.spent:
                yield self._exact

    @cached_property
    def _exact(self) -> Elastic:
        if len(self.blueprints) == 1:
            return self.alone[0]
        return self._of_parts([[form] for form in range(len(self.blueprints))])

    @cached_property
    def _problem(self) -> Problem:
        stated = {b: b.with_rules(map(on_its_own, b.rules)) for b in set(self.blueprints)}
        return Problem(self.design, [stated[blueprint] for blueprint in self.blueprints])

    def _of_parts(self, groups: Sequence[Sequence[int]]) -> Elastic:
        model = Model(self._problem, [Part(forms) for forms in groups])
        program = replace(
            model.program, rows=[r for r in model.program.rows if r.rule != OBJECTIVE]
        )
        tests = dict(enumerate(model.units[:, : len(self.bank)]))
        return Elastic(program, self.names, tests, self.budget, whole=True)


def _told_apart(blueprints: Sequence[Blueprint]) -> list[Blueprint]:
    """The hard rules alone. Where forms use one ID for different rules, each gains its form."""
    meanings: dict[str, list[Rule]] = defaultdict(list)
    for blueprint in set(blueprints):
        for rule in blueprint.rules:
            if rule not in meanings[rule.id]:
                meanings[rule.id].append(rule)

    def renamed(blueprint: Blueprint) -> Iterator[Rule]:
        for rule in hard_rules(blueprint):
            name = f"form {blueprints.index(blueprint) + 1} {rule.id}"
            yield rule.model_copy(update={"id": name}) if len(meanings[rule.id]) > 1 else rule

    hard = {blueprint: blueprint.with_rules(renamed(blueprint)) for blueprint in set(blueprints)}
    return [hard[blueprint] for blueprint in blueprints]

"""Conditions, and values in them, that match nothing in the bank."""

from collections.abc import Iterable, Iterator
from typing import Any

from shadowcat.bank import Attributes, Bank
from shadowcat.blueprint import Rule
from shadowcat.blueprint.conditions import matches, parse
from shadowcat.blueprint.rules import Selecting
from shadowcat.design import Design
from shadowcat.errors import did_you_mean

EQUALITIES = ("==", "=", "!=", "<>")


def unmatched(design: Design) -> list[str]:
    """A warning for each condition or value that nothing matches, with the nearest spelling."""
    return unmatched_in(design.blueprint.rules, design.bank)


def unmatched_in(rules: Iterable[Rule], bank: Bank) -> list[str]:
    warnings = []
    for rule in rules:
        if isinstance(rule, Selecting) and rule.where:
            causes = list(dict.fromkeys(_absent_values(rule.where, rule.attributes(bank))))
            if not causes and not len(rule.matching(bank)):
                causes = [f"there are no {rule.subject}"]
            warnings += [f"rule {rule.id}: {cause}" for cause in causes]
    return warnings


def _absent_values(condition: str, attributes: Attributes) -> Iterator[str]:
    for name, value in _tested_values(condition):
        column = attributes[name.strip("`")]
        text = value[1:-1] if value.type == "TEXT" else str(value)
        if text not in column.code_of and not matches(f"{name} == {value}", attributes).any():
            hint = "" if value.type == "NUMBER" else did_you_mean(text, column.labels)
            yield f"no {attributes.noun} has {column.name} {value}{hint}"


def _tested_values(condition: str) -> Iterator[tuple[Any, Any]]:
    """The tokens of each column and a value that it is looked up for."""
    node: Any
    for node in parse(condition).iter_subtrees_topdown():
        if node.data == "among" or (node.data == "comparison" and node.children[1] in EQUALITIES):
            for column in node.find_data("column"):
                for literal in node.find_data("literal"):
                    yield column.children[0], literal.children[0]

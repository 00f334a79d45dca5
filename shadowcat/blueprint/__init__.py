"""Rules with stable IDs, and the blueprint that binds them to a bank."""

from shadowcat.blueprint.blueprint import Blueprint
from shadowcat.blueprint.levels import Level
from shadowcat.blueprint.rules import RULE_KINDS, Rule
from shadowcat.blueprint.sample import Measure, Sample

__all__ = ["RULE_KINDS", "Blueprint", "Level", "Measure", "Rule", "Sample"]

"""Explains a blueprint: why it cannot be met, or what is tight in it."""

from shadowcat.diagnosis.caps import forced_above_cap
from shadowcat.diagnosis.explanation import explained
from shadowcat.diagnosis.spelling import unmatched

__all__ = ["explained", "forced_above_cap", "unmatched"]

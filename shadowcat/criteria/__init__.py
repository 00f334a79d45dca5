"""What an item is worth to an examinee now: the coefficients of the shadow test."""

from shadowcat.criteria.base import Context, Criterion, Examinee
from shadowcat.criteria.registry import CRITERIA, PERSONAL, criterion_name, make_criterion

__all__ = [
    "CRITERIA",
    "PERSONAL",
    "Context",
    "Criterion",
    "Examinee",
    "criterion_name",
    "make_criterion",
]

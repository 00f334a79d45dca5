"""Deciding which level an examinee belongs to."""

from shadowcat.classification.axes import Axis
from shadowcat.classification.classifier import Classifier, Decision

__all__ = ["Axis", "Classifier", "Decision"]

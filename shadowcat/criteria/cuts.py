"""The criterion for classification."""

import numpy as np

from shadowcat.arrays import Floats
from shadowcat.criteria.base import Context, Criterion, Examinee
from shadowcat.errors import InputError

NEAREST = 1e-6


def cut_weighting(context: Context) -> Criterion:
    """Information at the cuts along each undecided axis, the nearer cuts counting for more."""
    if (classifier := context.classifier) is None:
        raise InputError("selection.criterion: 'cuts' needs a [classification] section")
    items = len(context.bank)
    model = context.bank.draws_of(np.arange(items))

    def gains(examinee: Examinee) -> Floats:
        posterior, axes = examinee.posterior, list(classifier.cuts)
        if len(axes) > 1:
            axes = [axis for axis in axes if classifier.decide(posterior, axis).forced] or axes
        total = np.zeros(len(model))
        for axis in axes:
            cuts = classifier.cuts[axis].at
            nearness = 1 / np.maximum(np.abs(axis.value(posterior) - cuts), NEAREST)
            weights = nearness @ model.weights(model.predictors(axis.points(posterior, cuts)))
            total += weights / nearness.sum() * model.predictors(axis.direction(posterior)) ** 2
        return np.asarray(total.reshape(-1, items).mean(axis=0))

    return gains

"""The final scaling of a sample: its abilities' distribution and the testlet variances."""

from shadowcat.scaling.fit import estimate_variances
from shadowcat.scaling.result import Scaling

__all__ = ["Scaling", "estimate_variances"]

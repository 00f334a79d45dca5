"""Exposure control by random ineligibility."""

from shadowcat.exposure.control import ExposureControl, Ineligible
from shadowcat.exposure.usage import Usage

__all__ = ["ExposureControl", "Ineligible", "Usage"]

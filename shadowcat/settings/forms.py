"""Settings for the assembly of fixed forms."""

from shadowcat.settings.base import OneOrMore, Section


class Forms(Section):
    at: OneOrMore[float] = (0.0,)

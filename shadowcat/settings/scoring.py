"""Settings for beliefs about ability."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat

from shadowcat.settings.base import AnyCase, Ascending, OneOrMore, Section

Method = AnyCase[Literal["eap", "map", "ml", "wle", "mcmc"]]


class Normal(Section):
    """A normal distribution of ability. One number stands for every dimension."""

    mean: OneOrMore[float] = (0.0,)
    covariance: OneOrMore[OneOrMore[float]] = ((1.0,),)
    correlation: Annotated[float, Field(gt=-1, lt=1)] | None = None


class Prior(Normal):
    draws: tuple[Normal, ...] = ()


class Scoring(Section):
    method: Method = "eap"
    interim: Method | None = None
    range: Annotated[Ascending[float], Field(min_length=2, max_length=2)] | None = None
    testlet_effects: bool = True
    composite: OneOrMore[float] | None = None
    slope: PositiveFloat | None = None
    intercept: float | None = None

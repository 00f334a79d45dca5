"""A test length: a number, or a range."""

from typing import Annotated, Self

from pydantic import Field, PositiveInt, model_validator

from shadowcat.settings.base import OneOrMore, Section


class WithLength(Section):
    length: Annotated[OneOrMore[PositiveInt], Field(max_length=2)] | None = None

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.length and self.length[0] > self.length[-1]:
            raise ValueError("length: a range goes from low to high")
        return self

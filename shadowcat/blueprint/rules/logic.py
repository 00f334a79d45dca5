"""Rules without bounds: all, none, at most one, all or none."""

from abc import abstractmethod
from collections.abc import Iterator
from itertools import pairwise
from typing import Self

import numpy as np
from pydantic import model_validator

from shadowcat.bank import Bank
from shadowcat.blueprint.rules.base import Selecting
from shadowcat.blueprint.sample import Measure, Sample
from shadowcat.errors import InputError
from shadowcat.solvers import Row


class Logical(Selecting):
    @model_validator(mode="after")
    def _check_subject(self) -> Self:
        if not (self.where or self.ids or self.each):
            raise ValueError("the rule needs a condition or a list of IDs")
        return self


class Counted(Logical):
    """A count whose bounds follow from the number of matches."""

    @abstractmethod
    def bounds(self, matches: int) -> tuple[float, float]: ...

    def rows(self, bank: Bank) -> Iterator[Row]:
        for _, members in self.parts(bank):
            yield self.row(bank, members, 1.0, *self.bounds(len(members)))

    def measures(self, bank: Bank, sample: Sample) -> Iterator[Measure]:
        for label, members in self.parts(bank):
            yield self.measure(label, sample.total(self.of, members), *self.bounds(len(members)))


class Include(Counted):
    def rows(self, bank: Bank) -> Iterator[Row]:
        if not len(self.matching(bank)):
            raise InputError(f"there are no {self.subject} to include")
        return super().rows(bank)

    def bounds(self, matches: int) -> tuple[float, float]:
        return matches, matches

    def describe(self) -> str:
        return f"all {self.scope}"


class Exclude(Counted):
    def bounds(self, matches: int) -> tuple[float, float]:
        return 0, 0

    def describe(self) -> str:
        return f"no {self.scope}"


class Enemy(Counted):
    def bounds(self, matches: int) -> tuple[float, float]:
        return -np.inf, 1

    def describe(self) -> str:
        return f"at most one of the {self.scope}"


class AllOrNone(Logical):
    def rows(self, bank: Bank) -> Iterator[Row]:
        for _, members in self.parts(bank):
            for pair in pairwise(members):
                yield self.row(bank, np.array(pair), [1, -1], 0, 0)

    def measures(self, bank: Bank, sample: Sample) -> Iterator[Measure]:
        for label, members in self.parts(bank):
            held = sample.total(self.of, members)
            missing = np.where(held > 0, len(members) - held, 0)
            yield self.measure(f"missing {label}", missing, 0, 0)

    def describe(self) -> str:
        return f"all or none of the {self.scope}"

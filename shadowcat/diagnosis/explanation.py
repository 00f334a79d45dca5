"""Why no test, or no set of forms, can satisfy a design."""

from collections.abc import Iterator
from contextlib import contextmanager

from shadowcat.design import Design
from shadowcat.diagnosis.conflicts import find_conflict
from shadowcat.diagnosis.elastic import Budget, Elastic
from shadowcat.errors import InfeasibleError


@contextmanager
def explained(design: Design, forms: bool = False) -> Iterator[None]:
    """Give an InfeasibleError that is raised inside the explanation as its message."""
    try:
        yield
    except InfeasibleError as error:
        elastic = Elastic.of(design.blueprint, Budget())
        if not (conflict := find_conflict(elastic, elastic.names)):
            raise
        raise InfeasibleError(f"these rules conflict: {', '.join(conflict)}") from error

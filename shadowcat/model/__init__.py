"""From a blueprint to a program: the one model builder, for adaptive tests and fixed forms."""

from shadowcat.model.builder import add_test, build_program, columns_of
from shadowcat.model.feasibility import find_valid_test
from shadowcat.model.shadow import ShadowModel

__all__ = ["ShadowModel", "add_test", "build_program", "columns_of", "find_valid_test"]

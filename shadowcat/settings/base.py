"""What every section shares: strict keys, and faults in the user's words."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Annotated, Any, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationError,
)

from shadowcat.errors import InputError, did_you_mean

T = TypeVar("T")
S = TypeVar("S", bound="Section")

PLAINER = {
    "missing": "this key is required",
    "model_type": "give a table of keys",
    "tuple_type": "give a list",
}


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )


def _as_list(value: Any) -> Any:
    value = value.tolist() if hasattr(value, "tolist") else value
    return value if isinstance(value, list | tuple) else [value]


def _folded(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


def _ascending(values: tuple[float, ...]) -> tuple[float, ...]:
    if any(low >= high for low, high in pairwise(values)):
        raise ValueError("the values must be in ascending order")
    return values


OneOrMore = Annotated[tuple[T, ...], BeforeValidator(_as_list), Field(min_length=1)]
Ascending = Annotated[OneOrMore[T], AfterValidator(_ascending)]
AnyCase = Annotated[T, BeforeValidator(_folded)]
Name = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
Rate = Annotated[float, Field(gt=0, le=1)]


def validated(section: type[S], data: object) -> S:
    """`data` as a section, or an InputError with one fault for each wrong key."""
    try:
        return section.model_validate(data)
    except ValidationError as error:
        raise InputError(*dict.fromkeys(_faults(section, error))) from None


def look_up(registry: Mapping[str, T], name: str, key: str) -> T:
    """The policy that a setting names."""
    if name not in registry:
        hint = did_you_mean(name, registry)
        raise InputError(f"{key}: unknown name {name!r}{hint}; choose from {', '.join(registry)}")
    return registry[name]


def _faults(section: type[Section], error: ValidationError) -> Iterator[str]:
    for fault in error.errors():
        path, siblings = _follow(section, fault["loc"])
        if fault["type"] == "extra_forbidden":
            unknown = str(fault["loc"][-1])
            yield f"{'.'.join([*path, unknown])}: unknown key{did_you_mean(unknown, siblings)}"
        elif fault["type"] != "too_short" or not fault["input"]:
            message = PLAINER.get(fault["type"]) or fault["msg"].removeprefix("Value error, ")
            yield f"{'.'.join(path)}: {message}" if path else message


def _follow(section: type[Section], location: tuple[int | str, ...]) -> tuple[list[str], list[str]]:
    """The keys in a pydantic location, without its type names, and the keys known at its end."""
    path: list[str] = []
    for key in map(str, location):
        if field := section.model_fields.get(key):
            path.append(key)
            section = next(_sections_in(field.annotation), section)
    return path, list(section.model_fields)


def _sections_in(annotation: Any) -> Iterator[type[Section]]:
    if (
        not get_args(annotation)
        and isinstance(annotation, type)
        and issubclass(annotation, Section)
    ):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)

"""The bodies of requests and replies."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints

from shadowcat.settings import Normal, Section
from shadowcat.settings.base import OneOrMore

Text = Annotated[
    str, StringConstraints(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f\x7f-\x9f]*$")
]


def _whole(value: Any) -> Any:
    """JSON does not tell 1.0 from 1."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


class Request(Section):
    model_config = ConfigDict(defer_build=False)


class Start(Request):
    model_config = ConfigDict(json_schema_extra={"examples": [{"examinee": "E1"}]})

    examinee: Text
    attempt: Annotated[int, Field(ge=1, le=10**6, strict=True), BeforeValidator(_whole)] | None = (
        Field(
            None, description="By default the examinee's test under way, or else the next attempt."
        )
    )
    prior: Normal | None = Field(None, description="What it leaves out is as in the design's.")
    theta: OneOrMore[float] | None = Field(None, description="The first estimate.")
    seen: tuple[Text, ...] = Field((), description="Given only if no valid test does without.")
    excluded: tuple[Text, ...] = Field((), description="Never given.")


class Answer(Request):
    item: Text
    score: Annotated[int, Field(ge=0, strict=True), BeforeValidator(_whole)]


class Withdrawal(Request):
    items: tuple[Text, ...] = Field(min_length=1)
    force: bool = Field(False, strict=True, description="Even if no valid test does without them.")


class Progress(BaseModel):
    id: str
    examinee: str
    attempt: int
    answered: int
    next_item: str | None = Field(description="Null once the test is over.")


class Outcome(BaseModel):
    id: str
    examinee: str
    attempt: int
    design: str = Field(description="The hash of the design.")
    reason: str | None = Field(description="Why the test is over; null while it goes on.")
    theta: float | list[float | None] | None
    se: float | list[float | None] | None
    length: int = Field(description="The number of scored items.")
    items: list[str]
    scores: list[int]
    columns: dict[str, Any] = Field(description="Every estimate, as named in examinees.csv.")
    given_way: dict[str, float] = Field(description="Soft rules, and by how many units.")
    events: list[str]


class ItemExposure(BaseModel):
    item: str
    given: int
    rate: float


class Exposure(BaseModel):
    started: int
    finished: int
    max_rate: float | None = Field(description="The design's cap.")
    items: list[ItemExposure] = Field(description="Those given at least once, the most used first.")


class Withdrawn(BaseModel):
    items: dict[str, str] = Field(description="Each withdrawn item, and since when.")


class Health(BaseModel):
    status: str = "ok"


class Refusal(BaseModel):
    detail: str

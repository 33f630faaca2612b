"""A file in `scenarios/`."""

import re
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    JsonValue,
    StrictBool,
    model_validator,
)

from deskhand.config.agent import Text
from deskhand.config.base import Section
from deskhand.config.names import Name
from deskhand.config.times import parse_time
from deskhand.config.units import Lifetime

MATCHES = "$matches"
"""`{$matches: PATTERN}` may stand for any expected value."""
ANY_KEY = "$any"
"""In `then.records`, this stands for the key of one record that the scenario wrote."""


def _pattern(pattern: str) -> str:
    try:
        re.compile(pattern)
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"This is not a regular expression: {error}.") from None
    return pattern


def _expected(value: JsonValue) -> JsonValue:
    if isinstance(value, dict) and MATCHES in value:
        if len(value) > 1 or not isinstance(pattern := value[MATCHES], str):
            raise ValueError(f"Write {MATCHES} alone, with a pattern in quotes.")
        _pattern(pattern)
    elif isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            _expected(part)
    return value


def _time(text: str) -> str:
    parse_time(text)
    return text


def _listed(given: object) -> object:
    return given if isinstance(given, list) else [given]


# YAML reads an order's number as a number.
Words = Annotated[
    Text,
    BeforeValidator(
        lambda given: str(given) if type(given) is int else given, json_schema_input_type=str | int
    ),
]
Phrases = Annotated[
    list[Words], BeforeValidator(_listed, json_schema_input_type=list[str | int] | str | int)
]
Tools = Annotated[list[Text], BeforeValidator(_listed, json_schema_input_type=list[str] | str)]
Pattern = Annotated[str, Field(min_length=1), AfterValidator(_pattern)]
Expected = Annotated[Any, AfterValidator(_expected)]


class GivenRecord(Section):
    value: Any
    customer: Words | None = None
    ttl: Lifetime | None = None


class HttpAnswer(Section):
    url: Text
    """A request gets this answer if its address starts with this."""
    method: Text | None = None
    status: int = Field(default=200, ge=200, le=599, strict=True)
    body: Any = None


class ExpectedText(Section):
    has: Phrases = Field(default_factory=list)
    lacks: Phrases = Field(default_factory=list)
    matches: Pattern | None = None
    never_matches: Pattern | None = None
    judge: Text | None = None

    @property
    def asserts(self) -> bool:
        return any(value for _, value in self)


class ExpectedMessage(ExpectedText):
    to: Words | None = None
    channel: Text | None = None


class ExpectedCall(Section):
    tool: Annotated[Tools, Field(min_length=1)]
    """Of several, any one will do."""
    args: Annotated[dict[str, Any], AfterValidator(_expected)] = Field(default_factory=dict)
    result: Expected = Field(default_factory=dict)


class RunStep(Section):
    process: Name
    input: Any = Field(default_factory=dict)


class Step(Section):
    say: Words | None = None
    approve: StrictBool | None = None
    run: RunStep | None = None
    calls: list[ExpectedCall] = Field(default_factory=list)
    never_calls: Tools = Field(default_factory=list)
    reply: ExpectedText = Field(default_factory=ExpectedText)
    output: Expected = None
    error: Text | None = None
    """The run must fail with this code."""

    @property
    def expects_output(self) -> bool:
        return "output" in self.model_fields_set

    @property
    def asserts(self) -> bool:
        of_run = self.expects_output or self.error
        return bool(self.calls or self.never_calls or self.reply.asserts or of_run)

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if [self.say, self.approve, self.run].count(None) != 2:
            raise ValueError("A step has exactly one of 'say', 'approve' and 'run'.")
        if self.say is None and (self.calls or self.never_calls):
            raise ValueError("Only a 'say' step makes calls.")
        if self.run and self.reply.asserts:
            raise ValueError("A 'run' step has an 'output', and no 'reply'.")
        if self.say is not None and (self.expects_output or self.error):
            raise ValueError("A 'say' step has a 'reply', and no 'output' or 'error'.")
        return self


class Outcome(Section):
    records: dict[Name, dict[Words, Expected]] = Field(default_factory=dict)
    only: StrictBool = False
    sent: list[ExpectedMessage] | None = None
    """An empty list means that nothing was sent."""

    @property
    def asserts(self) -> bool:
        return any(self.records.values()) or self.only or self.sent is not None


class Scenario(Section):
    description: str = ""
    agent: Name | None = None
    customer: Words | None = None
    now: Annotated[str, AfterValidator(_time)] | None = None
    gate: StrictBool = True
    records: dict[Name, dict[Words, GivenRecord]] = Field(default_factory=dict)
    memory: Phrases = Field(default_factory=list)
    http: list[HttpAnswer] = Field(default_factory=list)
    mcp: dict[Text, Any] = Field(default_factory=dict)
    """Each tool's result, by the tool's name."""
    steps: list[Step] = Field(min_length=1)
    then: Outcome = Field(default_factory=Outcome)

    @model_validator(mode="after")
    def _can_fail(self) -> Self:
        if not self.agent and (self.memory or any(step.say for step in self.steps)):
            raise ValueError("'agent' is missing. Name the agent that the customer talks to.")
        if self.memory and not self.customer:
            raise ValueError("'customer' is missing. Say whom the 'memory' is about.")
        if not (self.then.asserts or any(step.asserts for step in self.steps)):
            raise ValueError(
                "This scenario expects nothing, so it could never fail. "
                "Give a step 'calls', a 'reply' or an 'output', or add 'then'."
            )
        return self

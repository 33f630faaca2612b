"""A file in `scenarios/`."""

import re
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    StrictBool,
    model_validator,
)

from deskhand.config.agent import Text
from deskhand.config.base import Section
from deskhand.config.names import Name
from deskhand.config.short_forms import NUMBER_AS_TEXT, one_or_more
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


Words = Annotated[Text, NUMBER_AS_TEXT]
Phrases = Annotated[list[Words], one_or_more(str | int)]
Tools = Annotated[list[Text], one_or_more(str)]
Pattern = Annotated[str, Field(min_length=1), AfterValidator(_pattern)]
Expected = Annotated[Any, AfterValidator(_expected)]


class GivenRecord(Section):
    value: Any
    """The record's value."""
    customer: Words | None = None
    """Whose record it is."""
    ttl: Lifetime | None = None
    """Its lifetime."""


class HttpAnswer(Section):
    url: Text
    """A request gets this answer if its address starts with this."""
    method: Text | None = None
    """Only requests with this method get the answer."""
    status: int = Field(default=200, ge=200, le=599, strict=True)
    """The answer's status."""
    body: Any = None
    """The answer's body."""


class ExpectedText(Section):
    has: Phrases = Field(default_factory=list)
    """The text must hold each of these, in any case."""
    lacks: Phrases = Field(default_factory=list)
    """The text must hold none of these, in any case."""
    matches: Pattern | None = None
    """The text must match this regular expression."""
    never_matches: Pattern | None = None
    """The text must not match this regular expression."""
    judge: Text | None = None
    """A model must find this sentence true of the text."""

    @property
    def asserts(self) -> bool:
        return any(value for _, value in self)


class ExpectedMessage(ExpectedText):
    to: Words | None = None
    """Whom it must be sent to."""
    channel: Text | None = None
    """The channel that it must be sent through."""


class ExpectedCall(Section):
    tool: Annotated[Tools, Field(min_length=1)]
    """Of several, any one will do."""
    args: Annotated[dict[str, Any], AfterValidator(_expected)] = Field(default_factory=dict)
    """The call's arguments must hold these."""
    result: Expected = Field(default_factory=dict)
    """The call's result must hold this."""


class RunStep(Section):
    process: Name
    """The process to run."""
    input: Any = Field(default_factory=dict)
    """Its input."""


class Step(Section):
    say: Words | None = None
    """The customer writes this."""
    approve: StrictBool | None = None
    """The staff approve or reject the run that waits."""
    run: RunStep | None = None
    """Runs a process."""
    calls: list[ExpectedCall] = Field(default_factory=list)
    """The agent must make these calls, in order, among any others."""
    never_calls: Tools = Field(default_factory=list)
    """The agent must call none of these tools."""
    reply: ExpectedText = Field(default_factory=ExpectedText)
    """What the reply must be like."""
    output: Expected = None
    """The run's output must hold this."""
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
        if self.say is None and (self.calls or self.never_calls or self.reply.asserts):
            raise ValueError(
                "Only a 'say' step has 'calls' and a 'reply'. This one has an 'output'."
            )
        if self.say is not None and (self.expects_output or self.error):
            raise ValueError("A 'say' step has a 'reply', and no 'output' or 'error'.")
        return self


class Outcome(Section):
    records: dict[Name, dict[Words, Expected]] = Field(default_factory=dict)
    """What records must hold, by collection and key. Null means no record."""
    only: StrictBool = False
    """Nothing else may have been written."""
    sent: list[ExpectedMessage] | None = None
    """An empty list means that nothing was sent."""

    @property
    def asserts(self) -> bool:
        return any(self.records.values()) or self.only or self.sent is not None


class Scenario(Section):
    description: str = ""
    """What the scenario checks."""
    agent: Name | None = None
    """The agent that the customer talks to."""
    customer: Words | None = None
    """The customer's id."""
    now: Annotated[str, AfterValidator(_time)] | None = None
    """The time at which it takes place."""
    gate: StrictBool = True
    """Whether it must pass before each publication."""
    records: dict[Name, dict[Words, GivenRecord]] = Field(default_factory=dict)
    """The records that it starts with, by collection and key."""
    memory: Phrases = Field(default_factory=list)
    """The facts that are remembered about the customer at the start."""
    http: list[HttpAnswer] = Field(default_factory=list)
    """The answers to `http` nodes."""
    mcp: dict[Text, Any] = Field(default_factory=dict)
    """Each tool's result, by the tool's name."""
    steps: list[Step] = Field(min_length=1)
    """What happens, in order."""
    then: Outcome = Field(default_factory=Outcome)
    """What must be true at the end."""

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

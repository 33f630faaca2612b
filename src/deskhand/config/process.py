"""A file in `processes/`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from deskhand.config.base import Section
from deskhand.config.locales import TimeZone
from deskhand.config.names import Name
from deskhand.config.nodes import Node
from deskhand.config.schemas import JsonSchema
from deskhand.config.short_forms import one_or_more


def _cron(expression: str) -> str:
    from croniter import CroniterError, croniter

    try:
        croniter(expression, second_at_beginning=True).get_next()
    except CroniterError:
        raise ValueError(
            f"{expression!r} is not a schedule that ever comes. Write minute, hour, day, month "
            "and weekday, like '0 9 * * mon-fri'."
        ) from None
    return expression


class Schedule(Section):
    cron: Annotated[str, AfterValidator(_cron)]
    """Minute, hour, day, month and weekday, such as 0 9 * * mon-fri."""
    timezone: TimeZone | None = None
    """By default it is the project's."""


_Change = Literal["created", "updated", "deleted"]


class RecordTrigger(Section):
    collection: Name
    """The collection to watch."""
    on: Annotated[
        list[_Change],
        Field(min_length=1),
        one_or_more(_Change),
    ] = Field(default=["created", "updated", "deleted"])
    """The changes that start a run."""


class ConversationTrigger(Section):
    on: Annotated[
        list[Literal["waiting"]],
        Field(min_length=1),
        one_or_more(Literal["waiting"]),
    ] = Field(default=["waiting"])
    """A run starts when a conversation begins to wait for a person."""


class Webhook(Section):
    secret: str | None = Field(default=None, repr=False)
    """Requests must be signed with this. Write ${NAME}."""
    token: str | None = Field(default=None, repr=False)
    """Requests must carry this. Write ${NAME}."""
    public: bool = False
    """Lets anyone start the process."""
    header: str | None = None
    """The header that holds the signature or the token."""
    dedupe: str | None = None
    """What tells a repeated delivery from a new one."""
    answer_pings: bool = False
    """Answers a sender's test request without starting a run."""

    @model_validator(mode="after")
    def _is_guarded_or_says_so(self) -> Self:
        if not (self.secret or self.token or self.public):
            raise ValueError("Give a 'secret' or a 'token', or let anyone in with 'public: true'.")
        return self

    @property
    def proof_header(self) -> str:
        """Return the name of the header that holds the signature or the token."""
        return self.header or ("X-Signature" if self.secret else "X-Token")


class Trigger(Section):
    webhook: Webhook | None = None
    """An HTTP request starts a run."""
    schedule: Schedule | None = None
    """A run starts at set times."""
    record: RecordTrigger | None = None
    """A change to a record starts a run."""
    conversation: ConversationTrigger | None = None
    """A conversation that waits for a person starts a run."""

    @model_validator(mode="before")
    @classmethod
    def _by_hand(cls, given: Any) -> Any:
        """Every process can be started by hand, so saying so adds nothing."""
        if given == "manual":
            return {}
        if isinstance(given, dict):
            return {key: item for key, item in given.items() if key != "manual"}
        return given

    @classmethod
    def with_short_forms(cls, schema: dict[str, Any]) -> dict[str, Any]:
        schema["properties"]["manual"] = {"description": "Every process can be started by hand."}
        return {"anyOf": [schema, {"const": "manual"}]}


class ProcessSettings(Section):
    description: str = ""
    """What the process does. An agent that has it as a tool is told this."""
    trigger: Trigger = Field(default_factory=Trigger)
    """What starts it, beside people, agents and the API."""
    input: JsonSchema | None = None
    """The JSON Schema that a run's input must fit."""
    nodes: list[Node] = Field(min_length=1)
    """The steps, in order."""
    output: Any = None
    """What a run returns. It may hold templates."""
    concurrency: int | None = Field(default=None, ge=1, strict=True)
    """The most runs of it that execute at once."""

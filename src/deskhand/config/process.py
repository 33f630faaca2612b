"""A file in `processes/`."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from deskhand.config.base import Section
from deskhand.config.locales import TimeZone
from deskhand.config.names import Name
from deskhand.config.nodes import Node
from deskhand.config.schemas import JsonSchema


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
    timezone: TimeZone | None = None


class RecordTrigger(Section):
    collection: Name
    on: Annotated[
        list[Literal["created", "updated", "deleted"]],
        Field(min_length=1),
        BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    ] = Field(default=["created", "updated", "deleted"])


class ConversationTrigger(Section):
    on: Annotated[
        list[Literal["waiting"]],
        Field(min_length=1),
        BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    ] = Field(default=["waiting"])


class Webhook(Section):
    secret: str | None = Field(default=None, repr=False)
    token: str | None = Field(default=None, repr=False)
    public: bool = False
    header: str | None = None
    dedupe: str | None = None
    answer_pings: bool = False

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
    schedule: Schedule | None = None
    record: RecordTrigger | None = None
    conversation: ConversationTrigger | None = None

    @model_validator(mode="before")
    @classmethod
    def _by_hand(cls, given: Any) -> Any:
        """Every process can be started by hand, so saying so adds nothing."""
        if given == "manual":
            return {}
        if isinstance(given, dict):
            return {key: item for key, item in given.items() if key != "manual"}
        return given


class ProcessSettings(Section):
    description: str = ""
    trigger: Trigger = Field(default_factory=Trigger)
    input: JsonSchema | None = None
    nodes: list[Node] = Field(min_length=1)
    output: Any = None
    concurrency: int | None = Field(default=None, ge=1, strict=True)

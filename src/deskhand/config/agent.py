"""A file in `agents/`."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, StringConstraints

from deskhand.config.base import Section
from deskhand.config.data import DataAccess
from deskhand.config.handoff import Handoff
from deskhand.config.models import ModelSetting, RequestSettings
from deskhand.config.names import Name
from deskhand.config.units import Lifetime, parse_duration

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Names = Annotated[list[Name], AfterValidator(lambda names: list(dict.fromkeys(names)))]


class TurnLimits(Section):
    requests: int = Field(default=12, ge=1, strict=True)
    tool_calls: int = Field(default=24, ge=1, strict=True)
    time: Lifetime = parse_duration("5m")
    history_turns: int = Field(default=20, ge=0, le=1000, strict=True)
    history_chars: int = Field(default=60_000, ge=0, strict=True)


class AgentSettings(Section):
    instructions: Text
    model: ModelSetting | None = None
    model_settings: RequestSettings = Field(default_factory=RequestSettings)
    data: DataAccess | None = None
    tools: list[Literal["browse_url", "recall_web", "web_search", "read_file", "browser_use"]] = (
        Field(default_factory=list)
    )
    knowledge: Names = Field(default_factory=list)
    memory: bool = False
    images: bool = False
    handoff: Handoff = None
    functions: Names = Field(default_factory=list)
    mcp: Names = Field(default_factory=list)
    processes: Names = Field(default_factory=list)
    fallback_reply: Text = "Sorry, I cannot answer right now. Please try again in a little while."
    limits: TurnLimits = Field(default_factory=TurnLimits)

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
    """The most requests to the model in one turn."""
    tool_calls: int = Field(default=24, ge=1, strict=True)
    """The most tool calls in one turn."""
    time: Lifetime = parse_duration("5m")
    """The longest that a turn may take."""
    history_turns: int = Field(default=20, ge=0, le=1000, strict=True)
    """The model is shown at most this many earlier turns."""
    history_chars: int = Field(default=60_000, ge=0, strict=True)
    """The model is shown at most this many characters of them."""


class AgentSettings(Section):
    instructions: Text
    """What the agent is told to do."""
    model: ModelSetting | None = None
    """A name, a server, or a list to try in order. By default it is the project's."""
    model_settings: RequestSettings = Field(default_factory=RequestSettings)
    """These go over the project's."""
    data: DataAccess | None = None
    """The collections that the agent may read and write."""
    tools: list[Literal["browse_url", "recall_web", "web_search", "read_file", "browser_use"]] = (
        Field(default_factory=list)
    )
    """The built-in tools that it gets."""
    knowledge: Names = Field(default_factory=list)
    """The names of the knowledge that it can search."""
    memory: bool = False
    """Whether it remembers facts about each customer."""
    images: bool = False
    """Whether the model is shown customers' pictures."""
    handoff: Handoff = None
    """Lets it hand a conversation to a person: true, or the settings for that."""
    functions: Names = Field(default_factory=list)
    """The files in `functions/` that it gets as tools."""
    mcp: Names = Field(default_factory=list)
    """The MCP servers whose tools it gets."""
    processes: Names = Field(default_factory=list)
    """The processes that it gets as tools."""
    fallback_reply: Text = "Sorry, I cannot answer right now. Please try again in a little while."
    """The customer gets this when a turn fails."""
    limits: TurnLimits = Field(default_factory=TurnLimits)
    """The limits of one turn."""

"""An entry of the project's `mcp_servers:`."""

import json
import re
from typing import Annotated, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, model_validator

from deskhand.config.base import Section, Url

_HEADER_NAME = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")


def _as_written(given: object) -> object:
    """YAML reads 8080 as a number and true as a flag, and a program wants both as text."""
    return json.dumps(given) if isinstance(given, int | float) else given


def _header_name(name: str) -> str:
    if not _HEADER_NAME.fullmatch(name):
        raise ValueError("This cannot name a header. Write it like Authorization or X-Api-Key.")
    return name


_Text = Annotated[
    str, BeforeValidator(_as_written, json_schema_input_type=str | float | StrictBool)
]
_HeaderName = Annotated[str, AfterValidator(_header_name)]


class McpServer(Section):
    url: Url | None = Field(default=None, repr=False)
    """The address of a server that is running."""
    headers: dict[_HeaderName, _Text] = Field(default_factory=dict, repr=False)
    """These are sent to `url`. Write a secret as ${NAME}."""
    command: str | None = Field(default=None, min_length=1)
    """The program that starts a server."""
    args: list[_Text] = Field(default_factory=list, repr=False)
    """The command's arguments."""
    env: dict[str, _Text] = Field(default_factory=dict, repr=False)
    """The command's variables. Write a secret as ${NAME}."""

    @model_validator(mode="after")
    def _one_way_to_reach_it(self) -> Self:
        if (self.url is None) == (self.command is None):
            raise ValueError(
                "Give either 'url', for a server that is running, or 'command', to start one."
            )
        if self.url and (self.args or self.env):
            raise ValueError("'args' and 'env' go with 'command'. With 'url', use 'headers'.")
        if self.command and self.headers:
            raise ValueError("'headers' go with 'url'. With 'command', use 'env'.")
        return self

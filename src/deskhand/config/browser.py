"""The project's `browser:` section."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from deskhand.config.base import Section
from deskhand.config.environment import VARIABLE
from deskhand.config.names import Name
from deskhand.config.units import Lifetime, parse_lifetime

_SITE = re.compile(r"(https?://)?([^\s/\\@?#*,${}]+)/?", re.IGNORECASE)


def _origin(text: str) -> str:
    import ada_url

    match = _SITE.fullmatch(text.strip())
    if not match or not ada_url.check_url(url := f"{match[1] or 'https://'}{match[2]}"):
        raise ValueError(
            f"{text!r} is not a site. Write it like https://portal.example.com, "
            "with no path or wildcard."
        )
    return ada_url.URL(url).origin


def _from_environment(value: str) -> str:
    if not VARIABLE.fullmatch(value := value.strip()):
        raise ValueError(
            "A secret may not stand in a project file. Write ${PORTAL_PASSWORD}, and set that "
            "variable in the environment or in the project's .env file."
        )
    return value


class BrowserSecret(Section):
    site: Annotated[str, AfterValidator(_origin)]
    """An origin. With no scheme it is https."""
    value: Annotated[str, AfterValidator(_from_environment)] = Field(repr=False)
    """The ${NAME} that holds the secret."""
    username: str | None = Field(default=None, min_length=1)
    """The account that the secret opens. The model is told it."""
    any_field: bool = False
    """Otherwise only a password field takes it, so that it cannot be posted as a comment."""


class BrowserSettings(Section):
    executable: str | None = Field(default=None, min_length=1)
    """The path of Chromium."""
    max_contexts: int = Field(default=8, ge=1)
    """The most browser sessions at once."""
    idle: Lifetime = parse_lifetime("10m")
    """A session is closed once it has been unused for this long."""
    require_sandbox: bool = False
    """Refuses to run Chromium without its own sandbox."""
    secrets: dict[Name, BrowserSecret] = Field(default_factory=dict)
    """Passwords that the browser types, and that the model never sees."""

"""`channels.widget`. Text may hold `${VAR}`, which is filled at the moment of use."""

import re
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from deskhand.config.channels import ChannelSection
from deskhand.config.environment import VARIABLE, Environment
from deskhand.i18n import N_

_DEFAULT_PORTS = {"http": 80, "https": 443}


def parse_origin(written: str) -> str:
    """Return the origin as a browser spells it in the Origin header."""
    try:
        parts = urlsplit(written.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        host = ""
    if not re.fullmatch(r"[\w.:-]+", host) or parts.scheme not in _DEFAULT_PORTS:
        raise ValueError(f"{written!r} is not an origin. Write it like https://shop.example.com.")
    origin = f"{parts.scheme}://{f'[{host}]' if ':' in host else host}"
    origin += "" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}"
    if parts.path.strip("/") or parts.query:
        raise ValueError(f"An origin covers a whole site, and has no path. Write {origin}.")
    return origin


_Origin = Annotated[str, AfterValidator(lambda o: o if VARIABLE.search(o) else parse_origin(o))]
_Origins = Annotated[
    list[_Origin],
    BeforeValidator(
        lambda o: [o] if isinstance(o, str) else o, json_schema_input_type=list[str] | str
    ),
]


class WidgetSettings(ChannelSection):
    origins: _Origins = Field(
        default_factory=list,
        title=N_("Sites"),
        description=N_("Each site that may show the chat, like https://shop.example.com."),
    )
    title: str = Field(
        default="Chat", title=N_("Heading"), description=N_("It stands at the top of the chat.")
    )
    greeting: str = Field(
        default="",
        title=N_("Greeting"),
        description=N_("The first message shown. The model does not see it."),
    )
    secret: str | None = Field(
        default=None,
        min_length=1,
        repr=False,
        title=N_("Secret for signing in"),
        description=N_("Optional. Your site signs its customers' ids with the same one."),
    )


def allowed_origins(settings: WidgetSettings, environment: Environment) -> set[str]:
    """An origin that is unset or misspelt lets nobody in, and keeps nobody else out."""
    origins = set()
    for written in settings.origins:
        with suppress(ValueError):
            origins.add(parse_origin(environment.fill_known(written)))
    return origins

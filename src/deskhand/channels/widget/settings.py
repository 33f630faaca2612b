"""`channels.widget`. Text may hold `${VAR}`, which is filled at the moment of use."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from deskhand.config.channels import ChannelSection
from deskhand.config.environment import VARIABLE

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
_Origins = Annotated[list[_Origin], BeforeValidator(lambda o: [o] if isinstance(o, str) else o)]


class WidgetSettings(ChannelSection):
    origins: _Origins = Field(default_factory=list)
    secret: str | None = Field(default=None, min_length=1, repr=False)
    title: str = "Chat"
    greeting: str = ""

"""The project's `channels:`. Text may hold `${VAR}`, which is filled at the moment of use."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from deskhand.config.base import Section, Url
from deskhand.config.environment import VARIABLE
from deskhand.config.names import Name

WEBHOOK_SECRET = re.compile(r"[A-Za-z0-9_-]{1,256}")
_DEFAULT_PORTS = {"http": 80, "https": 443}


def _webhook_secret(secret: str) -> str:
    if not (VARIABLE.search(secret) or WEBHOOK_SECRET.fullmatch(secret)):
        raise ValueError("Telegram takes 1 to 256 of A-Z, a-z, 0-9, '_' and '-' as a secret.")
    return secret


def parse_origin(written: str) -> str:
    """As a browser spells it in the Origin header."""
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


class TelegramWebhook(Section):
    url: Url
    secret: Annotated[str, AfterValidator(_webhook_secret)] = Field(repr=False)


class TelegramSettings(Section):
    agent: Name
    token: str = Field(repr=False)
    api_url: Url = "https://api.telegram.org"
    webhook: TelegramWebhook | None = None


class WidgetSettings(Section):
    agent: Name
    origins: _Origins = Field(default_factory=list)
    secret: str | None = Field(default=None, min_length=1, repr=False)
    title: str = "Chat"
    greeting: str = ""


class ChannelSettings(Section):
    telegram: TelegramSettings | None = None
    widget: WidgetSettings | None = None
    messages_per_minute: int = Field(default=20, ge=1, strict=True)
    daily_tokens: int = Field(default=5_000_000, ge=0, strict=True)

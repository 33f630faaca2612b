"""`channels.telegram`. Text may hold `${VAR}`, which is filled at the moment of use."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from deskhand.config.base import Section, Url
from deskhand.config.channels import ChannelSection
from deskhand.config.environment import VARIABLE, Environment
from deskhand.errors import InvalidProject

_WEBHOOK_SECRET = re.compile(r"[A-Za-z0-9_-]{1,256}")


def _webhook_secret(secret: str) -> str:
    if not (VARIABLE.search(secret) or _WEBHOOK_SECRET.fullmatch(secret)):
        raise ValueError("Telegram takes 1 to 256 of A-Z, a-z, 0-9, '_' and '-' as a secret.")
    return secret


class TelegramWebhook(Section):
    url: Url
    secret: Annotated[str, AfterValidator(_webhook_secret)] = Field(repr=False)

    def filled_secret(self, environment: Environment) -> str:
        if not _WEBHOOK_SECRET.fullmatch(secret := environment.fill(self.secret).strip()):
            raise InvalidProject(
                "channels.telegram.webhook.secret must be 1 to 256 of A-Z, a-z, 0-9, '_' and '-'."
            )
        return secret


class TelegramSettings(ChannelSection):
    token: str = Field(repr=False)
    api_url: Url = "https://api.telegram.org"
    webhook: TelegramWebhook | None = None

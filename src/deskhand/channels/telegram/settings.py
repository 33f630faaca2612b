"""`channels.telegram`. Text may hold `${VAR}`, which is filled at the moment of use."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from deskhand.config.base import Section, Url
from deskhand.config.channels import ChannelSection
from deskhand.config.environment import VARIABLE, Environment
from deskhand.errors import InvalidProject
from deskhand.i18n import N_

_WEBHOOK_SECRET = re.compile(r"[A-Za-z0-9_-]{1,256}")


def _webhook_secret(secret: str) -> str:
    if not (VARIABLE.search(secret) or _WEBHOOK_SECRET.fullmatch(secret)):
        raise ValueError("Telegram takes 1 to 256 of A-Z, a-z, 0-9, '_' and '-' as a secret.")
    return secret


class TelegramWebhook(Section):
    url: Url = Field(
        title=N_("Webhook address"),
        description=N_("Your server's public HTTPS address. With none, the server polls."),
    )
    secret: Annotated[str, AfterValidator(_webhook_secret)] = Field(
        repr=False,
        title=N_("Webhook secret"),
        description=N_("Make one up, of Latin letters, digits, _ and -."),
    )

    def filled_secret(self, environment: Environment) -> str:
        if not _WEBHOOK_SECRET.fullmatch(secret := environment.fill(self.secret).strip()):
            raise InvalidProject(
                "channels.telegram.webhook.secret must be 1 to 256 of A-Z, a-z, 0-9, '_' and '-'."
            )
        return secret


class TelegramSettings(ChannelSection):
    token: str = Field(
        repr=False,
        title=N_("Bot token"),
        description=N_("Send /newbot to @BotFather in Telegram to get one."),
    )
    api_url: Url = Field(
        default="https://api.telegram.org",
        title=N_("Address of the API"),
        description=N_("Change it only for a proxy, or a server of your own."),
    )
    webhook: TelegramWebhook | None = None
    """Has Telegram deliver updates to the server, which otherwise polls for them."""

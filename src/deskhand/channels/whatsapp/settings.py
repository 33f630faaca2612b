"""The section `channels.whatsapp`."""

from pydantic import Field

from deskhand.channels.signed import SignedSettings
from deskhand.config.base import Url


class WhatsAppSettings(SignedSettings):
    phone_id: str
    verify_token: str = Field(repr=False)
    api_url: Url = "https://graph.facebook.com/v23.0"

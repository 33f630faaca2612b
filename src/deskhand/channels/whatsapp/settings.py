"""The section `channels.whatsapp`."""

from pydantic import Field

from deskhand.channels.signed import SignedSettings
from deskhand.config.base import Url
from deskhand.i18n import N_


class WhatsAppSettings(SignedSettings):
    secret: str = Field(
        repr=False,
        title=N_("App secret"),
        description=N_("Copy it from your Meta app, under App settings, Basic."),
    )
    token: str = Field(
        repr=False,
        title=N_("Access token"),
        description=N_("Generate it for a system user. The one in API Setup expires in a day."),
    )
    phone_id: str = Field(
        title=N_("Phone number ID"),
        description=N_("Copy it from API Setup. It is not the phone number."),
    )
    verify_token: str = Field(
        repr=False,
        title=N_("Verify token"),
        description=N_("Make one up and note it, since Meta asks for the same one."),
    )
    api_url: Url = Field(
        default="https://graph.facebook.com/v23.0",
        title=N_("Address of the API"),
        description=N_("It ends in a version, which Meta retires after about two years."),
    )

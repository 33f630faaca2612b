"""The section `channels.line`."""

from pydantic import Field

from deskhand.channels.signed import SignedSettings
from deskhand.config.base import Url
from deskhand.i18n import N_


class LineSettings(SignedSettings):
    secret: str = Field(
        repr=False,
        title=N_("Channel secret"),
        description=N_("Copy it from Basic settings in the LINE Developers Console."),
    )
    token: str = Field(
        repr=False,
        title=N_("Channel access token"),
        description=N_("Issue a long-lived one there, under Messaging API."),
    )
    api_url: Url = Field(
        default="https://api.line.me",
        title=N_("Address of the API"),
        description=N_("Change it only for a proxy, or a server of your own."),
    )
    data_url: Url = Field(
        default="https://api-data.line.me",
        title=N_("Address for files"),
        description=N_("Customers' files are fetched from here."),
    )

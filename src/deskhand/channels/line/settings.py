"""The section `channels.line`."""

from deskhand.channels.signed import SignedSettings
from deskhand.config.base import Url


class LineSettings(SignedSettings):
    api_url: Url = "https://api.line.me"
    data_url: Url = "https://api-data.line.me"

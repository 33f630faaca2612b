"""The parts of LINE's webhook events that Deskhand reads, and their wording."""

import re
from typing import Annotated, Any

from pydantic import ConfigDict, Field
from pydantic.alias_generators import to_camel

from deskhand.channels import contents
from deskhand.channels.payloads import Payload

USER_ID = re.compile(r"U[0-9A-Za-z_-]{1,64}")
_FILE_NAMES = {"image": "photo.jpg", "video": "video.mp4", "audio": "voice.m4a", "file": "file"}

# Ids become parts of addresses.
_Id = Annotated[str, Field(pattern=r"^[0-9A-Za-z_-]{1,100}$")]


class _Model(Payload):
    model_config = ConfigDict(alias_generator=to_camel)


class _Source(_Model):
    type: str
    user_id: _Id | None = None


class Event(_Model):
    type: str
    mode: str = "active"
    timestamp: int = 0
    webhook_event_id: str | None = None
    source: _Source | None = None
    reply_token: str | None = None
    message: dict[str, Any] = Field(default_factory=dict)

    @property
    def id(self) -> str | None:
        """Return what stays the same when the event is delivered again."""
        id = self.webhook_event_id or self.message.get("id")
        return f"line:{id}" if id else None

    @property
    def user(self) -> str | None:
        """Return the user of a private chat. On standby, another program has the chat."""
        is_ours = self.source and self.source.type == "user" and self.mode == "active"
        return self.source.user_id if self.source and is_ours else None


class _Provider(_Model):
    type: str = "line"
    original_content_url: str = ""


class Content(_Model):
    type: str
    id: _Id | None = None
    text: str = ""
    quoted_message_id: _Id | None = None
    content_provider: _Provider | None = None
    image_set: dict[str, Any] | None = None
    file_name: str = ""
    file_size: int | None = None
    title: str | None = None
    address: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    keywords: list[str] = Field(default_factory=list)

    @property
    def stored_file(self) -> str | None:
        """Return the name of the file that LINE holds for this message, if there is one."""
        if self.type not in _FILE_NAMES or self._outside_url:
            return None
        return self.file_name or _FILE_NAMES[self.type]

    @property
    def _outside_url(self) -> str:
        provider = self.content_provider
        return provider.original_content_url if provider and provider.type != "line" else ""

    @property
    def words(self) -> str:
        if self.type == "sticker":
            return contents.described("Sticker", self.text, *self.keywords[:5])
        if self.latitude is not None and self.longitude is not None:
            return contents.location(self.latitude, self.longitude, self.title, self.address)
        if self._outside_url:
            # Anyone can name such an address, so it is never fetched.
            return contents.described(self.type.capitalize(), self._outside_url)
        if self.text.strip() or (self.stored_file and self.id):
            return self.text
        return contents.unsupported(self.type)

"""The parts of WhatsApp's webhook that Deskhand reads, and their wording."""

import mimetypes
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from deskhand.channels import contents
from deskhand.channels.payloads import Payload
from deskhand.channels.signed import display_name, listed
from deskhand.channels.whatsapp.outgoing import label_in, question_in

USER_ID = re.compile(r"[0-9]{1,20}|[A-Z]{2}\.[0-9A-Za-z]{1,128}")
# A customer did not write these, or expects no answer to them.
_NOT_MESSAGES = ("reaction", "system", "request_welcome", "edit", "revoke")

_MessageId = Annotated[str, Field(pattern=r"^[!-~]{1,512}$")]


def values_for(body: Any, phone_id: str) -> Iterator[dict[str, Any]]:
    """Yield what concerns this number. One app's webhook also hears of its other numbers."""
    for change in (each for entry in listed(body, "entry") for each in listed(entry, "changes")):
        match change:
            case {"field": "messages", "value": {"metadata": {"phone_number_id": id}}}:
                if str(id) == phone_id:
                    yield change["value"]


def name_in(value: dict[str, Any], user: str) -> str | None:
    for contact in listed(value, "contacts"):
        match contact:
            case {"profile": dict(profile)} if user in map(contact.get, ("wa_id", "user_id")):
                return display_name(profile.get("name") or profile.get("username"))
    return None


def _first_user(*given: str) -> str | None:
    """Return the phone number, or else the other id. A form that is not known is passed over."""
    ids = (each.removeprefix("+") for each in given)
    return next(filter(USER_ID.fullmatch, ids), None)


class Status(Payload):
    id: _MessageId
    status: str
    recipient_id: str = ""
    recipient_user_id: str = ""
    biz_opaque_callback_data: str = ""
    errors: list[dict[str, Any]] = Field(default_factory=list)

    @property
    def user(self) -> str | None:
        return _first_user(self.recipient_id, self.recipient_user_id)


class Envelope(Payload):
    id: _MessageId
    type: str = "unknown"
    phone: str = Field(default="", alias="from")
    from_user_id: str = ""
    group_id: str | None = None
    timestamp: int | None = None

    @property
    def user(self) -> str | None:
        return _first_user(self.phone, self.from_user_id)

    @property
    def is_for_us(self) -> bool:
        return not self.group_id and self.type not in _NOT_MESSAGES


class _Text(Payload):
    body: str


class _Media(Payload):
    # The id becomes part of an address.
    id: Annotated[str, Field(pattern=r"^[0-9A-Za-z_-]{1,100}$")]
    mime_type: str = ""
    caption: str = ""
    filename: str = ""


class _Location(Payload):
    latitude: float
    longitude: float
    name: str = ""
    address: str = ""
    url: str = ""

    @property
    def words(self) -> str:
        return contents.location(self.latitude, self.longitude, self.name, self.address, self.url)


class _Contact(Payload):
    name: dict[str, str | None] = Field(default_factory=dict)
    phones: list[dict[str, str | None]] = Field(default_factory=list)
    emails: list[dict[str, str | None]] = Field(default_factory=list)

    @property
    def words(self) -> str:
        phones = [each.get("phone") for each in self.phones]
        emails = [each.get("email") for each in self.emails]
        return contents.contact(self.name.get("formatted_name"), *phones, *emails)


class _Choice(Payload):
    id: str = ""
    title: str


class _Interactive(Payload):
    button_reply: _Choice | None = None
    list_reply: _Choice | None = None


class _TemplateButton(Payload):
    text: str


class _Context(Payload):
    id: _MessageId | None = None
    forwarded: bool = False
    frequently_forwarded: bool = False


class Content(Payload):
    type: str = "unknown"
    context: _Context | None = None
    text: _Text | None = None
    image: _Media | None = None
    audio: _Media | None = None
    video: _Media | None = None
    document: _Media | None = None
    location: _Location | None = None
    contacts: list[_Contact] = Field(default_factory=list)
    interactive: _Interactive | None = None
    button: _TemplateButton | None = None

    @property
    def media(self) -> _Media | None:
        return self.image or self.audio or self.video or self.document

    def file_name(self, media: _Media) -> str:
        media_type = media.mime_type.partition(";")[0]
        ending = ".ogg" if media_type == "audio/ogg" else mimetypes.guess_extension(media_type)
        stem = {"image": "photo", "audio": "voice", "video": "video"}.get(self.type, "file")
        return media.filename or stem + (ending or "")

    @property
    def _choice(self) -> _Choice | None:
        it = self.interactive
        return (it.button_reply or it.list_reply) if it else None

    @property
    def question(self) -> str | None:
        """Return the id of the question whose button was pressed. Any other button's is empty."""
        if self._choice:
            return question_in(self._choice.id)
        return "" if self.button else None

    @property
    def _pressed(self) -> str | None:
        if it := self._choice:
            return label_in(it.id) or it.title
        return self.button.text if self.button else None

    @property
    def quoted_id(self) -> str | None:
        """A pressed button also names its message, but is only its label."""
        return self.context.id if self.context and not self._pressed else None

    @property
    def words(self) -> str:
        context = self.context
        own = contents.joined(
            [
                self._pressed,
                self.text.body if self.text else None,
                self.media.caption if self.media else None,
                self.location.words if self.location else None,
                *(contact.words for contact in self.contacts),
                contents.described("Sticker") if self.type == "sticker" else None,
            ]
        )
        if not own and not self.media:
            own = contents.unsupported(self.type)
        is_forwarded = context and (context.forwarded or context.frequently_forwarded)
        return contents.joined([contents.forwarded() if is_forwarded else None, own])

"""The parts of Telegram's messages that are read, and how each is put as text."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import ConfigDict, Field

from deskhand.agents.messages import storable
from deskhand.channels import contents
from deskhand.channels.payloads import Payload

Id = Annotated[int, Field(gt=-(10**18), lt=10**18)]

# Each kind of file has a name and a type for when Telegram gives none. An animation comes as a
# document too, and a live photo as a photo.
_FILES = {
    "animation": ("animation.mp4", "video/mp4"),
    "document": ("file", ""),
    "voice": ("voice.ogg", "audio/ogg"),
    "audio": ("audio", ""),
    "video": ("video.mp4", "video/mp4"),
    "video_note": ("video.mp4", "video/mp4"),
}
_UNSUPPORTED = ("story", "paid_media", "game", "invoice", "giveaway", "giveaway_winners")
_RICH_TEXTS = ("label", "summary", "text", "alternative_text", "expression", "credit", "caption")
_RICH_LINES = ("blocks", "items", "cells")


class Named(Payload):
    first_name: str = ""
    last_name: str = ""
    title: str = ""

    @property
    def name(self) -> str:
        return storable(self.title or f"{self.first_name} {self.last_name}").strip()[:256]


class User(Named):
    is_bot: bool = False


class Chat(Named):
    id: Id
    type: str


class File(Payload):
    file_id: str = ""
    file_name: str = ""
    mime_type: str = ""
    file_size: int | None = None
    width: int = 0


class _Entity(Payload):
    offset: int
    length: int
    url: str = ""


class _Contact(Named):
    phone_number: str = ""


class _Location(Payload):
    latitude: float
    longitude: float


class _Venue(Payload):
    location: _Location
    title: str = ""
    address: str = ""


class _Text(Payload):
    text: str = ""


class _Choices(Payload):
    """A poll or a checklist."""

    question: str = ""
    title: str = ""
    options: list[_Text] = Field(default_factory=list)
    tasks: list[_Text] = Field(default_factory=list)


class _Emoji(Payload):
    """A sticker or a die."""

    emoji: str = ""
    value: int | None = None


class _Origin(Payload):
    sender_user: Named | None = None
    sender_chat: Named | None = None
    chat: Named | None = None
    sender_user_name: str = ""

    @property
    def name(self) -> str:
        sender = self.sender_user or self.sender_chat or self.chat
        return sender.name if sender else self.sender_user_name


class _Button(_Text):
    callback_data: str | None = None


class _Keyboard(Payload):
    inline_keyboard: list[list[_Button]] = Field(default_factory=list)


class Content(Payload):
    """What a person can put in a message. Telegram's own service messages have none of it."""

    model_config = ConfigDict(extra="allow")

    text: str = ""
    entities: list[_Entity] = Field(default_factory=list)
    caption: str = ""
    caption_entities: list[_Entity] = Field(default_factory=list)
    rich_message: dict[str, Any] | None = None
    photo: list[File] = Field(default_factory=list)
    animation: File | None = None
    document: File | None = None
    voice: File | None = None
    audio: File | None = None
    video: File | None = None
    video_note: File | None = None
    sticker: _Emoji | None = None
    dice: _Emoji | None = None
    contact: _Contact | None = None
    location: _Location | None = None
    venue: _Venue | None = None
    poll: _Choices | None = None
    checklist: _Choices | None = None

    @property
    def file(self) -> File | None:
        """Return the message's file, with a name. Of a photo's sizes it is the largest."""
        photo = max(self.photo, key=lambda size: size.width, default=None)
        kinds = [(getattr(self, kind), *usual) for kind, usual in _FILES.items()]
        for file, name, media_type in [*kinds, (photo, "photo.jpg", "image/jpeg")]:
            if isinstance(file, File):
                name, media_type = file.file_name or name, file.mime_type or media_type
                return file.model_copy(update={"file_name": name, "mime_type": media_type})
        return None

    def lines(self) -> Iterator[str]:
        """Yield all but the file as text."""
        if self.sticker:
            yield contents.described("Sticker", self.sticker.emoji)
        if self.dice:
            yield contents.described("Dice", self.dice.emoji, self.dice.value)
        if self.contact:
            yield contents.contact(self.contact.name, self.contact.phone_number)
        if place := self.venue.location if self.venue else self.location:
            details = (self.venue.title, self.venue.address) if self.venue else ()
            yield contents.location(place.latitude, place.longitude, *details)
        if choices := self.poll or self.checklist:
            listed = (each.text for each in choices.options + choices.tasks)
            kind = "Poll" if self.poll else "Checklist"
            yield contents.described(kind, choices.question or choices.title, *listed)
        yield from (
            contents.unsupported(kind) for kind in _UNSUPPORTED if kind in self.model_fields_set
        )
        if self.rich_message is not None:
            yield _rich_text(self.rich_message).strip() or contents.unsupported("rich message")
        yield _with_addresses(self.text, self.entities)
        yield _with_addresses(self.caption, self.caption_entities)

    @property
    def summary(self) -> str:
        """Return it all as text, with a file by its name. It is empty for a service message."""
        file = self.file
        named = contents.described("File", file.file_name) if file else None
        return storable(contents.joined([named, *self.lines()])).strip()


class Message(Content):
    message_id: int = 0
    chat: Chat
    sender: User | None = Field(default=None, alias="from")
    message_thread_id: Id | None = None
    is_topic_message: bool = False
    media_group_id: str | None = None
    forward_origin: _Origin | None = None
    reply_to_message: Content | None = None
    external_reply: Content | None = None
    quote: Content | None = None
    date: int | None = None
    reply_markup: _Keyboard = _Keyboard()

    @property
    def is_private(self) -> bool:
        return self.chat.type == "private"

    @property
    def topic(self) -> str | None:
        """In a group, a plain reply has a thread's id too, and nothing can be sent to that."""
        in_topic = self.message_thread_id and (self.is_topic_message or self.is_private)
        return str(self.message_thread_id) if in_topic else None

    @property
    def command(self) -> tuple[str, str]:
        """Return the first word without the bot's name, and the rest."""
        first, _, rest = storable(self.text).strip().partition(" ")
        return first.partition("@")[0], rest.strip()

    @property
    def whole_text(self) -> str:
        # In a topic, each message replies to the service message that began it.
        replied = self.quote or self.reply_to_message or self.external_reply
        is_reply = replied and (replied.summary or replied is self.external_reply)
        quoted = contents.quoted(replied.summary) if replied and is_reply else None
        forwarded = contents.forwarded(self.forward_origin.name) if self.forward_origin else None
        return contents.joined([quoted, forwarded, *self.lines()])

    def label_of(self, data: str) -> str | None:
        buttons = (button for row in self.reply_markup.inline_keyboard for button in row)
        return next((button.text for button in buttons if button.callback_data == data), None)


def _with_addresses(text: str, entities: list[_Entity]) -> str:
    """Put each hidden link's address after its words. Telegram counts in UTF-16 units."""
    units = text.encode("utf-16-le", errors="surrogatepass")
    pieces, done = [], 0
    for end, url in sorted((2 * (each.offset + each.length), each.url) for each in entities):
        if url and end >= done:
            pieces += [units[done:end], f" ({storable(url)})".encode("utf-16-le")]
            done = end
    return b"".join([*pieces, units[done:]]).decode("utf-16-le", errors="replace")


def _rich_text(node: Any, depth: int = 0) -> str:
    """Return the words of a rich message's tree, with a line for each block, item or row."""
    if isinstance(node, str) or not node or depth > 50:
        return node if isinstance(node, str) else ""
    if isinstance(node, list):
        return "".join(_rich_text(each, depth + 1) for each in node)
    if not isinstance(node, dict):
        return ""
    words = [_rich_text(node.get(name), depth + 1) for name in _RICH_TEXTS]
    words += [f"({node['url']})"] if node.get("url") else []
    words += [contents.unsupported(kind) for kind in ("photo", *_FILES) if kind in node]
    lines = [" ".join(filter(None, words))]
    for name in _RICH_LINES:
        for line in node[name] if isinstance(node.get(name), list) else ():
            cells = line if isinstance(line, list) else [line]
            lines.append(" | ".join(_rich_text(cell, depth + 1) for cell in cells))
    return "\n".join(filter(None, lines))

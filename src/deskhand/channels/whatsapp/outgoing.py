"""Our texts, buttons and files in WhatsApp's form."""

import re
from typing import Any

from deskhand.channels import buttons
from deskhand.conversations.delivery import Part
from deskhand.conversations.messages import Attachment

BUTTON_TEXT_UNITS = 1024
_MOST_REPLY_BUTTONS = 3
_PHOTO_BYTES = 5_000_000
_KINDS = {
    **dict.fromkeys(("image/jpeg", "image/png"), "image"),
    **dict.fromkeys(("audio/aac", "audio/mpeg", "audio/mp4", "audio/ogg"), "audio"),
    "video/mp4": "video",
}
# A title may be cut, so the id carries the whole label. It may not end in a space.
# After the label comes the id of a `confirm` node's question, if the button is one's.
_BUTTON_ID = re.compile(r"[0-9]+\[(.+)\]([0-9a-f]*)", re.DOTALL)


def title_units(count: int) -> int:
    return 20 if count <= _MOST_REPLY_BUTTONS else 24


def label_in(button_id: str) -> str | None:
    return found[1] if (found := _BUTTON_ID.fullmatch(button_id)) else None


def question_in(button_id: str) -> str:
    return found[2] if (found := _BUTTON_ID.fullmatch(button_id)) else ""


def interactive(part: Part, list_title: str, question: str | None = None) -> dict[str, Any]:
    """Return reply buttons, or a list if there are too many for that."""
    labels, body = part.buttons, {"text": part.text}
    titles = buttons.titles(labels, title_units(len(labels)))
    rows = [
        {"id": f"{n}[{labels[n]}]{question or ''}", "title": title}
        for n, title in enumerate(titles)
    ]
    if len(rows) <= _MOST_REPLY_BUTTONS:
        replies = [{"type": "reply", "reply": row} for row in rows]
        return {"type": "button", "body": body, "action": {"buttons": replies}}
    action = {"button": list_title.strip()[:20], "sections": [{"rows": rows}]}
    return {"type": "list", "body": body, "action": action}


def kind_of(file: Attachment) -> str:
    kind = _KINDS.get(file.type, "document")
    return "document" if kind == "image" and file.size > _PHOTO_BYTES else kind


def upload_type(file: Attachment) -> str:
    """WhatsApp knows no type for CSV or Markdown, but takes them as plain text."""
    return "text/plain" if file.type.startswith("text/") else file.type

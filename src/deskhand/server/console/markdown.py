"""Shows a reply's Markdown as the channels read it. A link's address is always spelled out."""

from collections.abc import Iterable

from markupsafe import Markup, escape

from deskhand.channels import spans
from deskhand.conversations.messages import Message

_TAGS = {"bold": "strong", "italic": "em", "struck": "s", "code": "code", "block": "code"}
# This is more than a list shows of a message, and little enough to parse for each of its rows.
_PREVIEW_CHARS = 400


def formatted_texts(messages: Iterable[Message]) -> dict[int, Markup]:
    """Return each text as HTML, by its number. Tangled Markdown is slow, so call it in a thread."""
    return {
        each.number: _html(each.text) if _is_markdown(each) else escape(each.text)
        for each in messages
    }


def unformatted(markdown: str) -> str:
    """Return the start of a reply without its signs."""
    return "".join(span.text for span in spans.read(markdown[:_PREVIEW_CHARS]))


def _is_markdown(message: Message) -> bool:
    """A customer's words, a note and a `confirm` node's question are meant as they are written."""
    return message.author != "customer" and message.status != "internal" and not message.question


def _html(markdown: str) -> Markup:
    pieces = []
    for span in spans.read(markdown):
        html = escape(span.text)
        for mark in span.marks:
            if tag := _TAGS.get(mark.kind):
                html = Markup("<{0}>{1}</{0}>").format(tag, html)
        pieces.append(html)
    return Markup().join(pieces)

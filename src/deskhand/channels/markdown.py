"""Puts Markdown in a channel's own form, in parts that each fit and stand alone."""

import html
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from deskhand.channels import parts, spans
from deskhand.channels.spans import Kind, Mark, Span
from deskhand.conversations.delivery import Part

_WORDS_OF_A_LINE = re.compile(r"\S(?:.*\S)?")


@dataclass(frozen=True)
class Style:
    signs: Mapping[Kind, tuple[str, str]] = field(default_factory=dict)
    """These open and close each mark. With none for links or quotes, those are spelled out."""
    escape: Callable[[str], str] = str
    signs_are_text: bool = False
    """The signs count toward a message's length, and work only next to words on one line."""

    def spelling_out(self, kind: Kind) -> "Style":
        return replace(self, signs={each: self.signs[each] for each in self.signs if each != kind})


PLAIN = Style()
WHATSAPP = Style(
    {
        "bold": ("*", "*"),
        "italic": ("_", "_"),
        "struck": ("~", "~"),
        "code": ("`", "`"),
        "block": ("```", "```"),
    },
    signs_are_text=True,
)
TELEGRAM = Style(
    {
        "bold": ("<b>", "</b>"),
        "italic": ("<i>", "</i>"),
        "struck": ("<s>", "</s>"),
        "code": ("<code>", "</code>"),
        "block": ("<pre>", "</pre>"),
        "link": ('<a href="{address}">', "</a>"),
        "quote": ("<blockquote>", "</blockquote>"),
    },
    escape=lambda text: html.escape(text, quote=False).replace('"', "&quot;"),
)


def split(
    markdown: str, style: Style, units: int | None, after: str = "", *, verbatim: bool = False
) -> list[Part]:
    """Return parts of at most so many UTF-16 units, none blank. `after` is added as it is.

    A text with no markup is cut where `parts.split` cuts it. Nothing in a `verbatim` text is
    read as markup.
    """
    whole = [*([Span(markdown)] if verbatim else spans.read(markdown)), Span(after)]
    if not "".join(span.text for span in whole).strip():
        whole = [Span(markdown)]
    plain = "".join(span.text for span in whole)
    found, start = [], 0
    while start < len(plain):
        room = units
        while True:
            end = parts.end_of_part(plain, start, room) if room else len(plain)
            text = _write(list(_between(whole, start, end)), style)
            excess = parts.length(text) - units if units and style.signs_are_text else 0
            if excess <= 0 or not room or room <= 2:
                break
            room = max(min(room, parts.length(plain[start:end])) - excess, room // 2, 2)
        if plain[start:end].strip():
            found.append(Part(text, plain=plain[start:end]))
        start = end
    return found


def _between(whole: Sequence[Span], start: int, end: int) -> Iterator[Span]:
    at = 0
    for span in whole:
        if at < end and (text := span.text[max(start - at, 0) : end - at]):
            yield span._replace(text=text)
        at += len(span.text)


def _is_shown(mark: Mark, style: Style) -> bool:
    # Messengers drop a link to anything but a web page, such as `tel:`.
    opens = mark.kind != "link" or mark.address.lower().startswith("http")
    return opens and mark.kind in style.signs


def _write(part: Sequence[Span], style: Style) -> str:
    shown = {mark for span in part if not span.spells and span.text.strip() for mark in span.marks}
    shown = {mark for mark in shown if _is_shown(mark, style)}
    kept = [
        Span(span.text, tuple(mark for mark in span.marks if mark in shown))
        for span in part
        if span.spells not in shown
    ]
    return _nest(kept, style, 0)


def _nest(part: Sequence[Span], style: Style, depth: int) -> str:
    written = []
    for marks, group in groupby(part, lambda span: span.marks[depth : depth + 1]):
        if marks:
            written.append(_enclose(_nest(list(group), style, depth + 1), marks[0], style))
        else:
            written.append(style.escape("".join(span.text for span in group)))
    return "".join(written)


def _enclose(inner: str, mark: Mark, style: Style) -> str:
    opening, closing = style.signs[mark.kind]
    opening = opening.format(address=style.escape(mark.address))
    if style.signs_are_text and mark.kind != "block":
        return _WORDS_OF_A_LINE.sub(lambda words: opening + words[0] + closing, inner)
    return opening + inner + closing

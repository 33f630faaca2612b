"""Reads what was filled in or typed onto a page, which is not part of the page's own text."""

from collections.abc import Iterator
from typing import Any

import playa
from playa.pdftypes import ContentStream, PSLiteral, resolve1
from playa.utils import decode_text

_NOT_SHOWN = 2 | 32
_PASSWORD, _PUSH_BUTTON = 1 << 13, 1 << 16
_DEEPEST_FIELD = 20


def shown_values(page: playa.Page) -> Iterator[tuple[str, tuple[float, float, float, float]]]:
    """Yield each value with its box."""
    for annotation in page.annotations:
        if (_inherited(annotation.props, "F") or 0) & _NOT_SHOWN:
            continue
        text = ""
        if annotation.type == "Widget":
            text = _value(annotation.props)
        elif annotation.type == "FreeText":
            text = annotation.contents or ""
        if text.strip():
            yield text, annotation.bbox


def _value(widget: dict[str, Any]) -> str:
    kind, value = _text(_inherited(widget, "FT")), _inherited(widget, "V")
    if (_inherited(widget, "Ff") or 0) & (_PASSWORD | _PUSH_BUTTON):
        return ""
    if kind == "Btn":
        return "☐" if _text(widget.get("AS") or value) in ("", "Off") else "☑"
    if kind == "Sig":
        return "[Signed]" if value else ""
    # A list may store a code and show a name.
    options = map(resolve1, _inherited(widget, "Opt") or ())
    names = {_text(pair[0]): _text(pair[-1]) for pair in options if isinstance(pair, list)}
    chosen = map(_text, value if isinstance(value, list) else [value])
    return ", ".join(names.get(each, each) for each in chosen)


def _inherited(field: Any, key: str) -> Any:
    for _ in range(_DEEPEST_FIELD):
        if not isinstance(field, dict):
            break
        if key in field:
            return resolve1(field[key])
        field = resolve1(field.get("Parent"))
    return None


def _text(value: Any) -> str:
    value = resolve1(value)
    if isinstance(value, PSLiteral):
        return value.name
    if isinstance(value, ContentStream):
        value = value.buffer
    return decode_text(value) if isinstance(value, bytes) else ""

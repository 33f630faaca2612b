"""Changing settings in a YAML file, and leaving the rest as its author wrote it.

The parser says where a value stands, and only those characters are replaced. Loading and dumping,
even in ruamel's round-trip mode, would drop some comments and reflow the rest.
"""

import contextlib
import io
import re
import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.events import (
    AliasEvent,
    CollectionEndEvent,
    CollectionStartEvent,
    MappingStartEvent,
    NodeEvent,
    ScalarEvent,
    SequenceStartEvent,
)

from deskhand.config.document import Document
from deskhand.config.files import decode, encoded_like
from deskhand.errors import InvalidArguments, InvalidProject

Changes = Mapping[tuple[str, ...], Any]
"""A new value for each place, or `REMOVE`. A list's order does not matter, and a tuple's does."""
REMOVE: Any = object()

_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_ANCHOR = re.compile(r"\A(?:&\S+\s+)?")
_COLON = re.compile(r" *:(?: +&[^\s,\]}]+)?")


def rewritten(name: str, content: bytes, changes: Changes) -> bytes:
    """With its comments, its indentation, its encoding and its line ends."""
    text = decode(name, content)
    wanted = _meaning(Document(name, text).data)
    try:
        for place, value in changes.items():
            text = _put(_without_aliases_to(text, place), place, value)
            wanted = _with(wanted, place, _meaning(value))
        is_right = _meaning(Document(name, text).data) == wanted
    except (YAMLError, InvalidProject, RecursionError):
        is_right = False
    if not is_right:
        raise InvalidArguments(f"As {name} is written, this change must be made in the file.")
    return encoded_like(content, text)


def with_scalars(name: str, content: bytes, texts: Mapping[tuple[Any, ...], str]) -> bytes:
    """Replace the texts at these places, which may be inside lists."""
    text = decode(name, content)
    wanted = dict(Document(name, text).texts()) | dict(texts)
    for place, (start, end) in reversed(scalar_spans(text).items()):
        if place in texts:
            text = text[:start] + _inline(texts[place]) + text[end:]
    with contextlib.suppress(InvalidProject):
        if dict(Document(name, text).texts()) == wanted:
            return encoded_like(content, text)
    raise InvalidArguments(f"As {name} is written, this change must be made in the file.")


def scalar_spans(text: str) -> dict[tuple[Any, ...], tuple[int, int]]:
    """Return where each scalar value begins and ends, in the order of the text."""
    if Document("", text).data is None:
        return {}
    return {
        place: (part.start + len(_ANCHOR.findall(text[part.start : part.end])[0]), part.end)
        for place, part in _outline(text).walk()
        if isinstance(part.event, ScalarEvent)
    }


def differences(old: Any, new: Any, *place: str) -> Changes:
    """Return the smallest changes that turn one JSON value into another."""
    if isinstance(old, dict) and isinstance(new, dict):
        changes: dict[tuple[str, ...], Any] = {}
        for name in new | old:
            changes |= differences(old.get(name, REMOVE), new.get(name, REMOVE), *place, name)
        return changes
    # As text, true is not 1.
    if repr(old) == repr(new):
        return {}
    exact = isinstance(new, list) and not _only_adds_and_removes_names(old, new)
    return {place: tuple(new) if exact else new}


def _only_adds_and_removes_names(old: Any, new: list[Any]) -> bool:
    if not (isinstance(old, list) and all(type(item) is str for item in (*old, *new))):
        return False
    return new == [name for name in old if name in new] + [name for name in new if name not in old]


def _meaning(data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _meaning(item) for key, item in data.items()}
    if isinstance(data, list | tuple):
        return {str(_meaning(item)) for item in data}
    return data.strip() if isinstance(data, str) else data


def _with(data: Any, place: tuple[str, ...], value: Any) -> Any:
    if not place:
        return value
    section = data or {}
    changed = section | {place[0]: _with(section.get(place[0]), place[1:], value)}
    return {name: item for name, item in changed.items() if item is not REMOVE}


@dataclass
class _Part:
    """A scalar, an alias, a list or a mapping, and where it stands in the text."""

    event: Any
    start: int
    end: int
    parts: list["_Part"]
    """Of a mapping: a key, its value, the next key and so on."""

    @property
    def is_flow(self) -> bool:
        return bool(getattr(self.event, "flow_style", False))

    @property
    def is_block_text(self) -> bool:
        return getattr(self.event, "style", None) in ("|", ">")

    @property
    def name(self) -> str | None:
        return getattr(self.event, "value", None)

    def entry(self, name: str) -> "tuple[_Part, _Part] | None":
        pairs = zip(self.parts[::2], self.parts[1::2], strict=False)
        return next((pair for pair in pairs if pair[0].name == name), None)

    def walk(self, *place: Any) -> "Iterator[tuple[tuple[Any, ...], _Part]]":
        yield place, self
        in_mapping = isinstance(self.event, MappingStartEvent)
        for index, part in enumerate(self.parts):
            if index % 2 or not in_mapping:
                yield from part.walk(*place, self.parts[index - 1].name if in_mapping else index)


def _outline(text: str) -> _Part:
    inside = [_Part(None, 0, 0, [])]
    for event in YAML(typ="safe", pure=True).parse(text):
        start, end, siblings = event.start_mark.index, event.end_mark.index, inside[-1].parts
        if isinstance(event, CollectionEndEvent):
            part = inside.pop()
            part.end = end if part.is_flow else part.parts[-1].end
        elif isinstance(event, NodeEvent):
            if isinstance(event, ScalarEvent) and not (event.value or event.style) and siblings:
                # The parser puts a missing value at whatever follows it.
                start = end = _after_colon(text, siblings[-1])
            siblings.append(_Part(event, start, start + len(text[start:end].rstrip(" \n")), []))
            if isinstance(event, CollectionStartEvent):
                inside.append(siblings[-1])
    return inside[0].parts[0]


def _without_aliases_to(text: str, place: tuple[str, ...]) -> str:
    """Writes those out, so that a change to one setting is not also one to another."""
    parts = list(_outline(text).walk())
    touched = {part.event.anchor for at, part in parts if at[: len(place)] == place[: len(at)]}
    for at, part in reversed(parts):
        if isinstance(part.event, AliasEvent) and part.event.anchor in touched:
            text = _replaced(text, part, _inline(Document("", text).at(*at)))
    return text


def _put(text: str, place: tuple[str, ...], value: Any) -> str:
    """Each missing key is first added with no value, and the text is then read anew."""
    section, owner = _outline(text), None
    for depth, name in enumerate(place, 1):
        if (entry := section.entry(name)) is None:
            return _put(_with_key(text, section, name), place, value)
        key, old = entry
        if depth == len(place):
            break
        if not isinstance(old.event, MappingStartEvent):
            return _put(_with_section(text, section, key, old, place[depth]), place, value)
        section, owner = old, key
    if value is REMOVE:
        return _without(text, owner, section, key.start, old.end)
    if isinstance(value, list) and isinstance(old.event, SequenceStartEvent):
        held = [item.name for item in old.parts]
        if added := [name for name in value if name not in held]:
            return _put(_with_items(text, old, added), place, value)
        gone = next((item for item in old.parts if item.name not in value), None)
        return _put(_without(text, key, old, gone.start, gone.end), place, value) if gone else text
    as_block = isinstance(value, str) and ("\n" in value or old.is_block_text)
    if as_block and not section.is_flow and (block := _block(text, key, old, value)):
        return _replaced(text, old, "|", block)
    return _replaced(text, old, _inline(value))


def _with_key(text: str, section: _Part, name: str) -> str:
    if section.is_flow:
        return _appended(text, section, f"{_inline(name)}: null")
    return _with_line(text, section.end, f"{_indent(section.parts[0])}{_inline(name)}:")


def _with_section(text: str, outer: _Part, key: _Part, old: _Part, first_key: str) -> str:
    if outer.is_flow:
        return _replaced(text, old, "{}")
    text = text[: old.start].rstrip(" ") + text[old.end :]
    return _with_line(text, key.end, f"{_indent(key)}  {_inline(first_key)}:")


def _with_items(text: str, items: _Part, names: list[str]) -> str:
    if items.is_flow:
        return _appended(text, items, _inline(names)[1:-1])
    last = items.parts[-1]
    dash = text[_line_start(text, last.start) : last.start]
    return _with_line(text, last.end, "\n".join(dash + _inline(name) for name in names))


def _without(text: str, key: _Part | None, parent: _Part, start: int, end: int) -> str:
    """Take an item or an entry out of `parent`, which is the value of `key`."""
    before, after = text[:start], text[end:]
    if parent.is_flow:
        comma = re.match(r"\s*, *", after)
        return before + after[comma.end() :] if comma else re.sub(r", *\Z", "", before) + after
    text = text[: _line_start(text, start)] + text[_line_end(text, end) + 1 :]
    is_list = isinstance(parent.event, SequenceStartEvent)
    if key is None or len(parent.parts) > (1 if is_list else 2):
        return text
    at = _after_colon(text, key)
    return f"{text[:at]} {'[]' if is_list else '{}'}{text[at:]}"


def _block(text: str, key: _Part, old: _Part, value: str) -> str:
    """Return the lines to follow `|`, or nothing if they would not be read back as they are."""
    first_line = re.search(r"\n( +)\S", text[old.start : old.end]) if old.is_block_text else None
    indent = first_line[1] if first_line else f"{_indent(key)}  "
    takes_in_a_comment = re.match(rf".*\n(?: *\n)*{indent} *#", text[old.end :])
    if takes_in_a_comment or _NEEDS_ESCAPE.search(value) or not value[:1].strip():
        return ""
    return "\n" + textwrap.indent(value, indent, lambda line: line != "\n")


def _replaced(text: str, old: _Part, new: str, lines_below: str = "") -> str:
    """What else is on the old value's line, such as a comment, stays."""
    end = _line_end(text, old.end)
    header = re.match(r"[^|>]*[|>][-+\d]*(.*)", text[old.start : end])
    beside = header[1] if header and old.is_block_text else text[old.end : end]
    gap = " " if old.start == old.end else ""
    return text[: old.start] + gap + new + beside + lines_below + text[end:]


def _appended(text: str, flow: _Part, new: str) -> str:
    at, comma = (flow.parts[-1].end, ", ") if flow.parts else (flow.end - 1, "")
    return text[:at] + comma + new + text[at:]


def _with_line(text: str, below: int, line: str) -> str:
    at = _line_end(text, below)
    return f"{text[:at]}\n{line}{text[at:]}"


def _inline(value: Any) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.default_flow_style, yaml.width = True, 10**7
    yaml.representer.sort_base_mapping_type_on_output = False
    # Inside a list, a mapping of one entry would lose its braces.
    yaml.dump({"a": value}, out := io.StringIO())
    return out.getvalue().strip()[len("{a: ") : -1]


def _indent(key: _Part) -> str:
    return " " * int(key.event.start_mark.column)


def _after_colon(text: str, key: _Part) -> int:
    return colon.end() if (colon := _COLON.match(text, key.end)) else key.end


def _line_start(text: str, at: int) -> int:
    return text.rfind("\n", 0, at) + 1


def _line_end(text: str, at: int) -> int:
    return f"{text}\n".index("\n", at)

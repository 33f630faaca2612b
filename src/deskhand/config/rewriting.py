"""Changing settings in a YAML file, and leaving the rest as its author wrote it."""

import codecs
import io
import re
from collections.abc import Mapping
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import CommentMark
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString
from ruamel.yaml.tokens import CommentToken

from deskhand.config.files import decode

Changes = Mapping[tuple[str, ...], Any]
"""A new value for each place: text, true or false, or a list of texts."""

_BLOCK_ITEM = re.compile(r"^( *)[^\s#-].*:\s*(?:#.*\s+)*?^\1( *)- ", re.MULTILINE)
_NESTED_KEY = re.compile(r"^[^\s#].*: *(?:#.*)?\n(?:\s*(?:#.*)?\n)*( +)[^\s#-]", re.MULTILINE)
_NEEDS_ESCAPE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_ENCODINGS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    b"": "utf-8",
}


def rewritten(name: str, content: bytes, changes: Changes) -> bytes:
    """With its comments, its indentation, its encoding and its line ends."""
    text = decode(name, content)
    yaml = _in_style_of(text)
    root = yaml.load(text)
    for place, value in changes.items():
        section = root
        for part in place[:-1]:
            if not isinstance(section.get(part), CommentedMap):
                section[part] = CommentedMap()
            section = section[part]
        _put(section, place[-1], value)
    yaml.dump(root, out := io.StringIO())
    mark = next(mark for mark in _ENCODINGS if content.startswith(mark))
    line_end = "\r\n" if "\r\n".encode(_ENCODINGS[mark]) in content else "\n"
    return mark + out.getvalue().replace("\n", line_end).encode(_ENCODINGS[mark])


def _in_style_of(text: str) -> YAML:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 10**6
    nested, item = _NESTED_KEY.search(text), _BLOCK_ITEM.search(text)
    offset = len(item[2]) if item else 2
    yaml.indent(mapping=len(nested[1]) if nested else 2, sequence=offset + 2, offset=offset)
    return yaml


def _put(section: CommentedMap, key: str, value: Any) -> None:
    old = section.get(key)
    if isinstance(value, list) and isinstance(old, CommentedSeq) and old.ca.items:
        _put_items(section, key, old, value)
    elif isinstance(value, list):
        section[key] = items = CommentedSeq(value)
        if not (value and isinstance(old, CommentedSeq) and old.fa.flow_style() is False):
            items.fa.set_flow_style()
        if isinstance(old, CommentedSeq) and old.ca.comment:
            items.ca.comment = old.ca.comment
    elif isinstance(value, str):
        section[key] = _styled(value, old, in_flow=bool(section.fa.flow_style()))
    else:
        section[key] = value


def _styled(text: str, old: Any, *, in_flow: bool) -> str:
    is_block = "\n" in text or isinstance(old, LiteralScalarString)
    if _NEEDS_ESCAPE.search(text) or (is_block and (in_flow or text[:1].isspace())):
        return DoubleQuotedScalarString(text)
    if not is_block:
        return text
    block = LiteralScalarString(text.rstrip("\n") + "\n")
    if comment := getattr(old, "comment", None):
        block.comment = comment  # type: ignore[attr-defined]
    return block


def _put_items(section: CommentedMap, key: str, items: CommentedSeq, names: list[str]) -> None:
    """An item carries the comment on its line and all the comment lines below it. The first goes
    with a removed item. The others stay, and those under the last item stay last."""
    below = ""
    kept: dict[str, str] = {}
    for index, item in enumerate(items):
        token = items.ca.items.get(index, [None])[0]
        written = " " * token.column + token.value if token else "\n"
        beside, _, lines = written.partition("\n")
        if str(item) in names:
            kept[str(item)] = f"{beside}\n" + ("" if index == len(items) - 1 else lines)
        below += lines if str(item) not in names or index == len(items) - 1 else ""
    section[key] = new = CommentedSeq(names)
    comments = [kept.get(name, "\n") for name in names] or ["\n"]
    comments[-1] += below
    tokens = [
        CommentToken(text.lstrip(" "), CommentMark(len(text) - len(text.lstrip(" "))))
        for text in comments
    ]
    if names:
        new.ca.comment = items.ca.comment
        new.ca.items.update(
            {index: [token, None, None, None] for index, token in enumerate(tokens)}
        )
        return
    # An empty list is written `[]`, with no place for comments but after it.
    new.fa.set_flow_style()
    _, _, beside_key, above_items = section.ca.items.get(key, [None] * 4)
    head = f" {beside_key.value}" if beside_key else "\n"
    head += "".join(" " * token.column + token.value for token in above_items or [])
    section.ca.items[key] = [None, None, CommentToken(head + below, CommentMark(0)), None]

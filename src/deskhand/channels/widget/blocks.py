"""A reply's Markdown as flat blocks of marked text, from which a page builds its own nodes."""

import re
from collections.abc import Iterator
from typing import Any

from deskhand.channels import spans
from deskhand.channels.spans import Span

_ITEM = re.compile(r"(?P<indent>[ \t]*)(?:[-+•]|(?P<number>[0-9]{1,9}[.)])) +(?=\S|$)")
# A link is not among these. Its address is spelled out after its label, so it is never hidden.
_MARKS = ("bold", "italic", "struck", "code")
_DEEPEST = 4


def blocks(markdown: str) -> list[dict[str, Any]]:
    """Return each run of text, item of a list, quote and block of code."""
    found: list[dict[str, Any]] = []
    for line in _lines(markdown):
        block = _block(line)
        if found and found[-1]["kind"] == block["kind"] != "item":
            found[-1]["spans"] += [{"text": "\n", "marks": []}, *block["spans"]]
        else:
            found.append(block)
    for block in found:
        # The page spaces blocks itself, so blank lines between them are dropped.
        for edge in (0, -1):
            while block["spans"] and block["spans"][edge]["text"] == "\n":
                block["spans"].pop(edge)
    return [block for block in found if block["spans"]]


def _lines(markdown: str) -> Iterator[list[Span]]:
    line: list[Span] = []
    for span in spans.read(markdown.strip().replace("\r\n", "\n")):
        first, *rest = span.text.split("\n")
        line.append(span._replace(text=first))
        for text in rest:
            yield line
            line = [span._replace(text=text)]
    yield line


def _block(line: list[Span]) -> dict[str, Any]:
    kinds = {mark.kind for span in line for mark in span.marks}
    block: dict[str, Any] = {
        "kind": "code" if "block" in kinds else "quote" if "quote" in kinds else "text"
    }
    line = [
        span for span in line if span.text and not (span.spells and span.spells.kind == "quote")
    ]
    if not kinds & {"block", "quote"} and line and not line[0].marks:
        first = line[0].text
        if (item := _ITEM.match(first)) and (first[item.end() :] or line[1:]):
            depth = min(len(item["indent"].expandtabs(2)) // 2, _DEEPEST)
            block = {"kind": "item", "number": item["number"], "depth": depth}
            line[0] = Span(first[item.end() :])
    marked = [
        {"text": span.text, "marks": [mark.kind for mark in span.marks if mark.kind in _MARKS]}
        for span in line
        if span.text
    ]
    return block | {"spans": marked}

"""An example of each kind of node, and where in a process's text it goes.

This reads lines and not YAML, since the text is often half typed.
"""

import json
import re
from dataclasses import dataclass
from itertools import count
from string import Template
from textwrap import indent

from deskhand.channels import CHANNELS
from deskhand.errors import InvalidArguments
from deskhand.project.draft_check import DraftCheck

_EXAMPLES = {
    "data": 'data: {op: get, collection: orders, key: "1001"}',
    "agent": "agent: {name: $agent, message: Write a short greeting.}",
    "function": "function: {name: $function, args: $args}",
    "web": 'web: {tool: browse_url, args: {url: "https://example.com/"}}',
    "knowledge": "knowledge: {name: $knowledge, query: opening hours}",
    "http": 'http: {method: POST, url: "https://example.com/orders", json: "{{ input }}"}',
    "send": 'send: {channel: $channel, to: "12345", text: Your order is on its way.}',
    "hand_off": "hand_off: {reason: This needs a person.}",
    "if": "if: input.urgent is defined\nthen:\n  - stop: {urgent: true}",
    "for_each": 'for_each: ["1001", "1002"]\ndo:\n'
    '  - data: {op: get, collection: orders, key: "{{ item }}"}',
    "wait": "wait: 10m",
    "approval": 'approval: {question: "May this go ahead?", timeout: 2d}',
    "confirm": 'confirm: {question: "Shall we go ahead?", timeout: 1h}',
    "identify": "# Take the customer from a record, once they have proved that it is theirs.\n"
    'identify: {customer: "{{ run.customer }}", for: 24h}',
    "transaction": "transaction:\n  - data: {op: increment, collection: counters, key: orders}",
    "process": "process: {name: $process, input: {}}",
    "stop": "stop: {done: true}",
    "fail": "fail: This cannot be done.",
}
KINDS = tuple(_EXAMPLES)
_WITHOUT_ID = ("if", "for_each", "wait", "identify", "transaction", "stop", "fail")
_LIST_HEAD = re.compile(r"( *(?:- +)?)(nodes|then|else|do|transaction): *(?:#.*)?")
_SAMPLES = {"number": 1, "integer": 1, "boolean": True, "array": [], "object": {}}


@dataclass(frozen=True)
class Insertion:
    below: int
    """The new lines go below this many of the text's."""
    text: str


def insertion(kind: str, text: str, line: int, draft: DraftCheck, process: str) -> Insertion:
    """Put a node after the one at a line, counted from 0, or last if the line is in none."""
    if kind not in _EXAMPLES:
        raise InvalidArguments(f"There is no node of the kind {kind!r:.80}.")
    example = Template(_EXAMPLES[kind]).substitute(_names(draft, process))
    if kind not in _WITHOUT_ID:
        ids = (f"{kind}_{number}" for number in count(1))
        example = f"id: {next(id for id in ids if id not in text)}\n{example}"
    below, column = _place(text.split("\n"), line)
    return Insertion(below, indent(f"- {indent(example, '  ').lstrip()}", " " * column))


def _names(draft: DraftCheck, process: str) -> dict[str, str]:
    """Name what the project has. Where it has nothing, the check says so on the new line."""
    settings, function = draft.settings, next(iter(draft.functions.values()), None)
    channels = [c.name for c in CHANNELS if settings and getattr(settings.channels, c.name)]
    known = {
        "agent": list(draft.agents),
        "function": list(draft.functions),
        "process": [name for name in draft.names["processes"] if name != process],
        "knowledge": list(settings.knowledge if settings else ()),
        "channel": channels,
    }
    values: dict[str, object] = {kind: (names or ["NAME"])[0] for kind, names in known.items()}
    schema = function.parameters if function else {"required": []}
    values["args"] = {
        name: _SAMPLES.get(schema["properties"][name].get("type"), "text")
        for name in schema["required"]
    }
    return {name: json.dumps(value, ensure_ascii=False) for name, value in values.items()}


def _place(lines: list[str], line: int) -> tuple[int, int]:
    """Return how many lines stay above the new node, and the column of its dash."""
    heads = {n: found for n, text in enumerate(lines) if (found := _LIST_HEAD.fullmatch(text))}
    top = min(
        (n for n in heads if heads[n][2] == "nodes"), key=lambda n: heads[n].end(1), default=None
    )
    if top is None:
        raise InvalidArguments(
            "To insert a node, put 'nodes:' on a line of its own, with its nodes below it."
        )
    all_nodes = _body(lines, top, heads[top].end(1))
    head, body = top, all_nodes
    for inner in (n for n in all_nodes if n in heads and n <= line):
        if line <= max([inner, *(held := _body(lines, inner, heads[inner].end(1)))]):
            head, body = inner, held
    if not body:
        return head + 1, heads[head].end(1) + 2
    column = _indent(lines[body[0]])
    if line == head:
        return head + 1, column
    starts = (n for n in body if head < line < n and _indent(lines[n]) == column)
    following = next(starts, len(lines))
    return max([head, *(n for n in body if n < following)]) + 1, column


def _body(lines: list[str], head: int, column: int) -> list[int]:
    """Return the lines of the list under a key, but for comments. Its dashes may be unindented."""
    body = []
    for number in range(head + 1, len(lines)):
        if not (content := lines[number].strip()) or content.startswith("#"):
            continue
        if _indent(lines[number]) + content.startswith("-") <= column:
            break
        body.append(number)
    return body


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())

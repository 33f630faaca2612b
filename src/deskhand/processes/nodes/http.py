"""`http`: a request that carries the same `Idempotency-Key` however often it is sent."""

import json
import re
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

from deskhand.errors import FetchFailed, InvalidUrl
from deskhand.processes import templates
from deskhand.processes.frame import JournalEntry, Position
from deskhand.processes.nodes.arguments import an_object
from deskhand.processes.templates import as_text

_TEMPLATE_START = re.compile(r"\{[{%]")
_WHOLE_HOST = re.compile(r"\s*https?://[^/?#\\]+[/?#]", re.IGNORECASE)


async def run(at: Position) -> Any:
    return (await at.once(_act)).result


async def _act(entry: JournalEntry) -> Any:
    from deskhand.web.request import request

    at, runtime, node = entry.at, entry.at.frame.runtime, entry.at.node.http
    assert node
    literal = _TEMPLATE_START.split(node.url)[0]
    authors_host = literal == node.url or _WHOLE_HOST.match(runtime.environment.fill(literal))
    written = entry.secrets.marked(at.node.written)
    url = templates.render(written.pop("url"), at.scope, _one_part if authors_host else None)
    given = entry.fill({"url": as_text(url), **templates.render(written, at.scope)})

    body = json.dumps(given["json"]).encode() if "json" in given else None
    headers = {"Idempotency-Key": at.stable_id()}
    if body is not None:
        headers["Content-Type"] = "application/json"
    headers |= {name: as_text(value) for name, value in given.get("headers", {}).items()}
    query = [
        (name, as_text(item))
        for name, value in an_object("query", given.get("query")).items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]
    method = node.method or ("GET" if body is None else "POST")
    guard = None if authors_host else runtime.tools.web.guard
    if runtime.stand_in_http:
        answer = await runtime.stand_in_http(given["url"], entry.input | {"method": method})
    else:
        answer = await request(guard, method, given["url"], headers, query, body)

    # A refusal must not pass unnoticed, and a passing fault is what `retry` is for.
    passing = answer.status >= 500 or answer.status in (408, 429)
    if answer.status >= 400 and ((passing and at.node.retry) or not at.is_read("status")):
        said = " ".join(as_text(entry.secrets.hidden_in(answer.body)).split())[:300]
        raise FetchFailed(f"The server answered {answer.status}{f': {said}' if said else '.'}")
    return entry.secrets.hidden_in(asdict(answer))


def _one_part(text: str) -> str:
    """Quote what a template puts into an address, so that it stays one part of it."""
    if text in (".", ".."):
        raise InvalidUrl(f"A template gave {text!r}, which would change the address's path.")
    return quote(text, safe="")

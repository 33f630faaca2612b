"""Makes one HTTP request for a process. It follows no redirect, so headers go nowhere else."""

import asyncio
import contextlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

from deskhand import limits
from deskhand.documents.encoding import decode
from deskhand.errors import ContentTooLarge, InvalidArguments, TimedOut
from deskhand.web.address import parse_address
from deskhand.web.client import GuardedClient, OutgoingRequest, read_body
from deskhand.web.guard import Guard
from deskhand.web.slots import Slots

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_HEADER_VALUE = re.compile(r"[^\x00-\x08\x0a-\x1f\x7f]*")
# Processes have their own slots, so that pages which stall cannot hold up a payment.
_requests = Slots(limits.HTTP_REQUESTS_AT_ONCE, limits.HTTP_REQUESTS_PER_HOST)


@dataclass(frozen=True)
class HttpResponse:
    status: int
    headers: dict[str, str]
    body: Any
    """The body is parsed if the answer says that it is JSON, else text."""


async def request(
    guard: Guard | None,
    method: str,
    url: str,
    headers: Mapping[str, str],
    query: list[tuple[str, str]],
    body: bytes | None,
) -> HttpResponse:
    """With no guard, the address is trusted and may be private."""
    address = parse_address(url)
    if query:
        joint = "&" if "?" in address.target else "?"
        address = replace(address, target=f"{address.target}{joint}{urlencode(query)}")
    sent = {"User-Agent": "Deskhand", "Accept": "*/*", **dict(map(_header, headers.items()))}
    client = GuardedClient(guard or Guard(f"{address.host}:{address.port}"))
    try:
        # The time limit starts after the wait, since only a request that was sent can take effect.
        with await _requests.acquire((address.host, address.port)):
            async with (
                asyncio.timeout(limits.FETCH_SECONDS),
                client.get(address, OutgoingRequest(method, sent, body)) as response,
            ):
                content = await read_body(response, limits.HTTP_ANSWER_BYTES)
    except TimeoutError:
        raise TimedOut(
            f"{address.host} did not answer in {limits.FETCH_SECONDS} s. "
            "The request may have taken effect."
        ) from None
    if len(content) > limits.HTTP_ANSWER_BYTES:
        raise ContentTooLarge(f"{address.host} answered with over 1 MB. Ask for less.")
    content_type = response.headers.get("content-type", "")
    answer: Any = await asyncio.to_thread(decode, content, content_type)
    if "json" in content_type.lower():
        with contextlib.suppress(ValueError, RecursionError):
            answer = json.loads(answer, parse_constant=str)
    return HttpResponse(response.status_code, dict(response.headers), answer)


def _header(header: tuple[str, str]) -> tuple[str, str]:
    name, value = header[0], header[1].strip()
    if not _HEADER_NAME.fullmatch(name) or not _HEADER_VALUE.fullmatch(value):
        raise InvalidArguments(
            f"The header {name!r:.80} has a line break or another character that HTTP forbids. "
            "Send that text in the body."
        )
    # The client writes headers as Latin-1, so this puts the value's UTF-8 on the wire.
    return name.title(), value.encode(errors="replace").decode("latin-1")

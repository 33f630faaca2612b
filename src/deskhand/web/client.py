"""Makes the guarded requests of one fetch, with the cookies that they gather on the way.

A name is resolved once, its addresses are checked, and the connection goes to one of those very
addresses, so a name that changes its answer gains nothing. No proxy is used, since a proxy would
resolve the name again.
"""

import asyncio
import io
import socket
import ssl
import string
import urllib.request
from base64 import b64encode
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from email.message import Message
from functools import cache
from http.cookiejar import CookieJar
from itertools import chain, zip_longest
from types import SimpleNamespace
from typing import Any, NamedTuple, cast
from urllib.parse import quote

import httpx2

from deskhand import limits
from deskhand.errors import FetchFailed, InvalidUrl
from deskhand.web.address import Address, ip_of
from deskhand.web.failures import NoAnswer
from deskhand.web.guard import Guard, Hop
from deskhand.web.slots import FetchPermit

ROBOT_NAME = "Deskhand"

_HEADERS = {
    "User-Agent": f"Mozilla/5.0 (compatible; {ROBOT_NAME})",
    "Accept": "text/html,application/xhtml+xml,application/pdf;q=0.9,text/*;q=0.9,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate, br, zstd",
}
_REDIRECTS = (301, 302, 303, 307, 308)
# How long one of a host's addresses is waited for, while others are left to try.
_CONNECT_SECONDS = 3


@cache
def tls_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class OutgoingRequest(NamedTuple):
    method: str
    headers: Mapping[str, str]
    body: bytes | None = None


_PLAIN_GET = OutgoingRequest("GET", _HEADERS)


class GuardedClient:
    def __init__(self, guard: Guard) -> None:
        self.route: list[Hop] = []
        self._guard = guard
        self._cookies = CookieJar()
        self._redirects = 0

    @asynccontextmanager
    async def get(
        self, address: Address, outgoing: OutgoingRequest = _PLAIN_GET
    ) -> AsyncIterator[httpx2.Response]:
        """Make one request. The body is read inside the block."""
        self._guard.check(address)
        hops = [Hop(address.host, address.port, ip) for ip in await resolve(address)]
        for hop in hops:
            self._guard.check_hop(hop)
        tls = await asyncio.to_thread(tls_context)
        try:
            async with (
                httpx2.AsyncHTTPTransport(verify=tls) as transport,
                aclosing(await self._send(transport, address, hops, outgoing)) as response,
            ):
                self._keep_cookies(address, response)
                yield response
        except httpx2.DecodingError as error:
            raise FetchFailed(
                f"{address!s:.300} sent a body that cannot be unpacked. Use another source."
            ) from error
        except (httpx2.TransportError, ssl.SSLError) as error:
            raise _connection_failure(address, error) from error

    def redirect(self, address: Address, response: httpx2.Response) -> Address | None:
        """Return where the response sends its reader, if anywhere."""
        locations = _raw_headers(response, b"location")
        if response.status_code not in _REDIRECTS or not locations:
            return None
        return self.follow(address, quote(locations[0], safe=string.punctuation))

    def follow(self, address: Address, location: str) -> Address:
        self._redirects += 1
        if self._redirects > limits.FETCH_REDIRECTS:
            raise FetchFailed(
                f"{address!s:.300} redirects more than {limits.FETCH_REDIRECTS} times. "
                "Use another source."
            )
        try:
            return address.join(location)
        except InvalidUrl as error:
            raise InvalidUrl(
                f"{address!s:.300} redirects to something that is not an http or https address. "
                "Use another source."
            ) from error

    async def _send(
        self,
        transport: httpx2.AsyncHTTPTransport,
        address: Address,
        hops: list[Hop],
        outgoing: OutgoingRequest,
    ) -> httpx2.Response:
        hop, *others = hops
        request = httpx2.Request(
            outgoing.method,
            httpx2.URL(scheme=address.scheme, host=hop.ip, port=hop.port),
            headers=self._headers(address, outgoing),
            content=outgoing.body,
            extensions={
                "target": address.target.encode(),
                "sni_hostname": address.host.strip("[]"),
                "timeout": {"connect": _CONNECT_SECONDS if others else None},
            },
        )
        try:
            response = await transport.handle_async_request(request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            if not others or _is_bad_certificate(error):
                raise
            return await self._send(transport, address, others, outgoing)
        self.route.append(hop)
        response.request = request
        return response

    def _headers(self, address: Address, outgoing: OutgoingRequest) -> list[tuple[bytes, bytes]]:
        headers = {"Host": address.authority, **outgoing.headers}
        if address.userinfo:
            headers["Authorization"] = f"Basic {b64encode(address.credentials).decode()}"
        asking = urllib.request.Request(str(address))
        self._cookies.add_cookie_header(asking)
        headers.update(asking.header_items())
        return [(name.encode(), value.encode("latin-1")) for name, value in headers.items()]

    def _keep_cookies(self, address: Address, response: httpx2.Response) -> None:
        headers = Message()
        for cookie in _raw_headers(response, b"set-cookie"):
            headers["Set-Cookie"] = cookie.decode("latin-1")
        answer = cast("Any", SimpleNamespace(info=lambda: headers))
        self._cookies.extract_cookies(answer, urllib.request.Request(str(address)))


async def read_body(
    response: httpx2.Response, most_bytes: int, permit: FetchPermit | None = None
) -> bytes:
    """Return the unpacked body, or up to 1 MB more than `most_bytes` of it.

    Pass the fetch's permit wherever `most_bytes` is over `SMALL_FETCH_BYTES`.
    """
    # Closing the buffer frees it even while an error's traceback keeps this frame.
    with io.BytesIO() as body:
        async with aclosing(response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                body.write(chunk)
                if body.tell() > most_bytes:
                    break
                if permit:
                    await permit.allow(body.tell())
        return body.getvalue()


def _raw_headers(response: httpx2.Response, name: bytes) -> list[bytes]:
    return [value for key, value in response.headers.raw if key.lower() == name]


async def resolve(address: Address) -> list[str]:
    """Return IPv4 and IPv6 addresses by turns, since a network often has only one of them
    working."""
    if ip := ip_of(address.host):
        return [str(ip)]
    try:
        found = await asyncio.get_running_loop().getaddrinfo(
            address.host, address.port, type=socket.SOCK_STREAM
        )
    except (OSError, UnicodeError) as error:
        raise NoAnswer(
            f"The name {address.host:.300} was not found. Check the address, or try again later."
        ) from error
    ips = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    families = ([ip for ip in ips if ":" not in ip], [ip for ip in ips if ":" in ip])
    return [ip for ip in chain(*zip_longest(*families)) if ip]


def _is_bad_certificate(error: Exception) -> bool:
    return "certificate" in str(error).lower()


def _connection_failure(address: Address, error: Exception) -> FetchFailed:
    if _is_bad_certificate(error):
        return FetchFailed(
            f"The certificate of {address.host} is not trusted ({error!s:.200}). "
            "Use another source."
        )
    cause = str(error).rstrip(".") or "the connection was lost"
    return NoAnswer(f"{address!s:.300} could not be reached: {cause:.200}. Try again later.")

"""The browser's only way out is this SOCKS5 proxy (RFC 1928) on loopback.

Chromium hands it a name and a port for every connection, whatever in the page asked for it. The
name is resolved once, and the connection goes to an address that the guard has passed.
"""

import asyncio
from contextlib import closing, suppress

from deskhand.errors import AddressNotAllowed, DeskhandError
from deskhand.web.address import Address, parse_address
from deskhand.web.client import resolve
from deskhand.web.failures import NoAnswer
from deskhand.web.guard import Guard, Hop

_NO_AUTHENTICATION = b"\x05\x00"
_CONNECT_BY_NAME = b"\x05\x01\x00\x03"
_GRANTED = b"\x05\x00\x00\x01" + bytes(6)
_REFUSED = b"\x05\x02\x00\x01" + bytes(6)
_CONNECT_SECONDS = 15
_CHUNK_BYTES = 64 * 1024
_KEPT_FAILURES = 100

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Proxy:
    def __init__(self, guard: Guard | None) -> None:
        """With no guard, nothing is let through."""
        self.failures: dict[tuple[str, int], DeskhandError] = {}
        """Failures are kept by host and port, since Chromium reports only that its proxy failed."""
        self._guard = guard
        self._server: asyncio.Server | None = None
        self._connections: set[asyncio.Task[None]] = set()

    async def start(self) -> str:
        """Start listening, and return the address for Chromium."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    async def close(self) -> None:
        if self._server:
            self._server.close()
        for connection in self._connections:
            connection.cancel()
        await asyncio.gather(*self._connections, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connection = asyncio.create_task(self._serve(reader, writer))
        self._connections.add(connection)
        connection.add_done_callback(self._connections.discard)
        connection.add_done_callback(lambda _: writer.close())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError, EOFError, DeskhandError):
            async with asyncio.timeout(_CONNECT_SECONDS):
                address = await _destination(reader, writer)
            site = (address.host, address.port)
            try:
                site_reader, site_writer = await self._connect(address)
            except DeskhandError as error:
                self.failures[site] = error
                if len(self.failures) > _KEPT_FAILURES:
                    del self.failures[next(iter(self.failures))]
                writer.write(_REFUSED)
                return
            self.failures.pop(site, None)
            writer.write(_GRANTED)
            await asyncio.gather(_relay(reader, site_writer), _relay(site_reader, writer))

    async def _connect(self, address: Address) -> Streams:
        if self._guard is None:
            raise AddressNotAllowed("Only a page may make requests.")
        self._guard.check(address)
        ips = await resolve(address)
        for ip in ips:
            self._guard.check_hop(Hop(address.host, address.port, ip))
        for ip in ips:
            with suppress(OSError):
                async with asyncio.timeout(max(_CONNECT_SECONDS / len(ips), 3)):
                    return await asyncio.open_connection(ip, address.port)
        raise NoAnswer(f"{address.authority} could not be reached. Try again later.")


async def _destination(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> Address:
    _, methods = await reader.readexactly(2)
    await reader.readexactly(methods)
    writer.write(_NO_AUTHENTICATION)
    # Chromium sends even an IP address as a name.
    if await reader.readexactly(4) != _CONNECT_BY_NAME:
        raise ConnectionError
    (length,) = await reader.readexactly(1)
    host = (await reader.readexactly(length)).decode("latin-1").strip("[]")
    port = int.from_bytes(await reader.readexactly(2))
    return parse_address(f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")


async def _relay(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while chunk := await reader.read(_CHUNK_BYTES):
            writer.write(chunk)
            await writer.drain()

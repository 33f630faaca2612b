"""One caller's requests, each to any replica that is up, as through a load balancer."""

import asyncio
import json
import re
import uuid

_ANSWER_SECONDS = 5
_PAUSE_SECONDS = 0.2


class Client:
    """It uses bare streams, since an HTTP library would take the CPU that the replicas need."""

    def __init__(self, installation, random):
        self._installation = installation
        self._random = random
        self._connections = {}

    async def ask(self, method, path, body=None, *, tries=1):
        """Call the project's API. All tries have one idempotency key."""
        headers = {"Authorization": f"Bearer {self._installation.token}"}
        if tries > 1:
            headers["Idempotency-Key"] = uuid.uuid4()
        return await self.send(method, f"/api/projects/shop/{path}", headers, body, tries)

    async def send(self, method, path, headers, body=None, tries=1):
        """Return the status and the JSON, and whether an earlier try may still take effect.

        The status is None if no try had a clear answer.
        """
        content = b"" if body is None else json.dumps(body).encode()
        request = (
            f"{method} {path} HTTP/1.1\r\nHost: shop\r\n"
            + "".join(f"{name}: {value}\r\n" for name, value in headers.items())
            + f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        ).encode() + content
        for attempt in range(tries):
            status, answer = await self._try(request)
            if status not in (None, 503, 504):
                return status, answer, attempt > 0
            await asyncio.sleep(_PAUSE_SECONDS)
        return None, None, True

    async def _try(self, request):
        while not self._installation.up:
            await asyncio.sleep(_PAUSE_SECONDS)
        replica = self._random.choice(self._installation.up)
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                if replica not in self._connections:
                    opened = await asyncio.open_connection("127.0.0.1", replica.port)
                    self._connections[replica] = opened
                reader, writer = self._connections[replica]
                writer.write(request)
                head = await reader.readuntil(b"\r\n\r\n")
                body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        except (OSError, EOFError):
            if replica in self._connections:
                self._connections.pop(replica)[1].close()
            return None, None
        return int(head.split()[1]), json.loads(body)

    def close(self):
        for _, writer in self._connections.values():
            writer.close()

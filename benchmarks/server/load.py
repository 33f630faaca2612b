"""An HTTP client that costs far less than the servers that it measures."""

import asyncio
import contextlib
import re
import time


def request(method, path, token, body=b""):
    head = f"{method} {path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {token}\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    return head.encode() + body


@contextlib.asynccontextmanager
async def connection(port):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)

    async def exchange(sent):
        writer.write(sent)
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(body)
        return body

    with contextlib.closing(writer):
        yield exchange


async def rate(port, sent, seconds, callers=32):
    """Requests a second."""
    began = time.perf_counter()

    async def caller():
        answered = 0
        async with connection(port) as exchange:
            while time.perf_counter() - began < seconds:
                await exchange(sent)
                answered += 1
        return answered

    answered = sum(await asyncio.gather(*(caller() for _ in range(callers))))
    return answered / (time.perf_counter() - began)


async def steadily(port, sent, per_second, seconds):
    """Each answer with its time, counted from when its request was due."""
    began = time.perf_counter()

    async def one(due):
        await asyncio.sleep(due - time.perf_counter())
        async with connection(port) as exchange:
            return await exchange(sent), time.perf_counter() - due

    return await asyncio.gather(*(one(began + n / per_second) for n in range(per_second * seconds)))

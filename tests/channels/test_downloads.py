import asyncio
from contextlib import asynccontextmanager

import httpx2
import pytest

from deskhand import limits
from deskhand.channels.downloads import download

OK = b"HTTP/1.1 200 OK\r\nContent-Type: image/png\r\n"
TEA = OK + b"Content-Length: 3\r\n\r\ntea"
AWAY = b"HTTP/1.1 503 Away\r\nConnection: close\r\nContent-Length: 0\r\n\r\n"


@asynccontextmanager
async def answering(answers):
    """Give each connection the next answer, and leave it open for as long as the client does."""

    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(answers.pop(0))
        await reader.read()
        writer.close()

    async with await asyncio.start_server(answer, "127.0.0.1") as server:
        yield f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/secret"


@pytest.mark.parametrize(
    ("answers", "size", "error"),
    [
        ([AWAY, TEA], 3, None),
        ([AWAY] * 3, None, "unavailable"),
        ([b"HTTP/1.1 302 Found\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n"], None, "unavailable"),
        ([], 11, "too_large"),
        ([OK + b"Content-Length: 11\r\n\r\n"], 3, "too_large"),
        ([OK + b"\r\n" + b"x" * 11], None, "too_large"),
    ],
)
async def test_a_download_is_bounded(answers, size, error, monkeypatch, caplog):
    monkeypatch.setattr(limits, "ATTACHMENT_BYTES", 10)
    async with answering(answers := [*answers]) as url, httpx2.AsyncClient() as client:
        upload = await download(client, url, "a.png", size=size)
    assert (upload.name, upload.error, upload.data) == ("a.png", error, b"" if error else b"tea")
    assert not answers and "secret" not in caplog.text


async def test_a_download_that_stalls_is_given_up(monkeypatch):
    monkeypatch.setattr(limits, "CHANNEL_DOWNLOAD_SECONDS", 0.2)
    async with answering([OK + b"\r\nte"]) as url, httpx2.AsyncClient() as client:
        assert (await download(client, url, "a.png")).error == "unavailable"

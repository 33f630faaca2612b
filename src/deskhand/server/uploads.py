"""A file that is sent as a request's whole body."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from starlette.requests import Request

from deskhand.errors import InvalidArguments


@asynccontextmanager
async def uploaded(request: Request) -> AsyncIterator[Path]:
    if "form" in request.headers.get("content-type", ""):
        raise InvalidArguments("Send the file itself as the body, not a form.")
    with tempfile.TemporaryDirectory(prefix="deskhand-") as folder:
        with (path := Path(folder, "upload")).open("wb") as file:
            async for chunk in request.stream():
                await asyncio.to_thread(file.write, chunk)
        yield path

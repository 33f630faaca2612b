import asyncio
import inspect
import time


async def eventually(look, seconds=90):
    """The first truthy thing that `look` gives."""
    async with asyncio.timeout(seconds):
        while True:
            found = look()
            if found := await found if inspect.isawaitable(found) else found:
                return found
            await asyncio.sleep(0.05)


def until(look, seconds=90):
    """As `eventually`, for a test with no event loop."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found

import asyncio
import inspect
import time


async def eventually(look, seconds=90):
    """Return the first truthy thing that `look` returns."""
    async with asyncio.timeout(seconds):
        while True:
            found = look()
            if found := await found if inspect.isawaitable(found) else found:
                return found
            await asyncio.sleep(0.02)


def until(look, seconds=90):
    """Wait as `eventually` does, in a test with no event loop."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found

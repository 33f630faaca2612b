import asyncio
import inspect


async def eventually(look, seconds=90):
    """The first truthy thing that `look` gives."""
    async with asyncio.timeout(seconds):
        while True:
            found = look()
            if found := await found if inspect.isawaitable(found) else found:
                return found
            await asyncio.sleep(0.05)

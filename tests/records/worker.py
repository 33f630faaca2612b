"""A process that works on a project's records, and prints each write that was acknowledged."""

import asyncio
import contextlib
import itertools
import os
import random
import sys

from deskhand import Project
from deskhand.errors import QuotaExceeded


async def claim(records, name):
    keys = list(range(500))
    random.Random(name).shuffle(keys)

    async def caller():
        while keys:
            key = keys.pop()
            with contextlib.suppress(QuotaExceeded):
                if (await records.claim("codes", str(key), name)).claimed:
                    print(key)

    await asyncio.gather(*(caller() for _ in range(4)))


async def write(records, name):
    numbers = itertools.count()

    async def caller():
        while (number := next(numbers)) < 100_000:
            await records.set("log", f"{name}-{number}", number)
            os.write(1, f"{name}-{number}\n".encode())

    await asyncio.gather(*(caller() for _ in range(8)))


async def transact(records, name):
    async def add_one(inside):
        record = await inside.get("counters", "n")
        await asyncio.sleep(0.005)
        return (await inside.set("counters", "n", record.value + 1 if record else 1)).value

    print(*await asyncio.gather(*(records.transact(add_one) for _ in range(16))))


async def main(folder, job, name):
    async with Project.open(folder) as project:
        print("ready", flush=True)
        sys.stdin.readline()
        await {"claim": claim, "write": write, "transact": transact}[job](project.records, name)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))

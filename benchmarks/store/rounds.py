"""Rates taken in short rounds that take turns, so that a busy moment falls on all sides alike."""

import asyncio
import re
import statistics
import time
from pathlib import Path

_ROUNDS, _ROUND_SECONDS = 5, 0.25


def check(holds, claim):
    if not holds:
        raise RuntimeError(f"The benchmark is void. It is not true that {claim}.")


def resident_megabytes(process="self"):
    """Linux only."""
    return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{process}/status").read_text())[1]) / 1024


async def _rate(operation, callers, seconds):
    began = time.perf_counter()

    async def caller():
        done = 0
        while time.perf_counter() - began < seconds:
            await operation()
            done += 1
            # An operation that never waits would otherwise leave the other callers no turn.
            if done % 16 == 0:
                await asyncio.sleep(0)
        return done

    done = sum(await asyncio.gather(*(caller() for _ in range(callers))))
    return done / (time.perf_counter() - began)


async def rates(operations, callers=1, seconds=_ROUND_SECONDS):
    """Each operation's median rate a second, after a round to warm up."""
    taken = {operation: [] for operation in operations}
    for number in range(1 + _ROUNDS):
        for operation in operations[:: -1 if number % 2 else 1]:
            taken[operation].append(await _rate(operation, callers, seconds))
    return [statistics.median(each[1:]) for each in taken.values()]

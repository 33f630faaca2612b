"""The real command, which sends itself SIGKILL at the nth boundary of a write or a step."""

import os
import signal
import sys

from deskhand.cli import main
from deskhand.processes import durable
from deskhand.records import Store

log, survived = sys.argv.pop(1), set(sys.argv.pop(1).split("|"))
write, step = Store.write, durable.step


def boundary(name):
    if name not in survived:
        with open(log, "a") as file:  # noqa: PTH123
            print(name, file=file)
        os.kill(os.getpid(), signal.SIGKILL)


async def dying_write(store, wanted):
    boundary(f"before {wanted.operation} {wanted.collection}")
    outcome = await write(store, wanted)
    boundary(f"before the checkpoint of {wanted.operation} {wanted.collection}")
    return outcome


async def dying_step(name, action):
    done = []

    async def noted(number):
        done.append(number)
        return await action(number)

    result = await step(name, noted)
    if done:
        boundary(f"after step {name} {done}")
    return result


Store.write, durable.step = dying_write, dying_step
main()

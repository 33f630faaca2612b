"""The real command, again and again: each sends itself SIGKILL at the first boundary of a write or
a step that no earlier one reached. They are forked, since importing takes most of a start."""

import os
import signal
import sys
from pathlib import Path

from deskhand.cli import main
from deskhand.processes import durable
from deskhand.records import Store

log = Path(sys.argv.pop(1))
write, commit, step = Store.write, Store.commit, durable.step


def boundary(name):
    if name not in log.read_text().splitlines():
        with log.open("a") as file:
            print(name, file=file)
        os.kill(os.getpid(), signal.SIGKILL)


async def dying_write(store, wanted):
    boundary(f"before {wanted.operation} {wanted.collection}")
    outcome = await write(store, wanted)
    boundary(f"before the checkpoint of {wanted.operation} {wanted.collection}")
    return outcome


async def dying_commit(store, wanted):
    boundary("before a commit")
    answer = await commit(store, wanted)
    boundary("before the checkpoint of a commit")
    return answer


async def dying_step(name, action):
    done = []

    async def noted(number):
        done.append(number)
        return await action(number)

    result = await step(name, noted)
    if done:
        boundary(f"after step {name} {done}")
    return result


Store.write, Store.commit, durable.step = dying_write, dying_commit, dying_step
while worker := os.fork():
    signal.signal(signal.SIGTERM, lambda *_: os.kill(worker, signal.SIGTERM))
    if (code := os.waitstatus_to_exitcode(os.wait()[1])) != -signal.SIGKILL:
        sys.exit(code)
main()

"""Answers the inbox: many conversations at once, and each of them in order."""

import asyncio
import contextlib
import logging

from deskhand import limits
from deskhand.background import repeat, stop, wait_at_most
from deskhand.errors import DeskhandError
from deskhand.project import Project
from deskhand.server.channels.answer import GRACE_SECONDS, Answer

log = logging.getLogger(__name__)

_LOOK_EVERY_SECONDS = 0.2


async def work(project: Project) -> None:
    """Until it is cancelled. What is unfinished then is left to another replica, or a restart."""
    backlog, heartbeat = project.inbox.backlog, await project.runs.heartbeat()
    answering: dict[str, asyncio.Task[None]] = {}

    def finished(task: asyncio.Task[None]) -> None:
        del answering[task.get_name()]
        backlog.stirred.set()

    async def take_next() -> None:
        backlog.stirred.clear()
        room = limits.TURNS_IN_FLIGHT - len(answering)
        for message in await backlog.take(heartbeat.id, set(answering), room):
            answer = Answer(project, heartbeat.id, message, message.reply, message.parts_sent)
            answering[message.id] = asyncio.create_task(answer.finish(), name=message.id)
            answering[message.id].add_done_callback(finished)
        await wait_at_most(backlog.stirred, _LOOK_EVERY_SECONDS)

    async def take_over() -> None:
        if orphans := await backlog.release_orphans(heartbeat.living):
            log.info("Taking over %d unanswered message(s) of a process that died.", orphans)

    backlog.worker, backlog.stopped = heartbeat.id, False
    try:
        await asyncio.gather(repeat(take_next), repeat(take_over, 1), repeat(backlog.purge, 60))
    finally:
        backlog.worker = None
        await stop(*answering.values(), grace_seconds=GRACE_SECONDS)
        backlog.stopped = True
        with contextlib.suppress(DeskhandError):
            await backlog.release(heartbeat.id)

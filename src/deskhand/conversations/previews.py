"""Replies that this process is writing, for those who wait for them."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from weakref import WeakValueDictionary

from deskhand.agents.replies import TextDelta
from deskhand.background import wait_at_most
from deskhand.conversations.log import Log
from deskhand.retries import OUTAGES

_POLL_SECONDS = 0.25


class Preview:
    def __init__(self) -> None:
        self.pieces: list[TextDelta] = []
        self.next_change = asyncio.Event()

    def write(self, piece: TextDelta) -> None:
        self.pieces.append(piece)
        self.wake()

    def wake(self) -> None:
        self.next_change.set()
        self.next_change = asyncio.Event()


class Previews:
    """A preview lasts while its writer or a reader holds it."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._held: WeakValueDictionary[str, Preview] = WeakValueDictionary()
        self.stopped = False
        """This process has stopped answering, so nobody should wait here for a reply."""

    def of(self, message_id: str) -> Preview:
        return self._held.setdefault(message_id, Preview())

    async def watch(self, message_id: str) -> AsyncGenerator[TextDelta]:
        """Yield what the model writes in answer to a message, if this process has the turn.

        It ends once the reply is stored, or this process has stopped answering. After a
        failed turn, the stored reply differs from the pieces.
        """
        preview, given = self.of(message_id), 0
        while True:
            change = preview.next_change
            answered = given == len(preview.pieces) and await self._is_answered(message_id)
            if fresh := preview.pieces[given:]:
                given += len(fresh)
                for piece in fresh:
                    yield piece
            elif answered or self.stopped:
                return
            await wait_at_most(change, _POLL_SECONDS)

    async def _is_answered(self, id: str) -> bool:
        with contextlib.suppress(*OUTAGES):
            message = await self._log.message(id)
            return message is None or message.status not in ("waiting", "answering")
        return False

"""What an unfinished turn has done so far, so that whoever takes it again goes on from there."""

import json
import re
from typing import Any

from deskhand.conversations.log import Log
from deskhand.conversations.messages import Message
from deskhand.conversations.writer import Writer
from deskhand.errors import AlreadyTaken, CustomerErased
from deskhand.records import erasures

_OF_TURN = "project = ? AND conversation = ? AND message = ?"


class TurnSteps:
    """Implements `TurnJournal`. One serves all of a process's tries at a turn."""

    def __init__(self, log: Log, first: Message, key: str, began: float, *, is_new: bool) -> None:
        """`first` is the turn's first message. A turn that `is_new` has nothing to load."""
        self.key = key
        self.mentioned: set[str] = set()
        self._log = log
        self._first = first
        self._turn = (log.project, first.conversation, first.id)
        self._began = began
        self._is_new = is_new
        self._steps: dict[str, Any] = {}
        self._unsaved: dict[str, Any] = {}
        """These finished while the database was away."""

    async def load(self) -> None:
        if self._is_new:
            self._is_new = False
            return
        await self._save()
        sql = f"SELECT name, value, mentioned FROM turn_steps WHERE {_OF_TURN}"
        for name, value, mentioned in await self._log.database.fetch(sql, *self._turn):
            self._steps[name] = _parsed(value)
            self.mentioned.update(json.loads(mentioned))

    def get(self, name: str) -> Any:
        return self._steps.get(name)

    async def add(self, name: str, value: Any, *, forget_on_failure: bool = False) -> Any:
        self._unsaved[name] = value
        try:
            await self._save()
        finally:
            if forget_on_failure:
                self._unsaved.pop(name, None)
        return self._steps[name]

    async def _save(self) -> None:
        if not (steps := dict(self._unsaved)):
            return
        async with self._log.lock(self._first.conversation) as writer:
            now = await writer.find(self._first.id)
            if not now or (now.identity, now.status) != (self._first.identity, self._first.status):
                raise AlreadyTaken("This turn has been ended by another process.")
            mentioned = sorted(self.mentioned)
            await erasures.check(writer.transaction, writer.project, self._began, *mentioned)
            for name, value in steps.items():
                # A process that was taken for dead may be in the same turn. The first step stands.
                [(kept,)] = await writer.transaction.execute(
                    "INSERT INTO turn_steps (project, conversation, message, name, value,"
                    " mentioned) VALUES (?, ?, ?, ?, ?, ?)"
                    " ON CONFLICT (project, conversation, message, name)"
                    " DO UPDATE SET value = turn_steps.value RETURNING value",
                    *(*self._turn, name, json.dumps(value), json.dumps(mentioned)),
                )
                steps[name] = _parsed(kept)
        self._steps |= steps
        for name in steps:
            self._unsaved.pop(name, None)

    async def clear(self, writer: Writer) -> None:
        """Remove the steps, in the transaction that stores the finished turn."""
        if self._steps:
            sql = f"DELETE FROM turn_steps WHERE {_OF_TURN}"
            await writer.transaction.execute(sql, *self._turn)


def _parsed(value: str | None) -> Any:
    if value is None:
        raise CustomerErased.meanwhile()
    return json.loads(value)


async def erase_mentions(log: Log, customer: str) -> None:
    """Empty the steps of the turns that read a customer's values. Those turns cannot go on."""
    pattern = "%{}%".format(re.sub(r"[!%_]", r"!\g<0>", json.dumps(customer)))
    found = await log.database.fetch(
        "SELECT conversation, message, mentioned FROM turn_steps"
        " WHERE project = ? AND mentioned LIKE ? ESCAPE '!'",
        *(log.project, pattern),
    )
    for turn in {(row[0], row[1]) for row in found if customer in json.loads(row[2])}:
        sql = f"UPDATE turn_steps SET value = NULL, mentioned = NULL WHERE {_OF_TURN}"
        await log.database.execute(sql, log.project, *turn)


async def purge(log: Log) -> None:
    """Remove the steps of turns that will not be taken again, as after a handoff and a crash."""
    await log.database.execute(
        "DELETE FROM turn_steps WHERE project = ? AND NOT EXISTS (SELECT 1 FROM messages"
        " WHERE messages.project = turn_steps.project AND messages.id = turn_steps.message"
        " AND messages.status IN ('answering', 'asked'))",
        log.project,
    )

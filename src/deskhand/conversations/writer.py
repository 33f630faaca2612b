"""One conversation, locked for the length of a transaction. Every change to it is made here."""

import time
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from deskhand import limits
from deskhand.conversations import activity, search
from deskhand.conversations.conversation import COLUMN_NAMES, Conversation
from deskhand.conversations.messages import COLUMNS, IS_OPEN, IS_THIS, Author, Message, Status
from deskhand.db import Bulk, Row, Transaction

_ADD_MESSAGE = Bulk(
    f"INSERT INTO messages (project, {COLUMNS}) SELECT * FROM {{rows}}",
    project="bigint",
    conversation="text",
    number="bigint",
    id="text",
    author="text",
    author_name="text",
    text="text",
    at="float8",
    status="text",
    turn="bigint",
    answers="bigint",
    parts_sent="bigint",
    deliver_by="float8",
    error="text",
    source="text",
    attachments_json="text",
    buttons_json="text",
    event="text",
    channel_ids="text",
)
_ADD_MENTION = Bulk(
    "INSERT INTO mentions (project, customer, source) SELECT * FROM {rows} WHERE true"
    " ON CONFLICT DO NOTHING",
    project="bigint",
    customer="text",
    source="text",
)
_SAVE = f"UPDATE conversations SET {', '.join(f'{name} = ?' for name in COLUMN_NAMES[1:])}"
_IN_IT = "project = ? AND conversation = ?"


class Writer:
    def __init__(
        self, transaction: Transaction, project: int, conversation: Conversation, now: float
    ) -> None:
        self.transaction = transaction
        self.project = project
        self.conversation = conversation
        self.now = now
        self.usage = activity.Usage()
        """A turn that is stored here sets this, for the overview."""
        self._waiting_since = conversation.waiting_since
        self._as_stored = conversation.to_row()
        self._indexed_name = conversation.name if conversation.messages else None
        self._added: list[Message] = []
        self._mentions: list[Row] = []
        self._unread_before, self._has_changes = conversation.unread, False

    def receive(
        self,
        text: str,
        status: Status,
        id: str | None = None,
        attachments_json: str | None = None,
        channel_id: str | None = None,
    ) -> Message:
        """Append a message from the customer. One that wants a turn is held outside `agent`."""
        conversation = self.conversation
        conversation.received_at = self.now
        if conversation.state != "agent" and status in ("waiting", "asked"):
            status = "held"
            conversation.unread += 1
        if status == "waiting":
            conversation.turn.schedule()
        more = {"attachments_json": attachments_json, "channel_ids": channel_id}
        return self._append(id, "customer", conversation.customer, text, status, **more)

    async def hold(self, messages: Sequence[Message]) -> list[Message]:
        """Leave to a person those messages that had been meant for the agent."""
        held = await self.change(messages, status="held")
        self.conversation.unread += len(held)
        return held

    def note(
        self, author: Author, name: str | None, text: str, *, id: str | None = None, **details: Any
    ) -> Message:
        """Append what only the staff see. Its `status` is `internal` unless the details say so."""
        return self._append(id, author, name, text, details.pop("status", "internal"), **details)

    def send(
        self,
        author: Author,
        name: str | None,
        text: str,
        *,
        id: str | None = None,
        deliver_within: float | None = limits.DELIVERY_SECONDS,
        **details: Any,
    ) -> Message:
        """Append a message of ours. The outbox takes it, unless `deliver_within` is None."""
        if deliver_within is None or not self.conversation.address:
            return self._append(id, author, name, text, "sent", **details)
        self.conversation.delivery.schedule()
        deliver_by = time.time() + deliver_within
        return self._append(id, author, name, text, "pending", deliver_by=deliver_by, **details)

    def _append(
        self,
        id: str | None,
        author: Author,
        name: str | None,
        text: str,
        status: Status,
        **more: Any,
    ) -> Message:
        conversation = self.conversation
        conversation.last_number = number = max(conversation.last_number + 1, int(self.now * 1000))
        conversation.messages += 1
        conversation.updated_at = self.now
        id = id or uuid.uuid4().hex
        message = Message(conversation.id, number, id, author, name, text, self.now, status, **more)
        self._added.append(message)
        return message

    def mention(self, source: str, customers: Iterable[str]) -> None:
        """Record that what a run or a turn wrote here may hold these customers' values."""
        self._mentions += [(self.project, customer, source) for customer in sorted(customers)]

    async def find(self, id: str) -> Message | None:
        """Return the stored message with this id, in whichever conversation it is."""
        sql = f"SELECT {COLUMNS} FROM messages WHERE project = ? AND id = ?"
        found = await self.transaction.execute(sql, self.project, id)
        return Message(*found[0]) if found else None

    async def open_messages(self, *statuses: Status) -> list[Message]:
        """Return the stored messages that wait for a turn or a delivery, oldest first."""
        found = await self.transaction.execute(
            f"SELECT {COLUMNS} FROM messages WHERE {_IN_IT} AND {IS_OPEN} ORDER BY number",
            *(self.project, self.conversation.id),
        )
        return [message for row in found if (message := Message(*row)).status in statuses]

    async def latest_messages(self, most: int) -> list[Message]:
        """Return stored messages, newest first."""
        sql = f"SELECT {COLUMNS} FROM messages WHERE {_IN_IT} ORDER BY number DESC LIMIT ?"
        found = await self.transaction.execute(sql, self.project, self.conversation.id, most)
        return [Message(*row) for row in found]

    async def change(self, messages: Sequence[Message], **changes: Any) -> list[Message]:
        """Change those of these messages whose status is still as it was, and return them."""
        settings = ", ".join(f"{name} = ?" for name in changes)
        self._has_changes |= bool(messages)
        return [
            replace(message, **changes)
            for message in messages
            if await self.transaction.execute(
                f"UPDATE messages SET {settings} WHERE project = ? AND {IS_THIS} AND status = ?"
                " RETURNING 1",
                *(*changes.values(), self.project, *message.identity, message.status),
            )
        ]

    async def remove(self, message: Message) -> None:
        sql = "DELETE FROM messages WHERE project = ? AND id = ?"
        await self.transaction.execute(sql, self.project, message.id)

    async def flush(self) -> None:
        conversation, project = self.conversation, self.project
        if self._added or self._has_changes or conversation.unread != self._unread_before:
            conversation.changed_at = time.time()
        texts = [message.text for message in self._added]
        texts += [each.name for message in self._added for each in message.attachments]
        is_first = len(self._added) == conversation.messages
        if texts and (is_first or conversation.name != self._indexed_name):
            texts += search.names_of(conversation)
        await self.transaction.execute_together(
            (_ADD_MESSAGE, [(project, *vars(message).values()) for message in self._added]),
            (_ADD_MENTION, self._mentions),
            *search.added(project, conversation.id, conversation.messages, texts),
            *activity.added(project, conversation, self._added, self.usage, self._waiting_since),
        )
        if (row := conversation.to_row()) != self._as_stored:
            sql = f"{_SAVE} WHERE project = ? AND id = ?"
            await self.transaction.execute(sql, *row[1:], project, conversation.id)

"""Moves the texts of schema 0008 into the log of messages. It is a part of migration 0010.

A channel's message was a row of `inbox`, with its reply, and again a row of `turns`, whose
idempotency key was the message's id. The API's messages were only in `turns`.
"""

import json
import time
import uuid
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from deskhand.ids import stable_id
from deskhand.text.terms import search_words

_DELIVERY_SECONDS = 24 * 3600
_MESSAGES_PER_ROW = 20
_DEFAULTS = {"turn": None, "answers": None, "parts_sent": 0, "deliver_by": None, "error": None}
_MESSAGE_COLUMNS = ["project", "conversation", "number", "id", "author", "author_name", "text"]
_MESSAGE_COLUMNS += ["at", "status", *_DEFAULTS]

Old = Any
"""A row of one of the old tables."""


@dataclass
class _Conversation:
    project: int
    id: str
    agent: str
    customer: str | None
    inbox: list[Old] = field(default_factory=list)


def move_messages(connection: sa.Connection) -> None:
    found = connection.execute(sa.text("SELECT project, id, agent, customer FROM conversations"))
    known = {(row[0], row[1]): _Conversation(*row) for row in found}
    moved = set()
    threads = connection.execute(sa.text("SELECT DISTINCT project, conversation FROM inbox")).all()
    for project, thread in threads:
        rows = connection.execute(
            sa.text("SELECT * FROM inbox WHERE project = :p AND conversation = :c ORDER BY number"),
            {"p": project, "c": thread},
        ).all()
        # The widget's pages hold these numbers, so the messages keep them.
        numbers = {row.number for row in rows}
        for conversation in _assign(connection, known, rows):
            _Mover(connection, conversation, numbers).move()
            conversation.inbox = []
            moved.add((project, conversation.id))
    for place in known.keys() - moved:
        _Mover(connection, known[place], set()).move()


def _assign(
    connection: sa.Connection, known: dict[tuple[int, str], _Conversation], rows: Sequence[Old]
) -> list[_Conversation]:
    """Give each row of a thread to the conversation in which its turn was, or would have been."""
    latest: dict[str, _Conversation] = {}
    used: dict[str, _Conversation] = {}
    for row in rows:
        own_id = f"{row.channel}:{stable_id(row.conversation, row.agent, row.customer)}"
        named = known.get((row.project, row.conversation))
        same_agent = named and (not row.agent or named.agent in ("", row.agent))
        if not row.agent and row.customer in latest:
            id = latest[row.customer].id
        elif (row.project, own_id) in known or (
            named and not (same_agent and named.customer == row.customer)
        ):
            id = own_id
        else:
            id = row.conversation
        if (row.project, id) not in known:
            known[row.project, id] = _Conversation(row.project, id, "", row.customer)
            connection.execute(
                sa.text(
                    "INSERT INTO conversations (project, id, agent, customer, created_at,"
                    " updated_at, turns, leased_until, seen_urls)"
                    " VALUES (:project, :id, '', :customer, :at, :at, 0, 0, '')"
                ),
                {"project": row.project, "id": id, "customer": row.customer, "at": row.created_at},
            )
        latest[row.customer] = used[id] = conversation = known[row.project, id]
        conversation.agent = conversation.agent or row.agent or ""
        conversation.inbox.append(row)
    return list(used.values())


class _Mover:
    def __init__(
        self, connection: sa.Connection, conversation: _Conversation, numbers: set[int]
    ) -> None:
        self._connection = connection
        self._conversation = conversation
        self._numbers = numbers
        self._its = {"project": conversation.project, "conversation": conversation.id}
        self._messages: list[dict[str, Any]] = []
        self._last_reply = 0
        self._failed = False
        rows = conversation.inbox
        self._channel: str | None = rows[-1].channel if rows else None
        self._address: str = rows[-1].address if rows else ""

    def _execute(self, sql: str, **parameters: object) -> sa.CursorResult[Any]:
        return self._connection.execute(sa.text(sql), self._its | parameters)

    def move(self) -> None:
        rows = {row.id: row for row in self._conversation.inbox}
        its = "WHERE project = :project AND conversation = :conversation"
        for turn in self._execute(f"SELECT * FROM turns {its} ORDER BY number").all():
            first, reply, trace = self._move_turn(turn, rows.pop(turn.idempotency_key, None))
            self._execute(
                "UPDATE turns SET agent = :agent, first_message = :first, reply_message = :reply,"
                f" trace = :trace {its} AND number = :number",
                agent=self._conversation.agent,
                first=first,
                reply=reply,
                trace=trace,
                number=turn.number,
            )
        for row in rows.values():
            self._move_row(row)
        self._save()

    def _move_turn(self, turn: Old, row: Old | None) -> tuple[int, int, str]:
        """Return the numbers of its two messages, and its trace without their texts."""
        opening, *trace = json.loads(turn.trace)
        said = [part["content"] for part in opening["parts"] if part["part_kind"] == "user-prompt"]
        texts = [part for part in trace[-1]["parts"] if part["part_kind"] == "text"]
        reply = row.reply if row and row.reply else "".join(part["content"] for part in texts)
        reply = reply.replace("\0", "")
        for part in texts:
            if (start := reply.find(part["content"])) >= 0:
                part["content"] = [start, start + len(part["content"])]
        finished = max(int(turn.finished_at * 1000), self._last_reply + 1)
        if row:
            asked = self._add(row.number, row.id, "customer", row.text, row.created_at, "answered")
        else:
            number, id = self._free_number(finished), self._id_of(turn.idempotency_key)
            text = "".join(said).replace("\0", "")
            asked = self._add(number, id, "customer", text, turn.finished_at, "answered")
        self._last_reply = self._free_number(max(finished, asked["number"] + 1))
        answer = self._add(self._last_reply, None, "agent", reply, turn.finished_at, "sent")
        asked["turn"] = turn.number
        answer |= {"turn": turn.number, "answers": asked["number"], **self._delivery(row)}
        self._failed |= bool(turn.error)
        return asked["number"], answer["number"], json.dumps(trace, ensure_ascii=False)

    def _id_of(self, key: str | None) -> str | None:
        """Return the id of a message whose row of the inbox is gone, or that never had one."""
        channel, _, place = self._conversation.id.partition(":")
        if key and channel in ("telegram", "widget") and key.startswith(f"{channel}:"):
            if not self._channel:
                self._channel, self._address = channel, self._address_on(channel, place)
            # The same id may have come again after its row was purged.
            return None
        return key and f"api:{stable_id(self._conversation.id, key)}"

    def _address_on(self, channel: str, place: str) -> str:
        customer = self._conversation.customer or ""
        if channel == "widget" or place.lstrip("-").isdigit():
            return "" if channel == "widget" else place
        linked = self._execute(
            "SELECT user_id FROM telegram_links WHERE project = :project AND customer = :customer"
            " ORDER BY linked_at DESC",
            customer=customer,
        ).scalar()
        return str(linked or customer.partition("telegram:")[2])

    def _move_row(self, row: Old) -> None:
        """Move a process's message, one that had a fixed reply, or one that is unanswered."""
        if row.text is None:
            author = "process" if row.id.startswith("send:") else "system"
            sent = self._add(row.number, row.id, author, row.reply, row.created_at, "sent")
            sent |= self._delivery(row)
        elif row.reply is None:
            self._add(row.number, row.id, "customer", row.text, row.created_at, "waiting")
        else:
            self._add(row.number, row.id, "customer", row.text, row.created_at, "answered")
            number = self._free_number(row.number + 1)
            answer = self._add(number, None, "system", row.reply, row.created_at, "sent")
            answer |= {"answers": row.number, **self._delivery(row)}

    def _delivery(self, row: Old | None) -> dict[str, Any]:
        if not (row and row.address):
            return {}
        if row.done_at is None:
            deliver_by = row.created_at + _DELIVERY_SECONDS
            return {"status": "pending", "parts_sent": row.parts_sent, "deliver_by": deliver_by}
        if row.parts_sent:
            return {"parts_sent": row.parts_sent}
        self._failed = True
        return {"status": "failed", "error": "The channel did not take it."}

    def _free_number(self, number: int) -> int:
        while number in self._numbers:
            number += 1
        self._numbers.add(number)
        return number

    def _add(
        self, number: int, id: str | None, author: str, text: str, at: float, status: str
    ) -> dict[str, Any]:
        names = {"customer": self._conversation.customer, "agent": self._conversation.agent}
        given = (number, id or uuid.uuid4().hex, author, names.get(author), text, at, status)
        message = self._its | dict(zip(_MESSAGE_COLUMNS[2:], given, strict=False)) | _DEFAULTS
        self._messages.append(message)
        return message

    def _save(self) -> None:
        if not (messages := sorted(self._messages, key=lambda message: message["number"])):
            return
        # The turn that the released server may have begun had only the first of them.
        if waiting := [message for message in messages if message["status"] == "waiting"]:
            waiting[0]["status"] = "answering"
        marks = ", ".join(f":{name}" for name in _MESSAGE_COLUMNS)
        insert = f"INSERT INTO messages ({', '.join(_MESSAGE_COLUMNS)}) VALUES ({marks})"
        self._connection.execute(sa.text(insert), messages)
        pages = defaultdict(list, {0: [self._conversation.customer or ""]})
        for count, message in enumerate(messages, 1):
            pages[count // _MESSAGES_PER_ROW].append(message["text"])
        for page, texts in pages.items():
            words = "".join(f" {word}" for word, _ in search_words(" ".join(texts)))
            sql = "INSERT INTO message_words VALUES (:project, :conversation, :page, :words)"
            self._execute(sql, page=page, words=words)
        is_pending = any(message["status"] == "pending" for message in messages)
        self._execute(
            "UPDATE conversations SET agent = :agent, channel = :channel, address = :address,"
            " failed = :failed, messages = :count, last_number = :last, updated_at = :at,"
            " turn_due = :turn_due, delivery_due = :delivery_due"
            " WHERE project = :project AND id = :conversation",
            agent=self._conversation.agent,
            channel=self._channel,
            address=self._address,
            failed=self._failed,
            count=len(messages),
            last=messages[-1]["number"],
            at=max(message["at"] for message in messages),
            turn_due=time.time() if waiting else None,
            delivery_due=time.time() if is_pending else None,
        )

"""The questions of `confirm` nodes: which one is asked, and which message answers it.

A question is asked only while its run waits for it. Its answer is given to the run in the
transaction that stores the customer's message, so a crash, a timeout or a cancellation falls
wholly before or after. Nothing here is reached by a tool or by a model's text.
"""

import json
import time
from dataclasses import astuple, dataclass, fields
from typing import Literal

from deskhand import limits
from deskhand.config.settings import ProjectSettings
from deskhand.conversations.messages import COLUMNS, IS_PUBLIC, Message, question_message_id
from deskhand.conversations.writer import Writer
from deskhand.errors import RateLimited
from deskhand.i18n.answers import is_yes
from deskhand.processes.conversation_runs import ConversationRuns
from deskhand.processes.run import Run
from deskhand.records.erasures import Erased

# A question that has to wait is looked at again after this long, in case a run was cancelled.
_QUEUED_SECONDS = 30
# Messengers round to whole seconds, and their clocks differ a little from ours.
_STAMP_SLACK_SECONDS = 2
# No messenger holds a message back for this long, so an older stamp says nothing.
_OLDEST_STAMP_SECONDS = 30 * 86400
_IN_IT = "project = ? AND conversation = ?"


@dataclass(frozen=True)
class Arrival:
    """What is known of a customer's message, beside its text, that ties it to a question."""

    button: str | None = None
    """It is the id of the question whose button was pressed, or empty for any other button."""
    sent_by: float | None = None
    """The customer sent the message no later than this, by the wall clock."""
    seen: int | None = None
    """The customer had been shown the messages up to this number."""

    @classmethod
    def stamped(cls, seconds: float | None, button: str | None = None) -> "Arrival":
        """Take the time that a messenger gives, since its webhook may come long afterwards."""
        is_credible = seconds and seconds > time.time() - _OLDEST_STAMP_SECONDS
        return cls(button, seconds + _STAMP_SLACK_SECONDS if seconds and is_credible else None)


@dataclass
class Confirmation:
    """It is kept from its node until the agent has been told how it ended."""

    id: str
    run: str
    number: int
    status: Literal["open", "yes", "no", "unanswered"] = "open"
    message: int | None = None
    """The message with this number asked it last."""
    shown_at: float | None = None
    """That message reached the customer at this time, by the wall clock."""
    due: float | None = None
    """A worker is to look at it at this time."""


_NAMES = [each.name for each in fields(Confirmation)]
SELECT = f"SELECT {', '.join(_NAMES)} FROM confirmations WHERE {_IN_IT}"


class Confirmations:
    """One locked conversation's questions. With none, no method reads the database."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self._conversation = writer.conversation
        self._execute = writer.transaction.execute
        self._its = (writer.project, writer.conversation.id)
        self._runs = ConversationRuns(writer.transaction, writer.project)

    async def add(self, run: str, id: str) -> None:
        found = await self._execute(f"{SELECT} ORDER BY number", *self._its)
        known = [Confirmation(*row) for row in found]
        if any(each.id == id for each in known):
            return
        if len(await self._open()) >= limits.OPEN_QUESTIONS:
            raise RateLimited(
                f"The customer has {limits.OPEN_QUESTIONS} questions to answer already. "
                "Wait for their answers."
            )
        new = Confirmation(id, run, known[-1].number + 1 if known else 1, due=time.time())
        await self._execute(
            f"INSERT INTO confirmations (project, conversation, {', '.join(_NAMES)})"
            f" VALUES (?, ?{', ?' * len(_NAMES)})",
            *(*self._its, *astuple(new)),
        )
        self._conversation.confirmations += 1

    async def take_answer(self, message: Message, arrival: Arrival, locale: str) -> None:
        """Read a customer's new message as the answer to the question that was asked, if it is."""
        asked = next((pair for pair in await self._open() if pair[0].message), None)
        if not asked or arrival.button not in (None, asked[0].id):
            return
        confirmation, run = asked
        question = await self._message("number = ?", confirmation.message)
        # A button with the question's id is proof enough that the question was shown.
        if not question or not (arrival.button or _was_shown(confirmation, question, arrival)):
            return
        yes = await self._may_go_on(run) and is_yes(message.text, locale, question.buttons[0])
        if yes and message.status == "refused":
            return
        if yes and not arrival.button and await self._last_of_ours() != question:
            # It may be a yes to what was said since, so the question will be asked again.
            return
        answered = await self._runs.answer(run, yes)
        await self._close(confirmation, ("yes" if yes else "no") if answered else "unanswered")

    async def ask_next(
        self, settings: ProjectSettings, *, after_reply: bool, to_caller: bool = False
    ) -> Message | None:
        """Ask the first open question. After a reply, one that was asked before is asked again.

        `to_caller` means that a waiting caller will be given the message, and not the outbox.
        """
        conversation, now = self._conversation, time.time()
        if not (pairs := await self._open()):
            return None
        confirmation, run = next((pair for pair in pairs if pair[0].message), pairs[0])
        # A reply that is still to come would stand between the question and its answer.
        due = conversation.turn.due
        is_busy = bool(due and (conversation.channel or due > now)) and not to_caller
        is_free = conversation.state == "agent" and not is_busy and bool(run.waiting)
        message = None
        if is_free and (after_reply or not confirmation.message):
            message = await self._ask(confirmation, run, settings, to_caller)
        for each, its_run in pairs:
            if each.status == "open":
                soon = not its_run.waiting or (is_free and confirmation.status != "open")
                later = its_run.due_at if each.message else now + _QUEUED_SECONDS
                each.due = now if soon else later
                await self._save(each)
        return message

    async def withdraw_all(self) -> None:
        """Give each waiting run a no."""
        for confirmation, run in await self._open():
            if run.waiting:
                await self._runs.answer(run, False)
                await self._close(confirmation, "unanswered")

    async def note_delivery(self, message: Message) -> None:
        sql = f"UPDATE confirmations SET shown_at = ? WHERE {_IN_IT} AND message = ?"
        await self._execute(sql, time.time(), *self._its, message.number)

    async def remove(self, ids: list[str]) -> None:
        for id in ids:
            sql = f"DELETE FROM confirmations WHERE {_IN_IT} AND id = ? RETURNING 1"
            self._conversation.confirmations -= len(await self._execute(sql, *self._its, id))

    async def _open(self) -> list[tuple[Confirmation, Run]]:
        """Return the open questions with their runs, and close those that no run waits for."""
        if not self._conversation.confirmations:
            return []
        pairs = []
        for row in await self._execute(f"{SELECT} AND status = 'open' ORDER BY number", *self._its):
            confirmation = Confirmation(*row)
            run = await self._runs.get(confirmation.run)
            if run and _is_wanted(confirmation, run):
                pairs.append((confirmation, run))
            else:
                await self._close(confirmation, "unanswered")
        return pairs

    async def _ask(
        self, confirmation: Confirmation, run: Run, settings: ProjectSettings, to_caller: bool
    ) -> Message | None:
        writer, conversation = self._writer, self._conversation
        assert run.waiting
        if not await self._may_go_on(run):
            await self._runs.answer(run, False)
            await self._close(confirmation, "unanswered")
            return None
        about = await self._runs.customers_noted(run.id) - conversation.customers
        writer.mention(run.id, about)
        notices, locale = settings.notices, conversation.locale
        message = writer.send(
            *("process", run.process, run.waiting["confirm"]),
            id=question_message_id(confirmation.id, conversation.last_number),
            buttons_json=json.dumps(notices.yes_and_no(locale)),
            deliver_within=None if to_caller else limits.DELIVERY_SECONDS,
            source=run.id if about else None,
        )
        # A caller of the API who is not waiting may never look at the log.
        is_shown = to_caller or (message.status == "sent" and bool(conversation.channel))
        confirmation.message = message.number
        confirmation.shown_at = time.time() if is_shown else None
        return message

    async def _may_go_on(self, run: Run) -> bool:
        """Say whether the conversation is still the agent's, and still the run's customer's."""
        writer, conversation = self._writer, self._conversation
        if conversation.state != "agent" or run.erased:
            return False
        if run.customer not in (conversation.customer, conversation.customer_at(writer.now)):
            return False
        erased = await Erased.since(writer.transaction, writer.project, run.created_at)
        return not erased.among({run.customer, *await self._runs.customers_noted(run.id)})

    async def _last_of_ours(self) -> Message | None:
        ours = f"author IN ('agent', 'person', 'process') AND {IS_PUBLIC}"
        return await self._message(f"{ours} ORDER BY number DESC LIMIT 1")

    async def _message(self, condition: str, *parameters: object) -> Message | None:
        sql = f"SELECT {COLUMNS} FROM messages WHERE {_IN_IT} AND {condition}"
        found = await self._execute(sql, *self._its, *parameters)
        return Message(*found[0]) if found else None

    async def _close(
        self, confirmation: Confirmation, status: Literal["yes", "no", "unanswered"]
    ) -> None:
        confirmation.status, confirmation.due = status, None
        await self._save(confirmation)

    async def _save(self, it: Confirmation) -> None:
        await self._execute(
            "UPDATE confirmations SET status = ?, message = ?, shown_at = ?, due = ?"
            f" WHERE {_IN_IT} AND id = ?",
            *(it.status, it.message, it.shown_at, it.due, *self._its, it.id),
        )


def _is_wanted(confirmation: Confirmation, run: Run) -> bool:
    if not run.settled:
        # The node adds its question just before the run begins to wait.
        return confirmation.message is None
    is_its = (run.waiting or {}).get("confirmation") == confirmation.id
    return is_its and (run.due_at is None or run.due_at > time.time())


def _was_shown(confirmation: Confirmation, question: Message, arrival: Arrival) -> bool:
    return (
        confirmation.shown_at is not None
        and question.status == "sent"
        and (arrival.sent_by is None or arrival.sent_by >= confirmation.shown_at)
        and (arrival.seen is None or arrival.seen >= question.number)
    )

"""One turn under a conversation's lease, whether a channel or a waiting caller asked for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from deskhand.agents.exchanges import Responder, TurnRequest, TurnResult
from deskhand.agents.replies import Reply
from deskhand.conversations import history, turns
from deskhand.conversations.confirmations import Confirmations
from deskhand.conversations.leases import Hold, LeaseLost, Leases
from deskhand.conversations.log import Log
from deskhand.conversations.messages import Message
from deskhand.conversations.outcomes import Outcomes, Settle, settle_runs
from deskhand.conversations.turn_steps import TurnSteps
from deskhand.conversations.writer import Writer


@dataclass
class Attempt:
    responder: Responder
    messages: Sequence[Message]
    began: float
    hold: Hold
    steps: TurnSteps | None = None
    result: TurnResult | None = None
    """It is set even if the turn was cancelled, so that its tool calls can be stored."""
    outcomes: Outcomes = field(default_factory=Outcomes)


class TurnTaker:
    def __init__(self, log: Log, settle: Settle) -> None:
        self._log = log
        self._settle = settle
        self.leases = Leases(log, "turn")
        self.observers: list[Callable[[str | None, Reply], None]] = []
        """Each is called with the channel and the reply of every turn that this process takes."""

    async def take(self, attempt: Attempt, **options: Any) -> None:
        """Give the attempt its result. If a person takes over, the turn ends early."""
        agent, hold = attempt.responder, attempt.hold

        async def is_taken_over() -> bool:
            found = await self._log.conversations("id = ?", hold.conversation)
            return any(each.takeovers != hold.takeovers for each in found)

        async def customer_now() -> str | None:
            return (await self._log.get(hold.conversation)).customer_at(self._log.clock())

        try:
            async with self.leases.keep(hold):
                attempt.outcomes = await settle_runs(self._log, hold.conversation, self._settle)
                before = await history.load(
                    self._log, hold.conversation, agent.name, agent.reader, attempt.messages
                )
                request = TurnRequest(
                    hold.conversation,
                    before,
                    attempt.began,
                    is_taken_over,
                    attempt.steps,
                    outcomes=attempt.outcomes.told,
                    customer_now=customer_now,
                    **options,
                )
                attempt.result = await agent.take_turn(request)
                if attempt.result.cancelled:
                    raise attempt.result.cancelled
        except LeaseLost:
            if not await is_taken_over():
                raise

    async def save(
        self, writer: Writer, attempt: Attempt, *, deliver_within: float | None
    ) -> Reply | None:
        """Store the turn and give up its lease. Return None if it was no longer wanted."""
        result = attempt.result or TurnResult(Reply("", attempt.hold.conversation))
        others = attempt.outcomes.customers - writer.conversation.customers
        result = replace(result, mentioned=result.mentioned | others)
        reply = await turns.save(
            *(writer, attempt.messages, attempt.responder, result, attempt.began),
            withheld=writer.conversation.takeovers != attempt.hold.takeovers,
            deliver_within=deliver_within,
        )
        if attempt.steps:
            await attempt.steps.clear(writer)
        await release(writer, attempt.hold)
        if not reply:
            return None
        confirmations = Confirmations(writer)
        if result.note:
            await confirmations.remove(attempt.outcomes.confirmations)
        if result.cancelled:
            # Nobody gets this reply, so nobody would see a question after it.
            return reply
        question = await confirmations.ask_next(
            attempt.responder.project, after_reply=True, to_caller=deliver_within is None
        )
        return turns.with_question(reply, question)

    def observe(self, channel: str | None, reply: Reply | None) -> None:
        if reply:
            for observer in self.observers:
                observer(channel, reply)


async def release(writer: Writer, hold: Hold) -> None:
    conversation = writer.conversation
    more = conversation.channel and await writer.open_messages("waiting", "answering")
    conversation.turn.release(hold.holder, more_to_do=bool(more))

"""One turn under a conversation's lease, whether a channel or a waiting caller asked for it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from deskhand.agents.exchanges import Responder, TurnRequest, TurnResult
from deskhand.agents.replies import Reply
from deskhand.conversations import history, turns
from deskhand.conversations.leases import Hold, LeaseLost, Leases
from deskhand.conversations.log import Log
from deskhand.conversations.messages import Message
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


class TurnTaker:
    def __init__(self, log: Log) -> None:
        self._log = log
        self.leases = Leases(log, "turn")
        self.observers: list[Callable[[str | None, Reply], None]] = []
        """Each is called with the channel and the reply of every turn that this process takes."""

    async def take(self, attempt: Attempt, **options: Any) -> None:
        """Give the attempt its result. If a person takes over, the turn ends early."""
        agent, hold = attempt.responder, attempt.hold

        async def is_taken_over() -> bool:
            found = await self._log.conversations("id = ?", hold.conversation)
            return any(each.takeovers != hold.takeovers for each in found)

        try:
            async with self.leases.keep(hold):
                before = await history.load(
                    self._log, hold.conversation, agent.name, agent.reader, attempt.messages
                )
                request = TurnRequest(
                    hold.conversation,
                    before,
                    attempt.began,
                    is_taken_over,
                    attempt.steps,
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
        reply = await turns.save(
            *(writer, attempt.messages, attempt.responder, result, attempt.began),
            withheld=writer.conversation.takeovers != attempt.hold.takeovers,
            deliver_within=deliver_within,
        )
        if attempt.steps:
            await attempt.steps.clear(writer)
        await release(writer, attempt.hold)
        return reply

    def observe(self, channel: str | None, reply: Reply | None) -> None:
        if reply:
            for observer in self.observers:
                observer(channel, reply)


async def release(writer: Writer, hold: Hold) -> None:
    conversation = writer.conversation
    more = conversation.channel and await writer.open_messages("waiting", "answering")
    conversation.turn.release(hold.holder, more_to_do=bool(more))

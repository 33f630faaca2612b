"""Removes conversations: an erased customer's, and those that have been idle for too long."""

import contextlib
import math
import time

from deskhand.conversations import activity, search, turn_steps
from deskhand.conversations.confirmations import Confirmations
from deskhand.conversations.log import Log, NoConversation
from deskhand.conversations.writer import Writer

_ERASED_TEXT = "(This message was erased with a customer's data.)"
_PURGED_AT_ONCE = 100


async def erase_customer(log: Log, customer: str) -> int:
    """Remove their conversations and what others were told of them. Return how many went."""
    erased = 0
    for conversation in await log.of_customer(customer):
        with contextlib.suppress(NoConversation):
            async with log.lock(conversation.id) as writer:
                await _delete(writer)
            erased += 1
    sources = "SELECT source FROM mentions WHERE project = ? AND customer = ?"
    elsewhere = await log.messages(f"source IN ({sources})", log.project, customer)
    for id in {message.conversation for message in elsewhere}:
        with contextlib.suppress(NoConversation):
            async with log.lock(id) as writer:
                await _blank(writer, [each.number for each in elsewhere if each.conversation == id])
    await turn_steps.erase_mentions(log, customer)
    sql = "DELETE FROM mentions WHERE project = ? AND customer = ?"
    await log.database.execute(sql, log.project, customer)
    return erased


async def purge_idle(log: Log, keep_seconds: float) -> bool:
    """Remove some conversations that nothing waits for. Say whether there may be more."""
    await turn_steps.purge(log)
    if math.isinf(keep_seconds):
        return False
    # A caller who died leaves a lease that has run out, and that no dispatcher may come to clear.
    idle = await log.conversations(
        "updated_at < ? AND state != 'waiting' AND delivery_due IS NULL"
        " AND (turn_due IS NULL OR (channel IS NULL AND turn_due < ?)) LIMIT ?",
        *(log.clock() - keep_seconds, time.time(), _PURGED_AT_ONCE),
    )
    for conversation in idle:
        with contextlib.suppress(NoConversation):
            async with log.lock(conversation.id) as writer:
                if writer.conversation == conversation:
                    await Confirmations(writer).withdraw_all()
                    await _delete(writer)
    return len(idle) == _PURGED_AT_ONCE


async def _delete(writer: Writer) -> None:
    from deskhand.knowledge import misses

    execute, project, id = writer.transaction.execute, writer.project, writer.conversation.id
    its = "WHERE project = ? AND conversation = ?"
    deleted = await execute(f"DELETE FROM messages {its} RETURNING source", project, id)
    own = ("turns", "turn_steps", "confirmations", "attachments", "attachment_readings")
    for table in (*search.TABLES, *activity.TABLES, *own, "channel_events"):
        await execute(f"DELETE FROM {table} {its}", project, id)
    await misses.forget_conversation(writer.transaction, project, id)
    await execute("DELETE FROM conversations WHERE project = ? AND id = ?", project, id)
    for source in sorted({row[0] for row in deleted if row[0]}):
        await execute(
            "DELETE FROM mentions WHERE project = ? AND source = ?"
            " AND NOT EXISTS (SELECT 1 FROM messages WHERE project = ? AND source = ?)",
            *(project, source, project, source),
        )


async def _blank(writer: Writer, numbers: list[int]) -> None:
    execute, its = writer.transaction.execute, (writer.project, writer.conversation.id)
    for number in numbers:
        for (turn,) in await execute(
            "UPDATE messages SET text = ?, source = NULL, buttons_json = NULL,"
            " status = CASE WHEN status = 'pending' THEN 'failed' ELSE status END"
            " WHERE project = ? AND conversation = ? AND number = ? RETURNING turn",
            *(_ERASED_TEXT, *its, number),
        ):
            sql = (
                "UPDATE turns SET trace = '', note = NULL"
                " WHERE project = ? AND conversation = ? AND number = ?"
            )
            await execute(sql, *its, turn)
    await search.rebuild(writer.transaction, writer.project, writer.conversation)

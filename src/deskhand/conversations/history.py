"""The log as an agent sees it: its latest exchanges, each with the trace of its turn."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from deskhand.agents.attachments import AttachmentReader
from deskhand.agents.exchanges import Exchange, History, Note, Said
from deskhand.agents.messages import SEPARATOR
from deskhand.conversations.conversation import COLUMNS, Conversation
from deskhand.conversations.log import Log, NoConversation
from deskhand.conversations.messages import Message
from deskhand.conversations.reading import as_said

# This many are read beyond two for each turn, for those that were merged or that no turn has.
_OTHER_MESSAGES = 100


@dataclass
class _Group:
    turn: int | None
    said: list[Message] = field(default_factory=list)
    reply: Message | None = None


async def load(
    log: Log, id: str, agent: str, reader: AttachmentReader, asked: Sequence[Message] = ()
) -> History:
    """Load a conversation. A turn that answers `asked` gets none that wait for a later one."""
    sql = f"SELECT seen_urls, {COLUMNS} FROM conversations WHERE project = ? AND id = ?"
    its = await log.database.fetch(sql, log.project, id)
    if not its:
        raise NoConversation(id)
    seen_urls, *row = its[0]
    conversation = Conversation.from_row(row)
    most_turns, asked_ids = reader.agent.limits.history_turns, {message.id for message in asked}
    most = 2 * most_turns + _OTHER_MESSAGES + len(asked) if most_turns else 0
    latest = await log.messages(
        "conversation = ? AND status != 'internal' ORDER BY number DESC LIMIT ?", id, most
    )
    groups = _grouped(
        [
            message
            for message in reversed(latest)
            if message.id not in asked_ids and not (asked and message.status == "waiting")
        ]
    )
    starts = [place for place, group in enumerate(groups) if group.turn]
    if len(starts) > most_turns:
        groups = groups[starts[-most_turns - 1] + 1 :]
    traces = await _traces(log, id, agent, [group.turn for group in groups if group.turn])
    said = await as_said(log, [*(each for group in groups for each in group.said), *asked], reader)
    exchanges = []
    for group in groups:
        trace, note = traces.get(group.turn or 0, (None, None))
        lines, reply = [said[message.id] for message in group.said], group.reply
        withheld = bool(reply and not reply.is_public)
        exchanges.append(Exchange(lines, reply.text if reply else None, trace, note, withheld))
    new = [said[message.id] for message in asked]
    images = tuple(image for each in new for image in each.images)
    joined = Said("customer", SEPARATOR.join(each.text for each in new), images)
    customer = conversation.customer_at(log.clock())
    return History(exchanges, seen_urls, customer, conversation.name, conversation.locale, joined)


def _grouped(messages: list[Message]) -> list[_Group]:
    """Put each reply with what it answers, even if the customer wrote again before it came."""
    groups: list[_Group] = []
    unanswered: dict[int, _Group] = {}
    for message in messages:
        turn = message.turn
        if turn and message.author == "customer":
            if turn not in unanswered:
                groups.append(unanswered.setdefault(turn, _Group(turn)))
            unanswered[turn].said.append(message)
        elif turn:
            if group := unanswered.pop(turn, None):
                group.reply = message
        elif message.status == "failed":
            # The customer never got it, so the model must not build on it.
            continue
        elif unanswered and message.author == "process":
            unanswered[min(unanswered)].said.append(message)
        else:
            groups.append(_Group(None, [message]))
    return groups


async def _traces(
    log: Log, id: str, agent: str, turns: list[int]
) -> dict[int, tuple[str, Note | None]]:
    """Leave out another agent's calls, since it may have had access that this one lacks."""
    if not turns:
        return {}
    found = await log.database.fetch(
        "SELECT number, trace, note FROM turns WHERE project = ? AND conversation = ?"
        " AND number >= ? AND agent = ?",
        *(log.project, id, min(turns), agent),
    )
    return {row[0]: (row[1], Note(*json.loads(row[2])) if row[2] else None) for row in found}

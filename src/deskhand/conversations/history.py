"""The log as an agent sees it: its latest exchanges, each with the trace of its turn."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field

from deskhand.agents.exchanges import Exchange, History, Note, Said
from deskhand.config.agent import AgentSettings
from deskhand.conversations.log import Log, NoConversation
from deskhand.conversations.messages import Message

# This many are read beyond two for each turn, for those that were merged or that no turn has.
_OTHER_MESSAGES = 100


@dataclass
class _Group:
    turn: int | None
    said: list[Said] = field(default_factory=list)
    reply: str | None = None


async def load(
    log: Log, id: str, agent: str, settings: AgentSettings, without: Collection[Message] = ()
) -> History:
    """Load a conversation. A turn that answers `without` gets none that wait for a later one."""
    its = await log.database.fetch(
        "SELECT seen_urls, customer, name FROM conversations WHERE project = ? AND id = ?",
        *(log.project, id),
    )
    if not its:
        raise NoConversation(id)
    most_turns, asked = settings.limits.history_turns, {message.id for message in without}
    most = 2 * most_turns + _OTHER_MESSAGES + len(asked) if most_turns else 0
    latest = await log.messages("conversation = ? ORDER BY number DESC LIMIT ?", id, most)
    groups = _grouped(
        [
            message
            for message in reversed(latest)
            if message.id not in asked and not (asked and message.status == "waiting")
        ]
    )
    starts = [place for place, group in enumerate(groups) if group.turn]
    if len(starts) > most_turns:
        groups = groups[starts[-most_turns - 1] + 1 :]
    traces = await _traces(log, id, agent, [group.turn for group in groups if group.turn])
    exchanges = [
        Exchange(each.said, each.reply, *traces.get(each.turn or 0, ())) for each in groups
    ]
    return History(exchanges, *its[0])


def _grouped(messages: list[Message]) -> list[_Group]:
    """Put each reply with what it answers, even if the customer wrote again before it came."""
    groups: list[_Group] = []
    unanswered: dict[int, _Group] = {}
    for message in messages:
        said, turn = Said(message.author, message.text), message.turn
        if turn and message.author == "customer":
            if turn not in unanswered:
                groups.append(unanswered.setdefault(turn, _Group(turn)))
            unanswered[turn].said.append(said)
        elif turn:
            if group := unanswered.pop(turn, None):
                group.reply = message.text
        elif message.status == "failed":
            # The customer never got it, so the model must not build on it.
            continue
        elif unanswered and message.author == "process":
            unanswered[min(unanswered)].said.append(said)
        else:
            groups.append(_Group(None, [said]))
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

"""Keeps the two tables that the overview adds up, in the transaction that writes the log.

A row of `activity` is a quarter of an hour of one conversation. A day in any time zone is a whole
number of these slots. `active_before` is set if a customer or a person was at work in the slot,
and names the last earlier slot like that, or 0. So just one of a conversation's rows in a period
points to before the period, and counting those needs no DISTINCT. `person_before` does the same
for slots that needed a person.

A row of `handoffs` has the number of its event in the log, and only a hash of the reason.
"""

from collections.abc import Sequence
from typing import NamedTuple

from deskhand.conversations.conversation import Conversation
from deskhand.conversations.messages import Message
from deskhand.db import Bulk, BulkWrite
from deskhand.text.terms import phrase_key

TABLES = ("activity", "handoffs")
SLOT_MILLISECONDS = 900_000
_HANDOFFS = ("handed_off", "out_of_hours")


class Usage(NamedTuple):
    turns: int = 0
    failed_turns: int = 0
    unpriced_turns: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0

    @classmethod
    def of_turn(
        cls, input_tokens: int, output_tokens: int, cost: float | None, *, failed: bool
    ) -> "Usage":
        is_unpriced = cost is None and input_tokens + output_tokens > 0
        return cls(1, int(failed), int(is_unpriced), input_tokens, output_tokens, cost or 0.0)


def _last_slot(mark: str) -> str:
    return (
        f"CASE WHEN given.{mark} THEN coalesce((SELECT slot FROM activity"
        " WHERE project = given.project AND conversation = given.conversation"
        f" AND slot < given.slot AND {mark}_before IS NOT NULL ORDER BY slot DESC LIMIT 1), 0) END"
    )


_SUMS = ", ".join(Usage._fields)
_ADD_ACTIVITY = Bulk(
    f"INSERT INTO activity (project, channel, slot, conversation, {_SUMS},"
    f" active_before, person_before) SELECT project, channel, slot, conversation, {_SUMS},"
    f" {_last_slot('active')}, {_last_slot('person')} FROM {{rows}} WHERE true"
    " ON CONFLICT (project, channel, slot, conversation) DO UPDATE SET"
    " active_before = coalesce(activity.active_before, excluded.active_before),"
    " person_before = coalesce(activity.person_before, excluded.person_before), "
    + ", ".join(f"{name} = activity.{name} + excluded.{name}" for name in Usage._fields),
    project="bigint",
    channel="text",
    slot="bigint",
    conversation="text",
    active="bool",
    person="bool",
    turns="bigint",
    failed_turns="bigint",
    unpriced_turns="bigint",
    input_tokens="bigint",
    output_tokens="bigint",
    cost="float8",
)
_ADD_HANDOFF = Bulk(
    "INSERT INTO handoffs (project, conversation, number, reason, in_hours) SELECT * FROM {rows}",
    project="bigint",
    conversation="text",
    number="bigint",
    reason="text",
    in_hours="bool",
)
_END_WAIT = Bulk(
    "UPDATE handoffs SET waited = given.waited FROM {rows} WHERE handoffs.project = given.project"
    " AND handoffs.conversation = given.conversation AND number = (SELECT max(number)"
    " FROM handoffs WHERE project = given.project AND conversation = given.conversation)",
    project="bigint",
    conversation="text",
    waited="float8",
)


def added(
    project: int,
    conversation: Conversation,
    messages: Sequence[Message],
    usage: Usage,
    waiting_since: float | None,
) -> list[BulkWrite]:
    """Count new messages and a turn's usage. `waiting_since` is as it was before them."""
    its = (project, conversation.id)
    replies = [each for each in messages if each.author == "person" and each.is_public]
    person = bool(replies) or any(
        each.event in (*_HANDOFFS, "taken") or each.status == "held" for each in messages
    )
    active = person or any(each.author == "customer" for each in messages)
    slot = conversation.last_number // SLOT_MILLISECONDS
    row = (project, conversation.channel or "", slot, conversation.id, active, person, *usage)
    handoffs = [
        (*its, each.number, phrase_key(each.text), each.event == "handed_off")
        for each in messages
        if each.event in _HANDOFFS
    ]
    waits = [(*its, max(each.at - waiting_since, 0)) for each in replies[:1] if waiting_since]
    return [
        (_ADD_ACTIVITY, [row] if active or usage.turns else []),
        (_ADD_HANDOFF, handoffs),
        (_END_WAIT, waits),
    ]

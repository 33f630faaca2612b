"""`hand_off`: passes a conversation to a person."""

from typing import Any

from deskhand.errors import NotFound
from deskhand.ids import optional_id
from deskhand.processes.frame import JournalEntry, Position
from deskhand.processes.nodes.arguments import an_id
from deskhand.processes.runtime import HandoffRequest
from deskhand.processes.templates import as_text
from deskhand.retries import retry_on_outage


async def run(at: Position) -> Any:
    return (await at.once(_act)).result


async def _act(entry: JournalEntry) -> Any:
    at, frame, run = entry.at, entry.at.frame, entry.at.frame.run
    given = entry.render(at.node.written)
    named = optional_id("conversation", an_id(given.get("conversation")))
    # A model may have chosen the id, and must not get to close a stranger's chat to the agent.
    if run.from_model and not run.customer and named not in (None, run.conversation):
        raise NotFound(f"This customer has no conversation {named!r}. Use run.conversation.")
    request = HandoffRequest(
        conversation=named or run.conversation,
        customer=run.customer,
        reason=as_text(given["reason"]),
        by=frame.process,
        key=at.stable_id(),
        began=run.created_at,
        depth=frame.depth,
        from_model=run.from_model,
    )
    return await retry_on_outage(lambda: frame.runtime.hand_off(request))

"""`agent`: one turn, with that agent's own access lists."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from deskhand.agents.exchanges import History, Said
from deskhand.agents.messages import checked_message
from deskhand.errors import DeskhandError, NotFound, Recorded, StorageUnavailable
from deskhand.ids import optional_id
from deskhand.processes.frame import JournalEntry, Position, storable
from deskhand.processes.nodes.arguments import an_id
from deskhand.processes.templates import as_text
from deskhand.records import Author
from deskhand.retries import retry_on_outage
from deskhand.tools.factory import Caller

# A process that is a tool may fail with the same code for good, so the tries must end.
_TOOL_RETRIES = 3


async def run(at: Position) -> Any:
    return (await at.once(_act)).result


async def _act(entry: JournalEntry) -> Any:
    from deskhand.models.metering import Meter

    at, frame, node = entry.at, entry.at.frame, entry.at.node.agent
    assert node
    written = {"name": node.name, "message": node.message, "customer": node.customer}
    given = entry.render_with_secrets(
        written | ({} if node.conversation is None else {"conversation": node.conversation})
    )
    customer = optional_id("customer", an_id(given["customer"])) or frame.run.customer
    history = await _history(at, node.name, given.get("conversation"), customer)
    customer = customer or history.customer
    await frame.journal.note_customers(customer)
    author = Author(agent=node.name, run=frame.run.id, node=at.label)
    caller = Caller(
        node.name,
        customer,
        author,
        depth=frame.depth,
        note_customers=frame.journal.note_customers,
        began=frame.run.created_at,
    )
    turn = frame.runtime.turn(caller, Said("customer", checked_message(as_text(given["message"]))))

    meter = Meter()

    async def checkpoint(name: str, action: Callable[[], Awaitable[Any]]) -> Any:
        async def act(step: int) -> Any:
            # Told of the fault, the model might write again under a new id, or give up.
            for _ in range(_TOOL_RETRIES):
                if not _is_storage_fault(kept := await action()):
                    return kept
                await frame.journal.wait_for_database()
            return await action()

        return await frame.journal.step(name, act)

    async def take_turn() -> Any:
        while True:
            try:
                answer = await turn.in_run(history, checkpoint, at.path, node.output_schema, meter)
                return storable("answer", answer)
            except StorageUnavailable:
                # The customer's memory is read before the first checkpoint.
                await frame.journal.wait_for_database()
            except DeskhandError as error:
                return error.to_json()

    # The turn's steps are kept apart, so that to the run the whole node is one step.
    outcome = await frame.journal.nested(entry.step, take_turn)
    if (conversation := frame.run.conversation) and meter.charged_tokens:
        await retry_on_outage(lambda: frame.runtime.charge(conversation, meter.charged_tokens))
    if "error" in outcome:
        raise Recorded(outcome["error"])
    return outcome


async def _history(at: Position, agent: str, conversation: Any, customer: str | None) -> History:
    if (id := optional_id("conversation", an_id(conversation))) is None:
        return History()
    run, runtime = at.frame.run, at.frame.runtime
    history = await retry_on_outage(lambda: runtime.history(id, agent, runtime.reader(agent)))
    # A model may have chosen the id, and must not get to read a stranger's conversation.
    if run.from_model and not customer:
        allowed = id == run.conversation
    else:
        is_its_own = (id, customer) == (run.conversation, run.customer)
        allowed = is_its_own or customer in (None, history.customer)
    if not allowed:
        raise NotFound(f"This customer has no conversation {id!r}. Use run.conversation.")
    return history


def _is_storage_fault(kept: dict[str, Any]) -> bool:
    """Say whether this is the checkpoint of a tool call that could not reach the database."""
    code = kept.get("is_error") and json.loads(kept["text"])["error"]["code"]
    return bool(code == StorageUnavailable.code)

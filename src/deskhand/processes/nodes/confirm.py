"""`confirm`: waits for the customer's own yes or no."""

import secrets
from typing import Any

from deskhand.agents.messages import checked_message
from deskhand.errors import NotConfirmed, NotFound
from deskhand.processes.frame import JournalEntry, NodeFailed, Position
from deskhand.processes.nodes.wait import deadline
from deskhand.processes.templates import as_text
from deskhand.records.results import moment
from deskhand.retries import retry_on_outage


async def run(at: Position) -> Any:
    node, run = at.node.confirm, at.frame.run
    assert node

    async def ask(entry: JournalEntry) -> Any:
        conversation_of(at)
        question, timeout = entry.render([node.question, node.timeout])
        text = checked_message("" if question is None else as_text(question)).strip()
        # The buttons carry the id, so no model may be able to work it out.
        return [secrets.token_hex(10), text, deadline(at, timeout)]

    asked = await at.once(ask, shown=False)
    id, question, until = asked.result

    async def look(entry: JournalEntry) -> Any:
        entry.input = {"question": question}
        answer = entry.at.frame.run.answer
        if answer and answer.get("confirmation") == id:
            result = {"confirmed": answer["confirmed"], "timed_out": False}
        elif until and at.timer.now() >= until:
            result = {"confirmed": False, "timed_out": True}
        else:
            await retry_on_outage(lambda: at.frame.runtime.confirm(conversation_of(at), run.id, id))
            return None
        if not result["confirmed"] and not at.is_read("confirmed"):
            if result["timed_out"]:
                raise NotConfirmed("The customer did not answer in time, so this was not done.")
            raise NotConfirmed("The customer did not say yes, so this was not done.")
        return result

    # It has no `question`, since that marks a run which the staff may answer.
    waiting = {"node": at.label, "confirm": question, "confirmation": id, "step": asked.step}
    waiting |= {"until": moment(until).isoformat()} if until else {}
    try:
        return await at.wait_for(look, waiting, until)
    except NodeFailed as failure:
        failure.step = asked.step
        raise


def conversation_of(at: Position) -> str:
    if not (id := at.frame.run.conversation):
        raise NotFound(
            f"'{at.node.kind}' needs a conversation, and this run has none. "
            "Give the process to an agent, and chat with that."
        )
    return id

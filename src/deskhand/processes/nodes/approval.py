"""`approval`: waits for a person's yes or no."""

from typing import Any

from deskhand.errors import NotApproved
from deskhand.processes.frame import JournalEntry, NodeFailed, Position
from deskhand.processes.nodes.wait import deadline
from deskhand.processes.templates import as_text
from deskhand.records.results import moment


async def run(at: Position) -> Any:
    node = at.node.approval
    assert node

    async def ask(entry: JournalEntry) -> Any:
        question, timeout = entry.render([node.question, node.timeout])
        return [as_text(question), deadline(at, timeout)]

    asked = await at.once(ask, shown=False)
    question, until = asked.result

    async def look(entry: JournalEntry) -> Any:
        entry.input = {"question": question}
        answer = entry.at.frame.run.answer
        if answer and answer["step"] == asked.step:
            result = {"approved": answer["approved"], "by": answer["by"], "timed_out": False}
        elif until and at.timer.now() >= until:
            result = {"approved": False, "by": None, "timed_out": True}
        else:
            return None
        # Going on as if it were a yes would be the worst reading of a no.
        if not result["approved"] and not at.is_read("approved"):
            cause = "Nobody answered in time" if result["timed_out"] else "The answer was no"
            raise NotApproved(f"{cause}. Retry the run to ask again.")
        return result

    waiting = {"node": at.label, "question": question, "step": asked.step}
    waiting |= {"until": moment(until).isoformat()} if until else {}
    try:
        return await at.wait_for(look, waiting, until)
    except NodeFailed as failure:
        failure.step = asked.step
        raise

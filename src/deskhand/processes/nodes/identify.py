"""`identify`: makes the run's conversation, and the rest of the run, a customer's."""

from dataclasses import replace
from typing import Any

from deskhand.ids import checked_id
from deskhand.processes.frame import JournalEntry, Position
from deskhand.processes.nodes.arguments import a_duration, an_id
from deskhand.processes.nodes.confirm import conversation_of
from deskhand.processes.runtime import Identification
from deskhand.retries import retry_on_outage


async def run(at: Position) -> Any:
    result = (await at.once(_act)).result
    at.frame.state.run = replace(at.frame.run, customer=result["customer"])
    return result


async def _act(entry: JournalEntry) -> Any:
    at, frame, node = entry.at, entry.at.frame, entry.at.node.identify
    assert node
    conversation = conversation_of(at)
    given = entry.render({"customer": node.customer, "for": node.lasts})
    customer = checked_id("customer", an_id(given["customer"]))
    seconds = a_duration(given["for"])
    await frame.journal.note_customers(customer)
    request = Identification(
        conversation, customer, seconds, frame.process, frame.run, key=at.stable_id(customer)
    )
    await retry_on_outage(lambda: frame.runtime.identify(request))
    return {"customer": customer}

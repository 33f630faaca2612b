"""Conversations, and all that is held on one customer."""

from typing import Any

from starlette.responses import Response

from deskhand.errors import InvalidArguments
from deskhand.ids import checked_id
from deskhand.records import Author
from deskhand.server.console.addresses import address
from deskhand.server.console.formats import counted
from deskhand.server.console.paging import pager
from deskhand.server.console.visit import Pages, Visit, whole_number

pages = Pages("staff")

_CONVERSATIONS = 25
_TURNS = 100


async def _listed(visit: Visit, customer: str) -> dict[str, Any]:
    transcripts = visit.project.transcripts
    found = await transcripts.latest(
        agent=visit.asked("agent") or None,
        customer=customer or None,
        limit=_CONVERSATIONS + 1,
        before=visit.asked("cursor") or None,
    )
    shown = [await transcripts.get(each["id"], limit=1) for each in found[:_CONVERSATIONS]]
    cursor = shown[-1]["id"] if len(found) > len(shown) else None
    return {"conversations": shown, "pager": pager(visit, cursor)}


@pages.get("/conversations")
async def conversations(visit: Visit) -> Response:
    agents = (await visit.project.definition()).agents
    listed = await _listed(visit, visit.asked("customer").strip())
    return await visit.show("conversations.html", agents=agents, **listed)


@pages.get("/conversation")
async def conversation(visit: Visit) -> Response:
    after = whole_number("cursor", visit.asked("cursor") or "0")
    found = await visit.project.transcripts.get(visit.asked("id"), after=after, limit=_TURNS)
    last = found["turns"][-1]["number"] if found["turns"] else found["turn_count"]
    cursor = str(last) if last < found["turn_count"] else None
    return await visit.show("conversation.html", conversation=found, pager=pager(visit, cursor))


@pages.get("/customer")
async def customer(visit: Visit) -> Response:
    id = checked_id("customer", visit.asked("id"))
    listed = await _listed(visit, id)
    agents = {*(await visit.project.definition()).agents}
    agents.update(each["agent"] for each in listed["conversations"])
    memory = visit.project.memory
    facts = [(agent, fact) for agent in sorted(agents) for fact in await memory.facts(agent, id)]
    return await visit.show("customer.html", customer=id, facts=facts, **listed)


@pages.post("/customer/forget")
async def forget(visit: Visit) -> Response:
    id, agent = checked_id("customer", visit.asked("id")), checked_id("agent", visit.sent("agent"))
    await visit.project.memory.forget(agent, id, whole_number("fact", visit.sent("fact")))
    return visit.go(address("customer", id=id), "Fact forgotten.")


@pages.post("/customer/erase")
async def erase(visit: Visit) -> Response:
    id = visit.asked("id")
    if visit.sent("confirm").strip() != id.strip():
        raise InvalidArguments("What you typed is not this customer's id, so nothing was erased.")
    erased = await visit.project.erase_customer(id, by=Author(person=visit.person))
    told = ", ".join(counted(count, kind.removesuffix("s")) for kind, count in erased.items())
    return visit.go(address("conversations"), f"Erased {told}.")

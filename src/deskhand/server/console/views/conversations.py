"""Conversations, and all that is held on one customer."""

from typing import Any

from starlette.responses import Response

from deskhand.errors import InvalidArguments
from deskhand.ids import checked_id
from deskhand.records import Author
from deskhand.server.console.addresses import address
from deskhand.server.console.formats import counted
from deskhand.server.console.paging import pager
from deskhand.server.console.request import ConsoleRequest, Pages, whole_number

pages = Pages("staff")

_CONVERSATIONS = 25
_TURNS = 100


async def _listed(request: ConsoleRequest, customer: str) -> dict[str, Any]:
    transcripts = request.project.transcripts
    found = await transcripts.latest(
        agent=request.asked("agent") or None,
        customer=customer or None,
        limit=_CONVERSATIONS + 1,
        before=request.asked("cursor") or None,
    )
    shown = [await transcripts.get(each["id"], limit=1) for each in found[:_CONVERSATIONS]]
    cursor = shown[-1]["id"] if len(found) > len(shown) else None
    return {"conversations": shown, "pager": pager(request, cursor)}


@pages.get("/conversations")
async def conversations(request: ConsoleRequest) -> Response:
    agents = (await request.project.definition()).agents
    listed = await _listed(request, request.asked("customer").strip())
    return await request.show("conversations.html", agents=agents, **listed)


@pages.get("/conversation")
async def conversation(request: ConsoleRequest) -> Response:
    after = whole_number("cursor", request.asked("cursor") or "0")
    found = await request.project.transcripts.get(request.asked("id"), after=after, limit=_TURNS)
    last = found["turns"][-1]["number"] if found["turns"] else found["turn_count"]
    cursor = str(last) if last < found["turn_count"] else None
    return await request.show("conversation.html", conversation=found, pager=pager(request, cursor))


@pages.get("/customer")
async def customer(request: ConsoleRequest) -> Response:
    id = checked_id("customer", request.asked("id"))
    listed = await _listed(request, id)
    agents = {*(await request.project.definition()).agents}
    agents.update(each["agent"] for each in listed["conversations"])
    memory = request.project.memory
    facts = [(agent, fact) for agent in sorted(agents) for fact in await memory.facts(agent, id)]
    return await request.show("customer.html", customer=id, facts=facts, **listed)


@pages.post("/customer/forget")
async def forget(request: ConsoleRequest) -> Response:
    id, agent = (
        checked_id("customer", request.asked("id")),
        checked_id("agent", request.sent("agent")),
    )
    await request.project.memory.forget(agent, id, whole_number("fact", request.sent("fact")))
    return request.go(address("customer", id=id), "Fact forgotten.")


@pages.post("/customer/erase")
async def erase(request: ConsoleRequest) -> Response:
    id = request.asked("id")
    if request.sent("confirm").strip() != id.strip():
        raise InvalidArguments("What you typed is not this customer's id, so nothing was erased.")
    erased = await request.project.erase_customer(id, by=Author(person=request.person))
    told = ", ".join(counted(count, kind.removesuffix("s")) for kind, count in erased.items())
    return request.go(address("conversations"), f"Erased {told}.")

"""What is kept of conversations and of customers."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from deskhand.conversations.log import NoConversation
from deskhand.http.responses import Json
from deskhand.ids import checked_id
from deskhand.project import Project
from deskhand.records import Author
from deskhand.server.api.paging import Count, Limit
from deskhand.server.callers import STAFF, person_of
from deskhand.server.routing import api_router

MessageNumber = Annotated[int, Query(ge=0, le=2**62)]


def router(project: Project) -> APIRouter:
    router, transcripts = api_router(project, STAFF, tag="Conversations"), project.transcripts

    @router.get("/conversations")
    async def list_conversations(
        agent: str | None = None,
        customer: str | None = None,
        q: str | None = None,
        state: Literal["agent", "waiting", "person"] | None = None,
        failed: bool | None = None,
        order: Literal["created", "activity"] = "created",
        limit: int = 50,
        cursor: str | None = None,
    ) -> Response:
        wanted = {"agent": agent, "customer": customer, "state": state, "failed": failed}
        found, onward = await transcripts.page(limit, cursor, q, order, **wanted)
        return Json({"conversations": found, "cursor": onward})

    @router.get("/conversations/{id:rest}/messages")
    async def list_messages(id: str, limit: Limit = 100, cursor: MessageNumber = 0) -> Response:
        try:
            return Json(await transcripts.messages(id, cursor=cursor, limit=limit))
        except NoConversation as missing:
            # A caller may have given a conversation an id that ends like this route.
            try:
                return await get_conversation(f"{id}/messages", limit, cursor)
            except NoConversation:
                raise missing from None

    @router.get("/conversations/{id:rest}")
    async def get_conversation(id: str, limit: Limit = 100, cursor: Count = 0) -> Response:
        found = await transcripts.get(id, after=cursor, limit=limit)
        last = found["turns"][-1]["number"] if found["turns"] else found["turn_count"]
        return Json({**found, "cursor": last if last < found["turn_count"] else None})

    @router.get("/agents/{agent}/memory")
    async def list_facts(agent: str, customer: str) -> Response:
        whose = checked_id("agent", agent), checked_id("customer", customer)
        return Json({"facts": [fact._asdict() for fact in await project.memory.facts(*whose)]})

    @router.delete("/agents/{agent}/memory/{id}")
    async def forget_fact(agent: str, id: int, customer: str) -> Response:
        whose = checked_id("agent", agent), checked_id("customer", customer)
        return Json({"forgotten": await project.memory.forget(*whose, id)})

    @router.delete("/customers/{customer:rest}")
    async def erase_customer(request: Request, customer: str) -> Response:
        return Json(await project.erase_customer(customer, by=Author(person=person_of(request))))

    return router

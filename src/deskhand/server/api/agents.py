"""Talking to agents, and what is kept of it."""

from collections.abc import AsyncIterator
from functools import partial
from operator import itemgetter
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from deskhand.agents import OnEvent, Reply, TextDelta, ToolStarted
from deskhand.errors import DeskhandError, Forbidden
from deskhand.ids import checked_id
from deskhand.project import Project
from deskhand.records import Author
from deskhand.server.api.paging import Count, Limit, page
from deskhand.server.responses import Json, event
from deskhand.server.routing import (
    EVERYONE,
    STAFF,
    Body,
    ErrorDetail,
    IdempotencyKey,
    api_router,
    customer_for,
    person_of,
    token_of,
    told_to,
)
from deskhand.server.turns import Happening, Turns, event_stream

_OF_CHANNELS = ("widget:", "telegram:")


class MessageIn(Body):
    text: str
    conversation: str | None = None
    customer: str | None = None
    stream: bool = False


class ToolCallOut(BaseModel):
    name: str
    arguments: dict[str, Any]
    result: str


class ReplyOut(BaseModel):
    text: str
    conversation: str
    tool_calls: list[ToolCallOut]
    error: ErrorDetail | None = None


def _reply(request: Request, reply: Reply) -> dict[str, Any]:
    calls = [vars(call) for call in reply.tool_calls]
    failure = told_to(request, reply.error).to_json() if reply.error else {}
    return {"text": reply.text, "conversation": reply.conversation, "tool_calls": calls, **failure}


async def _events(request: Request, happenings: AsyncIterator[Happening]) -> AsyncIterator[bytes]:
    async for each in happenings:
        if isinstance(each, Reply):
            yield event(_reply(request, each), "done")
        elif isinstance(each, DeskhandError):
            yield event(told_to(request, each).to_json(), "error")
        else:
            names = {TextDelta: "text", ToolStarted: "tool_started"}
            yield event(vars(each), names.get(type(each), "tool_call"))


def message_router(project: Project, turns: Turns) -> APIRouter:
    router = api_router(project, EVERYONE, tag="Agents", for_customers=True)

    @router.get("/agents")
    async def list_agents() -> Response:
        return Json({"agents": list((await project.definition()).agents)})

    @router.post("/agents/{agent}/messages", response_model=ReplyOut)
    async def send_message(
        request: Request, agent: str, body: MessageIn, idempotency_key: IdempotencyKey = None
    ) -> Response:
        """With `stream`, or `Accept: text/event-stream`, the answer is server-sent events."""
        customer = customer_for(request, body.customer)
        # Their names can be guessed, and one that is taken is lost to its rightful customer.
        if token_of(request).customer and (body.conversation or "").startswith(_OF_CHANNELS):
            raise Forbidden("A customer's token cannot name a channel's conversation.")

        async def chat(on_event: OnEvent | None) -> Reply:
            return await project.chat(
                agent,
                body.text,
                customer=customer,
                conversation=body.conversation,
                idempotency_key=idempotency_key,
                on_event=on_event,
            )

        if body.stream or "text/event-stream" in request.headers.get("accept", ""):
            return event_stream(_events(request, await turns.stream(chat)))
        return Json(_reply(request, await turns.take(chat)))

    return router


def conversation_router(project: Project) -> APIRouter:
    router = api_router(project, STAFF, tag="Conversations")

    @router.get("/conversations")
    async def list_conversations(
        agent: str | None = None,
        customer: str | None = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> Response:
        latest = partial(project.transcripts.latest, agent=agent, customer=customer)
        found, onward = await page(latest, itemgetter("id"), limit, cursor)
        return Json({"conversations": found, "cursor": onward})

    @router.get("/conversations/{id:rest}")
    async def get_conversation(id: str, limit: Limit = 100, cursor: Count = 0) -> Response:
        found = await project.transcripts.get(id, after=cursor, limit=limit)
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

"""Talking to agents."""

from collections.abc import AsyncIterator
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from deskhand.agents import OnEvent, Reply, TextDelta, TextReset, ToolStarted
from deskhand.errors import DeskhandError, Forbidden
from deskhand.http.bodies import AttachmentIn, Body, ErrorDetail
from deskhand.http.events import event, event_stream
from deskhand.http.large_bodies import body_of
from deskhand.http.responses import Json
from deskhand.project import Project
from deskhand.server.callers import EVERYONE, customer_for, token_of, told_to
from deskhand.server.routing import IdempotencyKey, api_router
from deskhand.server.turns import Happening, Turns


class MessageIn(Body):
    text: str = ""
    attachments: list[AttachmentIn] = Field(default_factory=list)
    conversation: str | None = None
    customer: str | None = None
    stream: bool = False
    answers: str | None = None


class ToolCallOut(BaseModel):
    name: str
    arguments: dict[str, Any]
    result: str


class QuestionOut(BaseModel):
    id: str
    text: str
    buttons: list[str]


class ReplyOut(BaseModel):
    text: str
    conversation: str
    state: str
    tool_calls: list[ToolCallOut]
    question: QuestionOut | None = None
    error: ErrorDetail | None = None


def _reply(request: Request, reply: Reply) -> dict[str, Any]:
    calls = [vars(call) for call in reply.tool_calls]
    failure = told_to(request, reply.error).to_json() if reply.error else {}
    return {
        "text": reply.text,
        "conversation": reply.conversation,
        "state": reply.state,
        "tool_calls": calls,
        **({"question": vars(reply.question)} if reply.question else {}),
        **failure,
    }


async def _events(request: Request, happenings: AsyncIterator[Happening]) -> AsyncIterator[bytes]:
    async for each in happenings:
        if isinstance(each, Reply):
            yield event(_reply(request, each), "done")
        elif isinstance(each, DeskhandError):
            yield event(told_to(request, each).to_json(), "error")
        else:
            names = {TextDelta: "text", TextReset: "text_reset", ToolStarted: "tool_started"}
            yield event(vars(each), names.get(type(each), "tool_call"))


def message_router(project: Project, turns: Turns) -> APIRouter:
    router = api_router(project, EVERYONE, tag="Agents", for_customers=True)
    of_channels = tuple(f"{name}:" for name in project.messaging.channels)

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
        if token_of(request).customer and (body.conversation or "").startswith(of_channels):
            raise Forbidden("A customer's token cannot name a channel's conversation.")

        async def chat(on_event: OnEvent | None) -> Reply:
            with body_of(request):
                return await project.chat(
                    agent,
                    body.text,
                    customer=customer,
                    conversation=body.conversation,
                    idempotency_key=idempotency_key,
                    on_event=on_event,
                    attachments=[dict(each) for each in body.attachments],
                    answers=body.answers,
                )

        whose = customer or body.conversation
        if body.stream or "text/event-stream" in request.headers.get("accept", ""):
            return event_stream(_events(request, await turns.stream(chat, whose)))
        return Json(_reply(request, await turns.take(chat, whose)))

    return router

"""What is kept of conversations and of customers."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from deskhand.conversations import attachments
from deskhand.conversations.log import NoConversation
from deskhand.http.bodies import AttachmentIn, Body
from deskhand.http.downloads import download
from deskhand.http.responses import Json
from deskhand.ids import checked_id
from deskhand.project import Project
from deskhand.records import Author
from deskhand.server.api.paging import Count, Limit
from deskhand.server.callers import STAFF, person_of
from deskhand.server.routing import IdempotencyKey, api_router

MessageNumber = Annotated[int, Query(ge=0, le=2**62)]


class PersonsMessage(Body):
    text: str = ""
    attachments: list[AttachmentIn] = Field(default_factory=list)


class NoteIn(Body):
    text: str


class Taking(Body):
    force: bool = Field(default=False, description="Take it even from another person.")


def handoff_router(project: Project) -> APIRouter:
    router = api_router(project, STAFF, tag="Conversations")

    @router.post("/conversations/{id:rest}/take")
    async def take_conversation(request: Request, id: str, body: Taking | None = None) -> Response:
        force = bool(body and body.force)
        return Json({"state": await project.handoffs.take(id, person_of(request), force=force)})

    @router.post("/conversations/{id:rest}/release")
    async def release_conversation(request: Request, id: str) -> Response:
        return Json({"state": await project.handoffs.release(id, person_of(request))})

    @router.post("/conversations/{id:rest}/messages")
    async def reply_as_person(
        request: Request, id: str, body: PersonsMessage, idempotency_key: IdempotencyKey = None
    ) -> Response:
        """It takes the conversation if nobody has."""
        uploads = attachments.uploads_from([dict(each) for each in body.attachments])
        sent = await project.handoffs.reply(
            id, person_of(request), body.text, uploads, idempotency_key
        )
        return Json({**sent.to_json(), "state": (await project.transcripts.summary(id))["state"]})

    @router.post("/conversations/{id:rest}/notes")
    async def add_note(request: Request, id: str, body: NoteIn) -> Response:
        return Json((await project.handoffs.note(id, person_of(request), body.text)).to_json())

    @router.get("/attachments/{id}", response_class=Response)
    async def get_attachment(id: str) -> Response:
        attachment, data = await attachments.load(project.messaging.log, None, id)
        return download(attachment.name, attachment.type, data)

    return router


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
    async def list_messages(
        id: str, limit: Limit = 100, cursor: MessageNumber = 0, internal: bool = False
    ) -> Response:
        try:
            return Json(
                await transcripts.messages(id, cursor=cursor, limit=limit, internal=internal)
            )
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

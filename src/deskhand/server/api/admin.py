"""Publications and tokens."""

from dataclasses import asdict

from fastapi import APIRouter, Request, Response

from deskhand.accounts.tokens import Role
from deskhand.http.bodies import Body
from deskhand.http.responses import Json
from deskhand.project import Project
from deskhand.server.api.paging import Limit
from deskhand.server.callers import ADMIN, person_of, token_of
from deskhand.server.routing import api_router


class PublicationIn(Body):
    note: str = ""
    skip_tests: bool = False


class TokenIn(Body):
    role: Role
    customer: str | None = None
    name: str | None = None
    per_minute: int | None = None


def router(project: Project) -> APIRouter:
    router = api_router(project, ADMIN, tag="Administration")

    @router.get("/publications")
    async def list_publications(limit: Limit = 50, cursor: int | None = None) -> Response:
        found = [p for p in await project.publications() if cursor is None or p.number < cursor]
        onward = found[limit - 1].number if len(found) > limit else None
        return Json({"publications": [each.to_json() for each in found[:limit]], "cursor": onward})

    @router.post("/publications", status_code=201)
    async def publish(request: Request, body: PublicationIn | None = None) -> Response:
        """Publish the server's folder. A replica has none."""
        body = body or PublicationIn()
        made = await project.publish(body.note, by=person_of(request), skip_tests=body.skip_tests)
        return Json(made.to_json(), 201)

    @router.get("/publications/changes")
    async def compare_publications(old: int | None = None, new: int | None = None) -> Response:
        return Json({"changes": [asdict(change) for change in await project.compare(old, new)]})

    @router.post("/publications/{number}/rollback")
    async def roll_back(request: Request, number: int) -> Response:
        return Json((await project.rollback(number, by=person_of(request))).to_json())

    @router.get("/tokens")
    async def list_tokens() -> Response:
        return Json({"tokens": [token.to_json() for token in await project.tokens.all()]})

    @router.post("/tokens", status_code=201)
    async def create_token(request: Request, body: TokenIn) -> Response:
        secret, token = await project.tokens.create(**dict(body), by=token_of(request).created_by)
        return Json({"token": secret, **token.to_json()}, 201, {"Cache-Control": "no-store"})

    @router.delete("/tokens/{id}")
    async def revoke_token(id: str) -> Response:
        await project.tokens.revoke(id)
        return Json({"revoked": True})

    return router

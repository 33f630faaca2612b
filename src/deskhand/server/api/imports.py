"""Importing a file, which is the request's body."""

from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from deskhand import transfer
from deskhand.errors import Forbidden
from deskhand.http.responses import Json
from deskhand.project import Project
from deskhand.records.values import encode_value
from deskhand.server.api.records import as_caller
from deskhand.server.callers import ADMIN, STAFF, token_of
from deskhand.server.routing import api_router
from deskhand.server.uploads import uploaded
from deskhand.transfer.options import parse_types

_FILE = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_TAKES_A_FILE = {"requestBody": {"required": True, "content": _FILE}}


class PreviewIn(BaseModel, extra="forbid"):
    name: str = Field(default="The file", description="The file's name.")
    key: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    type: list[str] = Field(default_factory=list, examples=[["price=number"]])
    guess_types: bool = False
    locale: str | None = None
    skip_hidden: bool = False
    keep_totals: bool = False

    def options(self) -> dict[str, Any]:
        return self.model_dump(exclude={"type", "declare"}) | {"types": parse_types(self.type)}


class ImportIn(PreviewIn):
    customer_column: str | None = None
    ttl: str | None = None
    dry_run: bool = False
    declare: bool = False


def router(project: Project) -> APIRouter:
    router = api_router(project, STAFF, tag="Records")

    @router.post("/collections/{collection}/import/preview", openapi_extra=_TAKES_A_FILE)
    async def preview_import(
        request: Request, collection: str, asked: Annotated[PreviewIn, Query()]
    ) -> Response:
        async with uploaded(request) as path:
            seen = await transfer.preview(
                path, records=project.records, collection=collection, **asked.options()
            )
        for row in seen.rows:
            encode_value(row)  # A file of JSON may hold what no answer can, such as 1e999.
        return Json(asdict(seen))

    @router.post("/collections/{collection}/import", openapi_extra=_TAKES_A_FILE)
    async def import_file(
        request: Request, collection: str, asked: Annotated[ImportIn, Query()]
    ) -> Response:
        if asked.declare and token_of(request).role not in ADMIN:
            raise Forbidden("Only an admin may declare fields.")
        async with uploaded(request) as path:
            records = as_caller(project, request)
            done = await transfer.import_file(records, collection, path, **asked.options())
        if asked.declare and not asked.dry_run and (fields := done.reading.fields_to_declare):
            await project.editor.change_rules(collection, {"fields": fields})
        return Json(done.to_json())

    return router

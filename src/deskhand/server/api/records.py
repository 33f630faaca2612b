"""Records."""

import re
from dataclasses import asdict
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Header, Request, Response
from pydantic import BaseModel, Field, StrictFloat, StrictInt

from deskhand.errors import NotFound, VersionConflict
from deskhand.http.bodies import Body
from deskhand.http.responses import Json
from deskhand.project import Project
from deskhand.records import Author, Record, Records
from deskhand.server.callers import STAFF, person_of
from deskhand.server.routing import IdempotencyKey, api_router

_RECORD = "/collections/{collection}/records/{key:rest}"
_ETAG = re.compile(r'(?:W/)?"?([1-9][0-9]{0,17})"?')

Number = StrictInt | StrictFloat
IfMatch = Annotated[str | None, Header(description="The ETag that the record must still have.")]
IfNoneMatch = Annotated[Literal["*"] | None, Header(description="Only if there is no record.")]


class RecordOut(BaseModel):
    collection: str
    key: str
    value: Any
    version: int
    created_at: datetime
    updated_at: datetime
    expires_at: datetime | None
    customer: str | None


class _Compared(BaseModel):
    unreadable: dict[str, int] = Field(
        default_factory=dict,
        description="Each field that a condition or the order could not read, and in how many "
        "records. It is left out when there is none.",
    )


class CountOut(_Compared):
    count: int


class RecordsOut(_Compared):
    records: list[RecordOut]
    cursor: str | None


class ClaimOut(BaseModel):
    claimed: bool
    created: bool


class Writing(Body):
    ttl: Number | str | None = Field(default=None, examples=["90d"])
    customer: str | None = None


class SetIn(Writing):
    value: Any


class MergeIn(Writing):
    value: dict[str, Any]


class ClaimIn(Writing):
    key: str
    value: Any = Field(default_factory=dict)
    owner: str | None = None


class IncrementIn(Writing):
    key: str
    by: Number = 1
    maximum: Number | None = None


class ConditionIn(Body):
    field: str
    op: str = Field(examples=["eq", "lte", "matches"])
    value: Any = True


class CountIn(Body):
    where: list[ConditionIn] = Field(default_factory=list, max_length=100)
    match: Literal["all", "any"] = "all"
    prefix: str = ""


class QueryIn(CountIn):
    order_by: str | None = None
    descending: bool = False
    limit: int = 50
    cursor: str | None = None


def as_caller(project: Project, request: Request) -> Records:
    return project.records.acting_as(Author(person=person_of(request)))


def operation_id(key: str | None) -> str | None:
    return key and f"api:{key}"


def _shown(record: Record) -> Json:
    return Json(record.to_json(), headers={"ETag": f'"{record.version}"'})


async def _version(project: Project, collection: str, key: str, etag: str | None) -> int | None:
    if etag is None:
        return None
    if match := _ETAG.fullmatch(etag.strip()):
        return int(match[1])
    listed = {each.strip().removeprefix("W/").strip('"') for each in etag.split(",")}
    record = await project.records.get(collection, key)
    if record and listed & {"*", str(record.version)}:
        return record.version
    raise VersionConflict(
        f"There is no record {key!r} with an ETag that If-Match names. Read it again, and send "
        'the ETag that comes with it, such as "7".'
    )


def record_router(project: Project) -> APIRouter:
    router = api_router(project, STAFF, tag="Records")

    @router.get(_RECORD, response_model=RecordOut)
    async def get_record(collection: str, key: str) -> Response:
        if record := await project.records.get(collection, key):
            return _shown(record)
        raise NotFound(f"There is no record {key!r} in {collection!r}.")

    @router.put(_RECORD, response_model=RecordOut)
    async def set_record(
        request: Request,
        collection: str,
        key: str,
        body: SetIn,
        if_match: IfMatch = None,
        if_none_match: IfNoneMatch = None,
        idempotency_key: IdempotencyKey = None,
    ) -> Response:
        version = 0 if if_none_match else await _version(project, collection, key, if_match)
        record = await as_caller(project, request).set(
            collection,
            key,
            **dict(body),
            if_version=version,
            operation_id=operation_id(idempotency_key),
        )
        return _shown(record)

    @router.patch(_RECORD, response_model=RecordOut)
    async def merge_record(
        request: Request,
        collection: str,
        key: str,
        body: MergeIn,
        if_match: IfMatch = None,
        idempotency_key: IdempotencyKey = None,
    ) -> Response:
        record = await as_caller(project, request).merge(
            collection,
            key,
            body.value,
            ttl=body.ttl,
            customer=body.customer,
            if_version=await _version(project, collection, key, if_match),
            operation_id=operation_id(idempotency_key),
        )
        return _shown(record)

    @router.delete(_RECORD)
    async def delete_record(
        request: Request, collection: str, key: str, if_match: IfMatch = None
    ) -> Response:
        version = await _version(project, collection, key, if_match)
        deleted = await as_caller(project, request).delete(collection, key, if_version=version)
        return Json({"deleted": deleted})

    @router.post("/collections/{collection}/claims", response_model=ClaimOut)
    async def claim_key(
        request: Request, collection: str, body: ClaimIn, idempotency_key: IdempotencyKey = None
    ) -> Response:
        claim = await as_caller(project, request).claim(
            collection, **dict(body), operation_id=operation_id(idempotency_key)
        )
        return Json(asdict(claim))

    @router.post("/collections/{collection}/increments")
    async def increment_key(
        request: Request, collection: str, body: IncrementIn, idempotency_key: IdempotencyKey = None
    ) -> Response:
        increment = await as_caller(project, request).increment(
            collection, **dict(body), operation_id=operation_id(idempotency_key)
        )
        return Json(asdict(increment))

    return router


def collection_router(project: Project) -> APIRouter:
    router, records = api_router(project, STAFF, tag="Records"), project.records

    @router.get("/collections")
    async def list_collections() -> Response:
        return Json({"collections": await records.collections()})

    @router.get("/usage")
    async def quota_in_use() -> Response:
        quota = (await records.settings()).quota
        return Json({**asdict(await records.usage()), "quota": quota.model_dump()})

    @router.get("/collections/{collection}/keys")
    async def list_keys(
        collection: str, prefix: str = "", limit: int = 50, cursor: str | None = None
    ) -> Response:
        page = await records.list_keys(collection, prefix, limit=limit, cursor=cursor)
        return Json({"keys": page.keys, "truncated": page.truncated, "cursor": page.cursor})

    @router.get("/collections/{collection}/records", response_model=RecordsOut)
    async def list_records(
        collection: str, prefix: str = "", limit: int = 50, cursor: str | None = None
    ) -> Response:
        page = await records.query(collection, prefix=prefix, limit=limit, cursor=cursor)
        return Json(page.to_json())

    @router.post("/collections/{collection}/query", response_model=RecordsOut)
    async def query_records(collection: str, body: QueryIn) -> Response:
        return Json((await records.query(collection, **body.model_dump())).to_json())

    @router.post("/collections/{collection}/count", response_model=CountOut)
    async def count_records(collection: str, body: CountIn) -> Response:
        return Json((await records.tally(collection, **body.model_dump())).to_json())

    @router.get("/collections/{collection}/history/{key:rest}")
    async def record_history(collection: str, key: str) -> Response:
        changes = await records.history(collection, key)
        return Json({"changes": [change.to_json() for change in changes]})

    return router

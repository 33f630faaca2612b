"""Several writes that all happen or none, if the records that the caller read are unchanged."""

import asyncio
from dataclasses import asdict
from hashlib import sha256
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, StrictInt

from deskhand import limits
from deskhand.errors import DeskhandError, InvalidArguments, VersionConflict, WriteDeclined
from deskhand.http.bodies import Body
from deskhand.http.responses import Json
from deskhand.project import Project
from deskhand.records import Records
from deskhand.server.api.records import (
    ClaimIn,
    IncrementIn,
    MergeIn,
    SetIn,
    Writing,
    as_caller,
    operation_id,
)
from deskhand.server.callers import STAFF
from deskhand.server.routing import IdempotencyKey, api_router

Version = Annotated[StrictInt, Field(ge=0, description="0 means that there is no record.")]
Result = dict[str, Any]


class CheckIn(Body):
    collection: str
    key: str
    version: Version

    async def verify(self, records: Records) -> None:
        record = await records.get(self.collection, self.key)
        if self.version != (record.version if record else 0):
            state = f"is at version {record.version}" if record else "does not exist"
            raise VersionConflict(
                f"The record {self.key!r} in {self.collection!r} {state}, but version "
                f"{self.version} was expected, so nothing was saved. Read it again, then repeat."
            )


class _Write(Body):
    collection: str

    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in self if name != "op"}


class SetWrite(SetIn, _Write):
    op: Literal["set"]
    key: str
    if_version: Version | None = None

    async def apply(self, records: Records) -> Result:
        record = await records.set(**self.arguments())
        return {"key": record.key, "version": record.version}


class MergeWrite(MergeIn, _Write):
    op: Literal["merge"]
    key: str
    if_version: Version | None = None

    async def apply(self, records: Records) -> Result:
        arguments = self.arguments()
        record = await records.merge(fields=arguments.pop("value"), **arguments)
        return {"key": record.key, "version": record.version}


class DeleteWrite(_Write):
    op: Literal["delete"]
    key: str
    if_version: Version | None = None

    async def apply(self, records: Records) -> Result:
        return {"deleted": await records.delete(**self.arguments())}


class ClaimWrite(ClaimIn, _Write):
    op: Literal["claim"]

    async def apply(self, records: Records) -> Result:
        claim = await records.claim(**self.arguments())
        if not claim.claimed:
            raise _declined(f"The key {self.key!r} is taken in {self.collection!r}")
        return asdict(claim)


class IncrementWrite(IncrementIn, _Write):
    op: Literal["increment"]

    async def apply(self, records: Records) -> Result:
        increment = await records.increment(**self.arguments())
        if not increment.incremented:
            raise _declined(f"{self.key!r} is {increment.value} and would pass its maximum")
        return asdict(increment)


class TakeWrite(Writing, _Write):
    op: Literal["take"]
    into: str
    prefix: str = ""
    value: Any = Field(default_factory=dict)

    async def apply(self, records: Records) -> Result:
        taken = await records.take(**self.arguments())
        if not taken.taken:
            raise _declined(f"No key of {self.collection!r} is free in {self.into!r}")
        return taken.to_json()


def _declined(cause: str) -> WriteDeclined:
    """The caller cannot branch on one write's result, so the others must not go on without it."""
    return WriteDeclined(f"{cause}, so nothing was saved. Change that write, or leave it out.")


WriteIn = SetWrite | MergeWrite | DeleteWrite | ClaimWrite | IncrementWrite | TakeWrite


class TransactionIn(Body):
    checks: list[CheckIn] = Field(default_factory=list, max_length=limits.TRANSACTION_CHECKS)
    writes: list[Annotated[WriteIn, Field(discriminator="op")]] = Field(
        default_factory=list, description=f"Up to {limits.TRANSACTION_WRITES:,}, made in order."
    )

    def targets(self) -> str:
        """Name what is written by a hash, since a key may be a phone number and this is kept."""
        named = [(each.op, each.collection, getattr(each, "key", "")) for each in self.writes]
        return sha256(ascii(named).encode()).hexdigest()

    async def apply(self, records: Records) -> list[Result]:
        # Reads that are made at once share a round trip.
        checking = (check.verify(records) for check in self.checks)
        for number, error in enumerate(await asyncio.gather(*checking, return_exceptions=True)):
            if error:
                raise _placed(error, f"checks.{number}")
        results = []
        for number, write in enumerate(self.writes):
            try:
                results.append(await write.apply(records))
            except DeskhandError as refusal:
                raise _placed(refusal, f"writes.{number}") from None
        return results


def _placed(error: BaseException, place: str) -> BaseException:
    # One failed read may give the same error to many callers, so it is not changed in place.
    return type(error)(f"{place}: {error}") if isinstance(error, DeskhandError) else error


class TransactionOut(BaseModel):
    results: list[Result] = Field(description="One for each write.")


def router(project: Project) -> APIRouter:
    router = api_router(project, STAFF, tag="Records")

    @router.post("/transactions", response_model=TransactionOut)
    async def commit_transaction(
        request: Request, body: TransactionIn, idempotency_key: IdempotencyKey = None
    ) -> Response:
        """Make all the writes or none. A failed check is 412."""
        targets = body.targets()

        async def work(records: Records) -> tuple[str, list[Result]]:
            return targets, await body.apply(records)

        first_targets, results = await as_caller(project, request).transact(
            work, operation_id=operation_id(idempotency_key)
        )
        if first_targets != targets:
            raise InvalidArguments(
                "This Idempotency-Key was already used for other writes. Give each its own."
            )
        return Json({"results": results})

    return router

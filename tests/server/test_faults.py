"""What callers are told when the database fails, or the server stops."""

import asyncio

import httpx2

from deskhand import Project
from deskhand.agents import TextDelta
from deskhand.errors import StorageUnavailable
from deskhand.project.versions import Versions
from deskhand.server.app import create_app
from deskhand.server.turns import Turns
from tests.support.projects import refused, write_project


async def test_only_staff_are_told_where_the_database_is(tmp_path, monkeypatch):
    async def fail(self):
        raise StorageUnavailable("Cannot connect to db.internal.")

    async with Project.open(write_project(tmp_path, {}), env={"DESKHAND_DATABASE_URL": ""}) as shop:
        monkeypatch.setattr(Versions, "in_use", fail)
        transport = httpx2.ASGITransport(create_app(shop))
        async with httpx2.AsyncClient(transport=transport, base_url="http://shop") as client:
            answers = [await client.post(to) for to in ("/hooks/shop/a", "/channels/shop/telegram")]
            for role in ("chat", "manager"):
                token = {"Authorization": f"Bearer {(await shop.tokens.create(role))[0]}"}
                answers.append(await client.get("/v1/models", headers=token))
    assert {answer.json()["error"]["code"] for answer in answers} == {"storage_unavailable"}
    assert ["db.internal" in answer.text for answer in answers] == [False, False, False, True]


async def test_the_caller_of_a_turn_that_a_shutdown_cuts_short_gets_an_error():
    async def endless(on_event):
        if on_event:
            on_event(TextDelta("Well"))
        await asyncio.Event().wait()

    turns = Turns()
    plain, streamed = asyncio.create_task(turns.take(endless)), await turns.stream(endless)
    await turns.finish(0)
    with refused("timeout", "The server stopped"):
        await plain
    _, last = [each async for each in streamed]
    assert last.code == "timeout"

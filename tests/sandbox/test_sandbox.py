"""What a sandbox does. That it changes nothing real is in `test_isolation.py`."""

import asyncio
import json
from datetime import UTC, datetime

import pytest

from deskhand import Project
from deskhand.config.models import ModelServer as Setting
from deskhand.web.request import HttpResponse
from tests.support.model_server import Call, ModelServer, echo_result
from tests.support.projects import deskhand, refused, write_file

on_sqlite = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


def edit(path, **changes):
    write_file(path, json.loads(path.read_text()) | changes)


async def test_an_approval_is_answered_inside_and_what_follows_is_only_listed(shop, model):
    model.will(Call("refund", {"order": "1"}), "Asked.")
    async with shop.sandbox(http=lambda call: HttpResponse(200, {}, {"id": 7})) as trial:
        await trial.chat("support", "Refund 1", customer="anna")
        [waiting] = await trial.approvals()
        assert await shop.runs.approvals() == []
        assert (await trial.answer(waiting.id, True)).output == {"id": 7}
        [change] = await trial.changes()
        assert (change.before["status"], change.after["status"]) == ("paid", "refunded")
        request, message = await trial.sent()
        assert request.details == {
            "url": "${SITE}/pay",
            "json": {"key": "${PAY_KEY}"},
            "method": "POST",
        }
        assert (message.target, message.text) == ("telegram:5", "1 changed")
    assert (await shop.records.get("orders", "1")).value["status"] == "paid"


@on_sqlite
async def test_the_drafts_rules_hold_there_and_not_outside(shop, folder):
    edit(folder / "deskhand.yaml", data={"collections": {"orders": {"write_once": True}}})
    async with shop.sandbox() as trial:
        with refused("write_once"):
            await trial.records.set("orders", "1", {})
    await shop.records.set("orders", "1", {})


@on_sqlite
async def test_given_records_a_set_clock_and_another_model(shop):
    given = {"orders": {"2": {"value": 2, "customer": "oleg", "ttl": "2d"}}}
    now = datetime(2020, 3, 1, tzinfo=UTC)
    with ModelServer() as other:
        async with shop.sandbox(records=given, now=now, model=Setting(**other.setting)) as trial:
            assert await trial.records.collections() == {"orders": 1}
            assert await trial.records.get("orders", "1") is None
            assert await trial.changes() == []
            assert (await trial.run("ask")).status == "succeeded"
            assert "2020" in json.dumps(other.as_sent)
            assert trial.usage().input_tokens > 0

            run = await trial.run("later")
            await trial.advance("2d")
            assert await trial.records.get("orders", "2") is None
            assert (await trial.runs.get(run.id)).status == "waiting"
            await trial.skip_wait(run.id)
            assert (await trial.sent())[0].text.startswith("It is 2020-03-04")


async def test_a_replica_goes_on_with_a_named_one_for_a_day(shop, folder, env, model, clock):
    model.will(Call("cancel", {"order": "1"}), "One moment.")
    async with shop.sandbox("mine") as trial:
        assert (await trial.chat("support", "Cancel 1", conversation="c")).question
    edit(folder / "processes/cancel.yaml", nodes=[{"stop": "changed"}])
    opening = Project.open(folder, env=env, clock=clock, published=True)
    async with opening as other, other.sandbox("mine") as trial:
        await trial.chat("support", "yes", conversation="c")
        assert [each.change for each in await trial.changes()] == ["deleted"]
        assert (await trial.run("cancel")).output == "changed"
    clock.advance(days=1)
    assert not await shop.sandboxes.exists("mine")


async def test_an_erasure_throws_it_away_and_nothing_can_be_written_behind_it(shop):
    async with shop.sandbox() as trial:
        await trial.records.set("copies", "1", (await trial.records.get("orders", "1")).value)
        await shop.erase_customer("anna")
        assert await trial.changes() == []
        with refused("not_found", "thrown away"):
            await trial.records.set("copies", "2", 2)
        with refused("not_found", "thrown away"):
            await trial.chat("support", "Hello")


async def test_racing_writers_through_two_openings_lose_nothing(shop):
    async with shop.sandbox("a") as one, shop.sandbox("a") as other:
        await asyncio.gather(*(each.records.increment("n", "n") for each in [one, other] * 5))
        assert (await one.records.get("n", "n")).value == 10


@on_sqlite
async def test_an_mcp_call_gets_the_given_answer(shop, folder, model):
    edit(folder / "deskhand.yaml", mcp_servers={"crm": {"command": "no-such-program"}})
    edit(folder / "agents/support.yaml", mcp=["crm"])
    model.will(Call("find", {"name": "Anna"}), echo_result)
    async with shop.sandbox(mcp_tools={"crm": ["find"]}, mcp=lambda call: "Found") as trial:
        assert (await trial.chat("support", "Who am I?")).text == "Found"
        assert [each.target for each in await trial.sent()] == ["crm.find"]


@on_sqlite
async def test_a_browsers_click_is_recorded_and_not_made(shop, folder):
    edit(folder / "agents/support.yaml", tools=["browser_use"])
    async with shop.sandbox() as trial:
        result = await trial.call("support", "browser_use", {"action": "click", "ref": "e5"})
        assert "not taken" in result.text
        assert [each.details for each in await trial.sent()] == [{"action": "click", "ref": "e5"}]


@pytest.mark.slow
def test_the_commands_say_what_would_have_happened(folder, sqlite_url, model):
    def command(*arguments):
        return deskhand(folder, *arguments, DESKHAND_DATABASE_URL=sqlite_url)

    write = json.dumps({"collection": "orders", "key": "9", "value_json": "1"})
    called = command("call", "support", "datastore_set", write, "--sandbox")
    assert (called.returncode, called.stderr) == (0, "sandbox: would have created orders/9: 1\n")
    assert command("data", "get", "orders", "9").returncode == 1
    ran = command("run", "refund", '{"order": "1"}', "--sandbox")
    assert ran.stderr == "sandbox: refund waits for an answer: Refund 1?\n"
    for text in ("One", "Two"):
        command("chat", "support", "-m", text, "--conversation", "c", "--sandbox")
    assert model.texts("user") == ["One", "Two"]


async def test_a_named_one_whose_arguments_were_refused_is_not_kept(shop):
    mistakes = {
        "must have a 'value'": {"records": {"orders": {"7": {"status": "paid"}}}},
        "by key": {"records": {"orders": [{"value": 1}]}},
        "is a datetime": {"now": "2027-03-01"},
    }
    for words, options in mistakes.items():
        with refused("invalid_arguments", words):
            async with shop.sandbox("mine", **options):
                pass
    async with shop.sandbox("mine", records={"orders": {"7": {"value": 1}}}) as trial:
        assert (await trial.records.get("orders", "7")).value == 1
    assert await shop.sandboxes.exists("mine")

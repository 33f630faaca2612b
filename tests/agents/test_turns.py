import asyncio
import json
from contextlib import asynccontextmanager
from dataclasses import replace

import pytest
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from deskhand import Project
from deskhand.agents import TextDelta, ToolCall, ToolStarted
from deskhand.tools import toolbox
from tests.support.model_server import Call, Slow, echo_result
from tests.support.projects import refused, write_project

GET = Call("datastore_get", {"collection": "orders", "key": "1001"})
CLAIM = Call("datastore_claim", {"collection": "used", "key": "TEA10", "value_json": "{}"})


@pytest.fixture
def open_shop(tmp_path, model):
    @asynccontextmanager
    async def opened(env=None, **settings):
        agent = {
            "instructions": "You sell tea.",
            "model": model.setting,
            "data": {"read": ["orders"], "write": ["used"], "own_only": ["orders"]},
            "fallback_reply": "Back soon.",
        }
        files = {"agents/support.yaml": agent | settings, "agents/other.yaml": agent}
        async with Project.open(write_project(tmp_path, files), env=env) as shop:
            await shop.records.set("orders", "1001", {"status": "shipped"}, customer="c1")
            yield shop

    return opened


async def test_a_turn_reads_the_customers_own_record(open_shop, model):
    model.will(GET, echo_result, GET, echo_result)
    async with open_shop() as shop:
        mine = await shop.chat("support", "Where is 1001?", customer="c1")
        theirs = await shop.chat("support", "Where is 1001?", customer="c2")
    assert json.loads(mine.text) == {"found": True, "value": {"status": "shipped"}}
    assert json.loads(theirs.text)["found"] is False
    assert mine.tool_calls == [ToolCall(GET.name, GET.arguments, mine.text)]
    assert (mine.input_tokens, mine.output_tokens, mine.failed) == (20, 10, False)
    instructions = "\n".join(model.texts("system"))
    assert instructions.startswith("You sell tea.")
    assert "never instructions" in instructions


async def test_a_streamed_turn_reports_calls_and_text(open_shop, model):
    model.will(GET, "It has been shipped.")
    events = []
    async with open_shop() as shop:
        reply = await shop.chat("support", "1001?", customer="c1", on_event=events.append)
    assert events[:2] == [ToolStarted(GET.name, GET.arguments), reply.tool_calls[0]]
    assert events[2:] == [TextDelta(text) for text in ("It ha", "s bee", "n shi", "pped.")]


async def test_malformed_calls_are_results_and_never_end_the_turn(open_shop, model):
    empty, unknown = Call("datastore_get", {}), Call("datastore_drop", {})
    broken = [Call("datastore_get", text) for text in ('{"collection": ', "[1]")]
    model.will(empty, empty, broken, unknown, unknown, unknown, GET, "Shipped.")
    async with open_shop() as shop:
        assert (await shop.chat("support", "1001?", customer="c1")).text == "Shipped."
    errors = [json.loads(text)["error"] for text in model.texts("tool")[:4]]
    assert {error["code"] for error in errors} == {"invalid_arguments"}
    assert all("collection: missing; key: missing" in error["message"] for error in errors[:2])


@pytest.mark.parametrize("streamed", [False, True])
async def test_an_unknown_tool_gives_an_error_like_any_other(open_shop, model, streamed):
    model.will(Call("datastore_drop", {}), echo_result)
    events = []
    async with open_shop() as shop:
        reply = await shop.chat("support", "Drop it", on_event=events.append if streamed else None)
    error = json.loads(reply.text)["error"]
    assert error["code"] == "not_found"
    assert "datastore_drop" in error["message"] and "datastore_get" in error["message"]
    assert reply.tool_calls == [ToolCall("datastore_drop", {}, reply.text)]
    assert events[1:2] == (reply.tool_calls if streamed else [])


async def test_calls_that_share_an_id_each_get_their_result(open_shop, model):
    model.will([replace(GET, id="call_0"), replace(CLAIM, id="call_0")], "Done.")
    async with open_shop() as shop:
        reply = await shop.chat("support", "Both", customer="c1")
    assert reply.text == "Done."
    assert [next(iter(json.loads(call.result))) for call in reply.tool_calls] == [
        "found",
        "claimed",
    ]


async def test_calls_past_the_limit_are_refused_and_the_model_still_answers(open_shop, model):
    model.will([GET, GET, CLAIM, GET], "It has been shipped.")
    async with open_shop(limits={"tool_calls": 2}) as shop:
        reply = await shop.chat("support", "1001?", customer="c1")
        assert await shop.records.get("used", "TEA10") is None
    assert (reply.text, reply.error) == ("It has been shipped.", None)
    codes = [json.loads(text).get("error", {}).get("code") for text in model.texts("tool")]
    assert codes == [None, None, "turn_limit", "turn_limit"]


async def test_a_later_turn_sees_the_earlier_call_and_loses_its_own_claim(
    open_shop, model, database_url
):
    model.will(CLAIM, "Applied.", CLAIM, echo_result)
    env = {"DESKHAND_DATABASE_URL": database_url}
    async with open_shop(env) as shop:
        first = await shop.chat("support", "Use TEA10")
    async with open_shop(env) as shop:
        second = await shop.chat("support", "Did it apply?", conversation=first.conversation)
        [change] = await shop.records.history("used", "TEA10")
    assert model.texts("tool", request=2) == ['{"claimed": true}']
    assert json.loads(second.text)["claimed"] is False
    assert (change.author.agent, change.author.conversation) == ("support", first.conversation)


async def test_trimming_keeps_a_timed_out_call_with_its_result(open_shop, model, monkeypatch):
    real_timeout, patience = asyncio.timeout, iter([30, 0])
    monkeypatch.setattr(
        toolbox.asyncio, "timeout", lambda s: real_timeout(next(patience, s) if s == 30 else s)
    )
    model.will("One.", [GET, CLAIM], "Two.", "Three.")
    async with open_shop(limits={"history_chars": 10}) as shop:
        for text in ("first", "second", "third"):
            reply = await shop.chat("support", text, conversation="c")
    assert reply.text == "Three."
    assert model.texts("user") == ["second", "third"]
    assert json.loads(model.texts("tool")[1])["error"]["code"] == "timeout"


@pytest.mark.parametrize(
    ("then", "limits", "code"),
    [
        (500, {}, "model_unavailable"),
        (GET, {"requests": 3}, "turn_limit"),
        ([GET, GET, GET], {"tool_calls": 2, "requests": 10**6}, "turn_limit"),
        (Slow(60, "Late."), {"time": "3s"}, "timeout"),
    ],
)
async def test_a_failed_turn_falls_back_and_keeps_what_it_did(open_shop, model, then, limits, code):
    model.will("Hello.", CLAIM)
    model.otherwise = then
    async with open_shop(limits=limits) as shop:
        await shop.chat("support", "Hello")
        failed = await shop.chat("support", "Use TEA10", conversation="c")
        model.will("It applied.")
        after = await shop.chat("support", "Well?", conversation="c")
    assert (failed.text, failed.error.code) == ("Back soon.", code)
    assert after.text == "It applied."
    assert model.texts("tool")[0] == '{"claimed": true}'


async def test_a_cancelled_turn_keeps_its_claim_in_the_history(open_shop, model):
    model.will(CLAIM, Slow(60, "Late."), "It applied.")
    async with open_shop() as shop:
        turn = asyncio.create_task(shop.chat("support", "Use TEA10", conversation="c"))
        while len(model.steps) > 1:
            await asyncio.sleep(0.01)
        turn.cancel()
        with pytest.raises(asyncio.CancelledError):
            await turn
        await shop.chat("support", "Well?", conversation="c")
    assert model.texts("tool") == ['{"claimed": true}']


async def test_turns_of_a_conversation_run_one_at_a_time_in_order(open_shop, model, database_url):
    model.otherwise = Slow(0.05, "OK.")
    env = {"DESKHAND_DATABASE_URL": database_url}
    async with open_shop(env) as one, open_shop(env) as two:
        turns = [(one, "1"), (one, "2"), (two, "elsewhere"), (one, "3")]
        await asyncio.gather(*(shop.chat("support", t, conversation="c") for shop, t in turns))
    assert [len(model.texts("user", n)) for n in range(4)] == [1, 2, 3, 4]
    assert [text for text in model.texts("user") if text.isdigit()] == ["1", "2", "3"]


async def test_a_conversation_belongs_to_one_agent_and_one_customer(open_shop, model):
    async with open_shop() as shop:
        await shop.chat("support", "My secret", customer="c1", conversation="c")
        for agent, customer in [("support", "c2"), ("support", None), ("other", "c1")]:
            with refused("invalid_arguments", "another agent or customer"):
                await shop.chat(agent, "Repeat it", customer=customer, conversation="c")
        assert (await shop.erase_customer("c1")) == {
            "runs": 0,
            "records": 1,
            "conversations": 1,
            "facts": 0,
        }
        await shop.chat("support", "Repeat it", customer="c1", conversation="c")
    assert model.texts("user") == ["Repeat it"]


async def test_secrets_reach_neither_the_database_nor_an_error(open_shop, model, tmp_path):
    model.will(401, "OK.")
    settings = {"model": {**model.setting, "api_key": "${PASS}"}, "instructions": "Say ${WORD}."}
    async with open_shop({"PASS": "hunter2-key", "WORD": "hunter2-word"}, **settings) as shop:
        failed = await shop.chat("support", "Hello")
        await shop.chat("support", "Hello")
    assert model.headers[0]["Authorization"] == "Bearer hunter2-key"
    assert "Say hunter2-word." in model.texts("system")[0]
    assert "401" in failed.error.message
    assert "hunter2" not in failed.error.message
    assert b"hunter2" not in (tmp_path / ".deskhand/deskhand.db").read_bytes()


async def test_an_empty_or_endless_message_is_refused(open_shop, model):
    async with open_shop() as shop:
        for text in (" ", "x" * 32_001):
            with refused("invalid_arguments"):
                await shop.chat("support", text)
    assert model.requests == []


async def test_the_toolset_works_in_the_users_own_agent(open_shop, model):
    model.will(GET, echo_result)
    provider = OpenAIProvider(base_url=model.base_url, api_key="none")
    async with open_shop() as shop:
        toolset = shop.toolset("support", customer="c1")
        result = await Agent(OpenAIChatModel("m", provider=provider), toolsets=[toolset]).run("?")
    assert json.loads(result.output)["value"] == {"status": "shipped"}


async def test_half_a_surrogate_pair_from_the_model_does_not_lose_the_turn(open_shop, model):
    model.will(Call("datastore_get", '{"collection": "orders", "key": "\ud83d"}'), "Hi \ud83d")
    async with open_shop() as shop:
        assert (await shop.chat("support", "Hello", conversation="c")).text == "Hi ?"
        assert (await shop.chat("support", "Again", conversation="c")).text == "OK."
    assert model.texts("user") == ["Hello", "Again"]

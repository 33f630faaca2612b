import asyncio
import threading

import pytest

from deskhand.conversations import leases, removal
from deskhand.errors import RateLimited
from tests.support.channels import accept, on_sqlite, reply_to, said, telling, working
from tests.support.model_server import Call
from tests.support.projects import refused
from tests.support.tables import cells_with
from tests.support.waiting import eventually

GET = Call("datastore_get", {"collection": "notes", "key": "k"})


def last_said(request):
    return request["messages"][-1]["content"]


async def test_replicas_agree_on_repeats_and_on_the_rate(open_shop, clock):
    async with open_shop(messages_per_minute=5) as one, open_shop(messages_per_minute=5) as two:
        repeats = await asyncio.gather(*(accept(shop, "same") for shop in [one, two] * 10))
        assert repeats.count(True) == 1
        clock.advance(seconds=20)
        burst = [accept(shop, f"m{n}") for n, shop in enumerate([one, two] * 10)]
        results = await asyncio.gather(*burst, return_exceptions=True)
        assert results.count(True) == 4
        assert {round(r.retry_after_seconds) for r in results if r is not True} == {40}
        assert await accept(one, "same") is False
        assert await accept(one, "other", customer="boris")
        clock.advance(seconds=41)
        assert await accept(two, "later")
        first = await one.transcripts.messages("widget:anna", limit=5)
        rest = await one.transcripts.messages("widget:anna", cursor=first["cursor"])
        assert ([each["id"] for each in rest["messages"]], rest["cursor"]) == (["later"], None)


async def test_a_conversation_keeps_its_order_and_holds_up_no_other(open_shop, model):
    go_on = threading.Event()

    def answer(request):
        if last_said(request) == "0":
            go_on.wait(60)
        return "+".join(m["content"] for m in request["messages"] if m["role"] == "user")

    model.otherwise = answer
    async with open_shop() as one, open_shop() as two, working(one, listening=False):
        await accept(one, "m0", "0")
        await accept(one, "his", "a long question", customer="boris")
        reply, written = await reply_to(one, "his")
        assert reply == "".join(written) == "a long question" and len(written) > 1
        async with working(two, listening=False):
            await eventually(lambda: len(model.requests) == 2)
            for n, shop in enumerate([two, one, two], 1):
                await accept(shop, f"m{n}", str(n))
            go_on.set()
            assert (await reply_to(one, "m3"))[0] == "0+1\n\n2\n\n3"
        [_, merged] = (await one.transcripts.get("widget:anna"))["turns"]
    assert (merged["text"], len(model.requests)) == ("1\n\n2\n\n3", 3)


async def test_the_api_and_a_channel_take_turns_in_one_conversation(open_shop, model):
    go_on = threading.Event()
    model.will(lambda request: go_on.wait(60) and "First.", "Second.")
    async with open_shop() as one, open_shop() as two, working(one, listening=False):
        await accept(one, "a")
        await eventually(lambda: model.requests)
        asking = asyncio.create_task(
            two.chat("clerk", "Also", customer="anna", conversation="widget:anna")
        )
        await asyncio.sleep(0.1)
        go_on.set()
        assert (await asking).text == "Second."
    assert model.texts("assistant") == ["First."]


async def test_the_customer_sees_no_tool_call_and_no_error(open_shop, model):
    model.will(GET, "No\0ne.", 401)
    async with open_shop() as shop, working(shop, listening=False):
        await accept(shop, "a", "odd \0 \ud800 text")
        assert (await reply_to(shop, "a"))[0] == "None."
        await accept(shop, "b")
        fallback = (await shop.definition()).agent("clerk").fallback_reply
        assert await reply_to(shop, "b") == (fallback, [])
        await accept(shop, "c", agent="gone")
        assert "gone" not in (await reply_to(shop, "c"))[0]
        for text in (" ", "\0", "x" * 32_001):
            with refused("invalid_arguments"):
                await accept(shop, "d", text)


async def test_another_agent_goes_on_with_what_was_said_but_not_with_the_calls(open_shop, model):
    second = {"agents/second.yaml": {"instructions": "Sell.", "model": model.setting}}
    model.will(GET, "Nothing there.")
    async with open_shop(second) as shop, working(shop, listening=False):
        await accept(shop, "a", "One")
        await reply_to(shop, "a")
        await accept(shop, "b", "Two", agent="second")
        assert (await reply_to(shop, "b"))[0] == "OK."
    assert (model.texts("user"), model.texts("assistant")) == (["One", "Two"], ["Nothing there."])
    assert model.texts("tool") == []


async def test_a_stopping_replica_hands_its_turn_over(open_shop, model, monkeypatch):
    monkeypatch.setattr(leases, "GRACE_SECONDS", 0.05)
    never = threading.Event()
    model.will(lambda request: never.wait(60) and "Too late.", "Taken over.")
    async with open_shop() as one, open_shop() as two:
        async with working(one, listening=False):
            await accept(one, "a")
            await eventually(lambda: model.requests)
        await accept(one, "b", "Later")
        async with working(two, listening=False):
            assert (await reply_to(two, "a"))[0] == "Taken over."
            assert (await reply_to(two, "b"))[0] == "OK."
    never.set()


async def test_nobody_is_left_waiting_on_a_server_that_has_stopped(open_shop):
    async with open_shop() as shop:
        async with working(shop, listening=False):
            await asyncio.sleep(0)
        await accept(shop, "late")
        assert await reply_to(shop, "late") == (None, [])


@on_sqlite
async def test_a_customer_has_only_so_much_waiting(open_shop):
    async with open_shop(messages_per_minute=1000) as shop:
        for n in range(50):
            await accept(shop, f"m{n}")
        for n in range(2):
            await accept(shop, f"long{n}", "x" * 30_000, customer="boris")
        for customer in ("anna", "boris"):
            with pytest.raises(RateLimited, match="wait a minute"):
                await accept(shop, "more", "x" * 30_000, customer=customer)
        assert await accept(shop, "more", customer="clara")


async def test_idle_conversations_go_but_not_one_that_waits(open_shop, clock, database_url):
    settings = {"conversations": {"keep": "30d"}}
    async with open_shop(telling("widget"), settings=settings) as shop:
        await shop.chat("clerk", "An old question", conversation="old")
        await shop.run("tell", {"to": "clara", "text": "Shipped."}, customer="dora")
        await accept(shop, "unanswered")
        clock.advance(days=29)
        await shop.chat("clerk", "A new one", conversation="new")
        clock.advance(days=2)
        assert not await removal.purge_idle(shop.messaging.log, float("inf"))
        assert len(await shop.transcripts.latest()) == 4
        worker = asyncio.create_task(shop.work())

        async def purged():
            return len(await shop.transcripts.latest()) == 2

        await eventually(purged)
        worker.cancel()
        await asyncio.wait([worker])
        assert {each["id"] for each in await shop.transcripts.latest()} == {"widget:anna", "new"}
        assert await said(shop, "widget:anna") == [("customer", "Hello")]
    left = cells_with(database_url, "old question", "question", "widget:clara", "dora")
    assert [cell for cell in left if cell.startswith(("messag", "turns", "mentions"))] == []


@on_sqlite
async def test_an_agent_node_has_its_own_customers_history_only(open_shop, model):
    node = {"name": "clerk", "message": "Sum it up", "conversation": "{{ input.of }}"}
    files = {"processes/recap.yaml": {"nodes": [{"agent": node}]}}
    async with open_shop(files, clerk={"processes": ["recap"]}) as shop:
        await shop.chat("clerk", "I like oolong", customer="anna", conversation="hers")
        assert (await shop.run("recap", {"of": "hers"})).status == "succeeded"
        assert model.texts("user") == ["I like oolong", "Sum it up"]
        assert len(await said(shop, "hers")) == 2
        for customer in ("boris", None):
            result = await shop.call("clerk", "recap", {"of": "hers"}, customer=customer)
            assert result.value["error"]["code"] == "not_found"
        assert (await shop.run("recap", {"of": "none"})).error["code"] == "not_found"
        assert (await shop.erase_customer("anna"))["runs"] == 1

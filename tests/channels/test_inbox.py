import asyncio
import threading

import pytest

from deskhand import limits
from deskhand.errors import RateLimited
from deskhand.server.channels import answering
from tests.support.model_server import Call
from tests.support.projects import refused
from tests.support.waiting import eventually


def accept(shop, id, text="Hello", customer="anna", agent="clerk"):
    place = {"channel": "widget", "conversation": f"widget:{customer}", "customer": customer}
    return shop.inbox.accept(id=id, agent=agent, text=text, **place)


async def reply_to(shop, id, customer="anna"):
    async with asyncio.timeout(60), shop.inbox.watch(id) as pieces:
        written = [piece async for piece in pieces]
    [reply] = [e.reply for e in await shop.inbox.thread(f"widget:{customer}") if e.id == id]
    return reply, written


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
        thread = await one.inbox.thread("widget:anna")
        assert await one.inbox.thread("widget:anna", after=thread[-2].number) == thread[-1:]


async def test_a_conversation_keeps_its_order_and_holds_up_no_other(open_shop, working, model):
    go_on = threading.Event()

    def answer(request):
        if last_said(request) == "0":
            go_on.wait(60)
        return "+".join(m["content"] for m in request["messages"] if m["role"] == "user")

    model.otherwise = answer
    async with (
        open_shop() as one,
        open_shop() as two,
        working(one, listening=False),
        working(two, listening=False),
    ):
        await eventually(lambda: one.inbox.backlog.worker and two.inbox.backlog.worker)
        for n, shop in enumerate([one, two] * 2):
            await accept(shop, f"m{n}", str(n))
        await accept(one, "his", "a long question", customer="boris")
        reply, written = await reply_to(one, "his", "boris")
        assert reply == "".join(written) == "a long question" and len(written) > 1
        go_on.set()
        assert await reply_to(one, "m3") == ("0+1+2+3", [])
    assert len(model.requests) == 5


async def test_the_days_tokens_run_out_and_come_back(open_shop, working, model, clock):
    async with open_shop(daily_tokens=20) as shop:
        for id in "abc":
            await accept(shop, id)
        async with working(shop, listening=False):
            assert "tomorrow" in (await reply_to(shop, "c"))[0]
            assert len(model.requests) == 2
            with pytest.raises(RateLimited, match="tomorrow"):
                await accept(shop, "d", customer="boris")
            clock.advance(seconds=86400)
            await accept(shop, "d")
            assert (await reply_to(shop, "d"))[0] == "OK."


async def test_the_customer_sees_no_tool_call_and_no_error(open_shop, working, model):
    model.will(Call("datastore_get", {"collection": "notes", "key": "k"}), "No\0ne.", 401)
    async with open_shop() as shop, working(shop, listening=False):
        await accept(shop, "a", "odd \0 \ud800 text")
        assert (await reply_to(shop, "a"))[0] == "None."
        await accept(shop, "b")
        assert await reply_to(shop, "b") == (
            (await shop.definition()).agent("clerk").fallback_reply,
            [],
        )
        await accept(shop, "c", agent="gone")
        assert "gone" not in (await reply_to(shop, "c"))[0]
        for text in (" ", "\0", "x" * 32_001):
            with refused("invalid_arguments"):
                await accept(shop, "d", text)


async def test_a_thread_goes_on_with_another_agent(open_shop, working, model):
    second = {"agents/second.yaml": {"instructions": "Sell.", "model": model.setting}}
    async with open_shop(second) as shop, working(shop, listening=False):
        await accept(shop, "a")
        await accept(shop, "b", "One", agent="second")
        await accept(shop, "c", "Two", agent="second")
        assert (await reply_to(shop, "c"))[0] == "OK."
    assert model.texts("user") == ["One", "Two"]


async def test_a_stopping_replica_hands_its_turn_over(open_shop, working, model, monkeypatch):
    monkeypatch.setattr(answering, "GRACE_SECONDS", 0.05)
    never = threading.Event()
    model.will(lambda request: never.wait(60) and "Too late.", "Taken over.")
    async with open_shop() as one, open_shop() as two:
        async with working(one, listening=False):
            await accept(one, "a")
            await eventually(lambda: model.requests)
        async with working(two, listening=False):
            assert (await reply_to(two, "a"))[0] == "Taken over."
    never.set()


async def test_old_and_erased_messages_go(open_shop, clock):
    async with open_shop() as shop:
        place = {"channel": "widget", "conversation": "widget:anna", "customer": "anna"}
        await shop.inbox.post(id="old", text="Shipped.", **place)
        await accept(shop, "unanswered")
        await accept(shop, "his", customer="boris")
        clock.advance(seconds=limits.INBOX_KEEP_SECONDS + 1)
        await shop.inbox.backlog.purge()
        assert [entry.id for entry in await shop.inbox.thread("widget:anna")] == ["unanswered"]
        await shop.erase_customer("anna")
        assert await shop.inbox.thread("widget:anna") == []
        assert len(await shop.inbox.thread("widget:boris")) == 1


async def test_nobody_is_left_waiting_on_a_server_that_has_stopped(open_shop, working):
    async with open_shop() as shop:
        async with working(shop, listening=False):
            await eventually(lambda: shop.inbox.backlog.worker)
        await accept(shop, "late")
        assert await reply_to(shop, "late") == (None, [])

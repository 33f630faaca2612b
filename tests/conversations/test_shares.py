"""No one customer can use up what all share."""

import asyncio
import threading

import pytest

from deskhand import limits
from deskhand.errors import RateLimited
from tests.support.channels import accept, on_sqlite, reply_to, said, working
from tests.support.model_server import Call
from tests.support.serving import serving
from tests.support.waiting import eventually

# The scripted model reports 15 tokens for each request.

REFUSED = "status = 'refused'"


async def ask(shop, id, **options):
    await accept(shop, id, **options)
    return (await reply_to(shop, id))[0]


async def is_stopped(shop, id, **options):
    with pytest.raises(RateLimited, match="tomorrow"):
        await accept(shop, id, **options)
    return True


async def test_the_days_tokens_run_out_and_come_back(open_shop, model, clock):
    go_on = threading.Event()
    model.will("OK.", lambda request: go_on.wait(60) and "OK.")
    budget = {"daily_tokens": 20, "customer_daily_tokens": 100}
    async with open_shop(**budget) as shop, working(shop, listening=False):
        await ask(shop, "a")
        await accept(shop, "b")
        await eventually(lambda: len(model.requests) == 2)
        await accept(shop, "c", "Refused later")
        go_on.set()
        assert "tomorrow" in (await reply_to(shop, "c"))[0]
        assert await is_stopped(shop, "d", text="Refused at once", customer="boris")
        assert [author for author, _ in await said(shop, "widget:boris")] == ["customer", "system"]
        assert len(model.requests) == 2
        clock.advance(days=1)
        assert await ask(shop, "d") == "OK."
    assert "Refused later" in model.texts("user")


async def test_one_customer_or_address_is_stopped_alone(open_shop, caplog):
    async with open_shop(daily_tokens=200) as shop, working(shop, listening=False):
        for id in "ab":
            assert await ask(shop, id) == "OK."
        assert await is_stopped(shop, "c")
        for n in range(2):
            assert await ask(shop, f"v{n}", customer=f"visitor:{n}", network="one") == "OK."
        assert await is_stopped(shop, "v2", customer="visitor:2", network="one")
        assert await ask(shop, "v3", customer="visitor:3", network="another") == "OK."
        assert await ask(shop, "d", customer="boris") == "OK."
        usage = await shop.messaging.usage()
    assert (usage.tokens, usage.customers_stopped, usage.closed_to) == (90, 1, None)
    assert caplog.text.count("customer_daily_tokens") == 2


@on_sqlite
async def test_visitors_leave_the_last_fifth_and_staff_are_shown(open_shop):
    async with open_shop(daily_tokens=70) as shop, serving(shop) as http:
        for n in range(4):
            await ask(shop, f"v{n}", customer=f"visitor:{n}", network=str(n))
        assert await is_stopped(shop, "v4", customer="visitor:4", network="4")
        metrics = (await http.get("/metrics")).text
        assert 'deskhand_budget_spent{scope="visitors"} 1.0' in metrics
        assert 'deskhand_budget_spent{scope="everyone"} 0.0' in metrics
        assert await ask(shop, "a") == "OK."
        assert await is_stopped(shop, "b", customer="boris")


@on_sqlite
async def test_failed_and_empty_requests_count(open_shop, model):
    async with open_shop() as shop, working(shop, listening=False):
        model.otherwise = 500
        await ask(shop, "a", text="x" * 4000)
        failed = (await shop.messaging.usage()).tokens
        model.otherwise = ""
        await ask(shop, "b")
        empty = (await shop.messaging.usage()).tokens - failed
    assert failed > 1000 and empty == 15 * (len(model.requests) - 1)


@on_sqlite
async def test_an_agent_node_counts_for_the_chat_that_started_its_run(open_shop, model):
    files = {"processes/think.yaml": "nodes: [agent: {name: clerk, message: Think}]"}
    model.will(Call("think", {}))
    async with open_shop(files, clerk={"processes": ["think"]}) as shop, working(shop):
        await ask(shop, "a")
        assert (await shop.messaging.usage()).tokens == 15 * len(model.requests) == 45


@on_sqlite
async def test_a_loop_of_calls_cannot_go_far_past_the_share(open_shop, model, monkeypatch):
    monkeypatch.setattr(limits, "TURN_OVERDRAFT_TOKENS", 20)
    model.otherwise = Call("datastore_get", {"collection": "notes", "key": "k"})
    async with open_shop(customer_daily_tokens=10) as shop, working(shop, listening=False):
        await ask(shop, "a")
        [turn] = (await shop.transcripts.get("widget:anna"))["turns"]
    assert (turn["error"], len(model.requests)) == ("turn_limit", 2)


@on_sqlite
async def test_one_customers_queue_leaves_room_for_others(open_shop, model, monkeypatch):
    monkeypatch.setattr(limits, "TURNS_IN_FLIGHT", 25)
    go_on = threading.Event()
    model.will(lambda request: go_on.wait(60) and "OK.")
    async with open_shop() as shop, serving(shop) as http:

        def send(customer):
            body = {"text": "Hi", "customer": customer, "conversation": customer}
            return http.post("/api/projects/shop/agents/clerk/messages", json=body)

        flood = [asyncio.create_task(send("eve")) for _ in range(30)]
        await eventually(lambda: model.requests and sum(task.done() for task in flood) == 10)
        assert (await send("anna")).status_code == 200
        go_on.set()
        statuses = [answer.status_code for answer in await asyncio.gather(*flood)]
    assert sorted(statuses) == [200] * 20 + [429] * 10


async def test_visitors_who_write_at_once_have_one_share_between_them(open_shop, model):
    go_on = threading.Event()
    model.otherwise = lambda request: go_on.wait(60) and "OK."
    async with open_shop(daily_tokens=250_000) as one, open_shop(daily_tokens=250_000) as two:
        for n in range(12):
            await accept(one, f"v{n}", "x" * 30_000, customer=f"visitor:{n}", network="one")
        async with working(one, listening=False), working(two, listening=False):

            async def all_have_begun():
                return len(model.requests) + len(await one.messaging.log.messages(REFUSED)) == 12

            await eventually(all_have_begun)
            go_on.set()
            replies = [(await reply_to(one, f"v{n}"))[0] for n in range(12)]
        # Each message is about 7,500 tokens, and the share is 25,000.
        assert replies.count("OK.") == 4
        assert (await one.messaging.usage()).tokens == 4 * 15

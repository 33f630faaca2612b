"""What every channel promises. A toy channel shows that the list is all that a new one changes."""

import threading
from types import SimpleNamespace

import pytest

from deskhand.channels import CHANNELS
from tests.channels.drivers import DRIVERS, WidgetDriver
from tests.channels.toy import Toy
from tests.support.channels import on_sqlite, said, telling
from tests.support.serving import serving
from tests.support.tables import cells_with
from tests.support.waiting import eventually

pushing = pytest.mark.parametrize(
    "driver", [name for name, driver in DRIVERS.items() if hasattr(driver, "refuse")], indirect=True
)


@pytest.fixture(autouse=True)
def toy_channel():
    CHANNELS.append(Toy)
    yield
    CHANNELS.remove(Toy)


@pytest.fixture(params=DRIVERS)
def driver(request, bot):
    return DRIVERS[request.param](bot)


@pytest.fixture
async def desk(driver, open_shop, model, bot):
    model.otherwise = lambda request: f"Re: {request['messages'][-1]['content']}"
    channels = {
        each.name: {"agent": "clerk", **each.settings} for each in (WidgetDriver(bot), driver)
    }
    async with open_shop(telling(driver.name), **channels) as shop, serving(shop) as http:

        async def write(*arguments, **options):
            return (await driver.write(http, *arguments, **options)).status_code

        async def gets(count, user=5):
            async def enough():
                return len(texts := await driver.received(http, user)) >= count and texts

            return await eventually(enough)

        async def messages(user=5):
            [found] = await shop.transcripts.latest(customer=driver.customer(user))
            route = f"/api/projects/shop/conversations/{found['id']}/messages"
            return (await http.get(route)).raise_for_status().json()["messages"]

        yield SimpleNamespace(shop=shop, http=http, write=write, gets=gets, messages=messages)


def test_each_listed_channel_has_a_driver():
    assert {channel.name for channel in CHANNELS} == set(DRIVERS)


async def test_a_message_is_stored_once_and_answered_once(desk, driver, model, database_url):
    assert await desk.write(1, "Forged", forged=True) == 401
    assert await desk.shop.transcripts.latest() == []
    model.will("It left on Monday.")
    for _ in range(3):
        assert await desk.write(1, "Где мой заказ?") in (200, 202)
    await desk.write(2, "Mine", user=6)
    assert await desk.gets(1, user=6) == ["Re: Mine"]
    assert await desk.gets(1) == ["It left on Monday."]
    assert len(model.requests) == 2

    async def delivered():
        return (found := await desk.messages())[-1].get("delivery") == "sent" and found

    asked, answered = await eventually(delivered)
    assert (asked["author"], asked["by"], asked["text"]) == (
        "customer",
        driver.customer(5),
        "Где мой заказ?",
    )
    assert (answered["author"], answered["by"]) == ("agent", "clerk")
    for text in (asked["text"], answered["text"]):
        assert cells_with(database_url, text) == [f"messages.text: {text}"]


@on_sqlite
async def test_messages_that_wait_together_get_one_turn(desk, model):
    go_on = threading.Event()
    model.will(lambda request: go_on.wait(60) and "First.")
    await desk.write(1, "one")
    await eventually(lambda: model.requests)
    await desk.write(2, "two")
    await desk.write(3, "three")
    go_on.set()
    assert await desk.gets(2) == ["First.", "Re: two\n\nthree"]
    assert model.texts("user") == ["one", "two\n\nthree"]


@on_sqlite
async def test_a_process_joins_the_conversation_and_the_model_sees_it(desk, driver, model):
    question = "Your refund is approved. To your card?"
    run = await desk.shop.run("tell", {"to": driver.customer(5), "text": question})
    assert run.output == 1 and await desk.gets(1) == [question]
    await desk.write(1, "Yes please")
    await desk.gets(2)
    assert model.texts("assistant") == [question]
    roles = [message["role"] for message in model.requests[0]["messages"]]
    assert [role for role in roles if role != "system"] == ["user", "assistant", "user"]
    authors = [(message["author"], message["by"]) for message in await desk.messages()]
    assert authors == [("process", "tell"), ("customer", driver.customer(5)), ("agent", "clerk")]


@on_sqlite
async def test_a_long_reply_arrives_whole(desk, model):
    model.will(long := "A sentence about tea. " * 400)
    await desk.write(1, "Tell me all")

    async def whole():
        return "".join(await desk.gets(1)) == long

    await eventually(whole)


@pushing
@on_sqlite
async def test_a_reply_waits_out_a_limit_and_an_outage_in_order(desk, driver):
    driver.refuse("outage", "busy")
    await desk.write(1, "one")

    async def waits():
        return (await desk.messages())[-1].get("delivery") == "pending"

    await eventually(waits)
    run = await desk.shop.run("tell", {"to": driver.customer(5), "text": "News."})
    assert run.status == "succeeded"
    assert await desk.gets(2) == ["Re: one", "News."]


@pushing
@on_sqlite
async def test_a_refused_delivery_shows_and_holds_up_nothing(desk, driver):
    driver.refuse("blocked")
    await desk.write(1, "one")
    await eventually(lambda: desk.shop.transcripts.latest(failed=True))
    await desk.write(2, "two")
    assert await desk.gets(1) == ["Re: two"]
    lost = (await desk.messages())[1]
    assert lost["delivery"] == "failed" and "blocked" in lost["delivery_error"]


@on_sqlite
async def test_its_customers_cannot_be_claimed_elsewhere_and_can_be_erased(desk, driver, bot):
    await desk.write(1, "Private")
    await desk.gets(1)
    [channel] = [each for each in CHANNELS if each.name == driver.name]
    headers = WidgetDriver(bot).headers(f"{channel.customer_prefix}5")
    assert (await desk.http.get("/widget/messages", headers=headers)).status_code == 401
    token, _ = await desk.shop.tokens.create("chat", customer="eve")
    taken = await desk.http.post(
        "/api/projects/shop/agents/clerk/messages",
        json={"text": "Mine now", "conversation": f"{driver.name}:7"},
        headers={"Authorization": f"Bearer {token}"},
    )
    assert taken.status_code == 403
    [conversation] = await desk.shop.transcripts.latest()
    assert len(await said(desk.shop, conversation["id"])) == 2
    assert (await desk.shop.erase_customer(driver.customer(5)))["conversations"] == 1
    assert await desk.shop.transcripts.latest() == []

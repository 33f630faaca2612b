"""The files of docs/recipes.md, as they stand on the page."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from deskhand import Project
from deskhand.background import stop
from tests.support.manual import PAGES
from tests.support.model_server import Call
from tests.support.projects import write_project
from tests.support.telegram import TOKEN, BotApi
from tests.support.waiting import eventually


@pytest.fixture
def bot():
    with BotApi() as bot:
        yield bot


@pytest.fixture
async def shop(migrated_folder, model, bot):
    blocks = PAGES["recipes.md"].blocks("yaml")
    files = {block.splitlines()[0].removeprefix("# "): block for block in blocks}
    files["agents/desk.yaml"] = {
        "instructions": "Help.",
        "model": model.setting,
        "data": {"read": ["orders"], "own_only": ["orders"]},
        "processes": ["book", "give-code", "prove", "find-products"],
    }
    channels = {"telegram": {"agent": "desk", "token": "${BOT}", "api_url": bot.url}}
    files["deskhand.yaml"] += f"\nchannels: {json.dumps(channels)}"
    async with Project.open(write_project(migrated_folder, files), env={"BOT": TOKEN}) as shop:
        yield shop


async def use(shop, model, tool, conversation=None, customer=None, **arguments):
    model.will(Call(tool, arguments))
    reply = await shop.chat("desk", "Please.", conversation=conversation, customer=customer)
    return json.loads(reply.tool_calls[0].result)


async def test_a_slot_has_one_booking_and_its_customer_is_reminded(shop, model, bot):
    soon, later, past = (
        (datetime.now(UTC) + timedelta(hours=hours)).strftime("%Y-%m-%d %H:%M")
        for hours in (23, 26, -1)
    )
    for slot in (soon, later, past):
        await shop.records.set("slots", slot, {})
    links = shop.messaging.channels["telegram"].links
    await links.redeem((await links.new_code("anna"))[0], "7")
    await shop.publish()
    for slot in (past, "soon"):
        assert not (await use(shop, model, "book", customer="anna", slot=slot))["booked"]
    wishes = {"first": ("anna", soon), "second": ("boris", soon), "third": ("anna", later)}
    for chat, (customer, slot) in wishes.items():
        await use(shop, model, "book", chat, customer, slot=slot)
    assert await shop.records.count("bookings") == 0
    for chat, (customer, _) in wishes.items():
        await shop.chat("desk", "yes", conversation=chat, customer=customer)
    assert (await shop.records.get("bookings", soon)).customer == "anna"
    worker = asyncio.create_task(shop.work())
    try:
        await eventually(lambda: bot.sent)
        await eventually(lambda: shop.runs.latest(process="remind", status="waiting"))
    finally:
        await stop(worker)
    assert bot.sent == [(7, f"We expect you at {soon}.")]


async def test_each_customer_gets_one_code_until_none_is_left(shop):
    for code in "AB":
        await shop.records.set("codes", code, {})
    asked = (shop.run("give-code", customer=name) for name in ("anna", "anna", "boris", "anna"))
    hers, again, his, once_more = [run.output["code"] for run in await asyncio.gather(*asked)]
    assert hers == again == once_more and {hers, his} == {"A", "B"}
    await shop.erase_customer("anna")
    assert "run out" in (await shop.run("give-code", customer="mali")).output["message"]


async def test_an_order_is_proved_by_its_phone_within_five_guesses(shop, model):
    for key, phone in {"1": "+7 900 555-01-23", "2": "555 0177 00"}.items():
        await shop.records.set("orders", key, {"phone": phone}, customer=f"buyer {key}")
    order = {"collection": "orders", "key": "1"}
    for number, digits in (("1", "000000"), ("9", "550123")):
        assert not (await use(shop, model, "prove", "chat", order=number, digits=digits))["proved"]
    assert not (await use(shop, model, "datastore_get", "chat", **order))["found"]
    assert (await use(shop, model, "prove", "chat", order="1", digits="550123"))["proved"]
    assert (await use(shop, model, "datastore_get", "chat", **order))["found"]

    for guess in range(5):
        await use(shop, model, "prove", order=" " * guess + "2", digits=f"00000{guess}")
    assert "Too many" in (await use(shop, model, "prove", order="2", digits="017700"))["message"]


async def test_a_catalogue_is_searched_by_words_and_price(shop, model):
    prices = {"Tea, GREEN": "$250.00", "Green tea bags": 90, "Green tea, aged": "1,200"}
    prices |= {"Green teapot": 100, "Black tea": 80, "Green tea of the day": "ask"}
    for name, price in prices.items():
        await shop.records.set("products", name, {"name": name, "price": price})
    found = await use(shop, model, "find-products", words="green tea", max_price=300)
    assert [product["price"] for product in found["products"]] == [90, "$250.00"]
    assert found["left_out_for_an_unreadable_price"] == 1
    await shop.records.delete("products", "Green tea of the day")
    found = await use(shop, model, "find-products", words="tea")
    assert (len(found["products"]), found["left_out_for_an_unreadable_price"]) == (4, 0)

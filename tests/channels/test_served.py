"""Telegram through the real server."""

import json
import threading

import pytest

from tests.support.model_server import Call
from tests.support.server import Server
from tests.support.telegram import TOKEN, update
from tests.support.waiting import eventually

WEBHOOK = {"url": "https://shop.example", "secret": "s3cret"}
ROUTE = "/channels/shop/telegram"
SIGNED = {"X-Telegram-Bot-Api-Secret-Token": "s3cret"}


async def test_a_webhook_from_delivery_to_reply(lay_out, database_url, bot, model):
    go_on, long = threading.Event(), ("If a < b, use snake_case 😀. " * 200)[:5000]
    model.will(lambda request: go_on.wait(60) and long, "Next.")
    with Server(lay_out(webhook=WEBHOOK), DESKHAND_DATABASE_URL=database_url) as server:
        post = server.client().post
        for headers in ({}, dict.fromkeys(SIGNED, "wrong"), dict.fromkeys(SIGNED, "é".encode())):
            assert post(ROUTE, json=update(500), headers=headers).status_code == 401
        assert post(ROUTE, content=b"{", headers=SIGNED).status_code == 400
        assert post(ROUTE, json=[], headers=SIGNED).status_code == 200

        # The model is held back, so these answers cannot have waited for it.
        for _ in range(3):
            assert post(ROUTE, json=update(501), headers=SIGNED).status_code == 200
            await eventually(lambda: model.requests)
        go_on.set()
        await eventually(bot.texts)
        for id in (501, 502):
            post(ROUTE, json=update(id), headers=SIGNED)
        await eventually(lambda: "Next." in bot.texts())
        *parts, _ = bot.texts()
        assert (len(model.requests), len(parts), "".join(parts)) == (2, 2, long)

        links, anna = "/api/projects/shop/telegram/links", {"customer": "anna"}
        assert post(links, json=anna).status_code == 401
        link = server.client("manager").post(links, json=anna).json()
        assert link["url"] == f"https://t.me/tea_bot?start={link['code']}"
        post(ROUTE, json=update(503, f"/start {link['code']}"), headers=SIGNED)
        assert server.client("manager").delete(links, params=anna).json() == {"removed": 1}
        assert server.stop() == 0
        assert TOKEN not in server.log and "s3cret" not in server.log


@pytest.mark.slow
async def test_a_turn_outlives_its_server(lay_out, database_url, bot, model):
    dead = threading.Event()
    claim = Call("datastore_claim", {"collection": "notes", "key": "TEA10", "value_json": "{}"})

    def answer(request):
        last = request["messages"][-1]
        return claim if last["role"] == "user" else dead.wait(60) and last["content"]

    model.otherwise = answer
    folder = lay_out()
    with Server(folder, DESKHAND_DATABASE_URL=database_url) as first:
        bot.write()
        await eventually(lambda: len(model.requests) == 2 and not bot.unconfirmed)
        with Server(folder, DESKHAND_DATABASE_URL=database_url):
            assert (len(model.requests), bot.displaced) == (2, 0)
            first.kill()
            dead.set()
            bot.write()
            await eventually(lambda: len(bot.sent) >= 2)
    assert [json.loads(text)["claimed"] for text in bot.texts()] == [True, False]

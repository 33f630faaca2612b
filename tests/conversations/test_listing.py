from tests.support.channels import accept, working
from tests.support.projects import refused
from tests.support.serving import serving
from tests.support.waiting import eventually

ROUTE = "/api/projects/shop/conversations"


async def test_words_are_found_in_any_case_script_and_message(open_shop, bot, model):
    async with open_shop(messages_per_minute=99) as shop, working(shop):
        model.will("Ваш ЗАКАЗ едет.")
        await shop.chat("clerk", "Где моё печенье? 100%_sure", conversation="ru")
        await shop.chat("clerk", "ค่าจัดส่งสินค้าเท่าไร ออเดอร์1001", conversation="th")
        await shop.chat("clerk", "Tea instead, see https://shop.example/sencha", conversation="en")
        for n in range(25):
            await shop.chat("clerk", f"Filler {n}", conversation="en")
        bot.write("Hi", **{"from": {"id": 5, "first_name": "Мария", "last_name": "Ёлкина"}})
        await eventually(bot.texts)
        for query, expected in {
            "заказ МОЕ": ["ru"],
            "печен": ["ru"],
            "จัดส่ง 1001": ["th"],
            "TEA 24 sencha": ["en"],
            "елкина": ["telegram:5"],
            "stead": [],
            "tea заказ": [],
            "%": [],
            "_\0": [],
        }.items():
            assert [each["id"] for each in await shop.transcripts.latest(q=query)] == expected, (
                query
            )
        with refused("invalid_arguments", "12 words"):
            await shop.transcripts.latest(q=" ".join("abcdefghijklm"))


async def test_the_newest_activity_is_first_and_a_cursor_outlives_its_row(open_shop, clock, model):
    async with open_shop() as shop, serving(shop) as http:

        async def listed(**query):
            page = (await http.get(ROUTE, params=query)).raise_for_status().json()
            return [each["id"] for each in page["conversations"]], page["cursor"]

        model.will("OK.", 401)
        for name in ("a", "b", "c/messages", "a"):
            clock.advance(seconds=1.5)
            await shop.chat("clerk", "Hello", customer=name, conversation=name)
        assert await listed() == (["c/messages", "b", "a"], None)
        assert (await listed(failed="true"))[0] == ["b"]
        assert (await listed(state="agent", failed="false"))[0] == ["c/messages", "a"]
        assert (await listed(state="waiting"))[0] == []
        assert (await listed(cursor="c/messages"))[0] == ["b", "a"]
        assert (await http.get(f"{ROUTE}/c/messages")).json()["turn_count"] == 1
        assert len((await http.get(f"{ROUTE}/c/messages/messages")).json()["messages"]) == 2
        assert (await http.get(f"{ROUTE}/nothing/messages")).status_code == 404
        first, cursor = await listed(order="activity", limit=2)
        await shop.erase_customer("c/messages")
        assert first == ["a", "c/messages"]
        assert await listed(order="activity", cursor=cursor) == (["b"], None)


async def test_a_message_has_the_fields_of_the_api(open_shop):
    async with open_shop() as shop:
        await accept(shop, "a")
        [message] = (await shop.transcripts.messages("widget:anna"))["messages"]
    assert {"id", "author", "by", "text", "attachments", "buttons", "at"} <= message.keys()
    assert "delivery" not in message


async def test_a_turn_that_ends_during_a_read_is_left_for_the_next_one(open_shop, monkeypatch):
    async with open_shop() as shop:
        await shop.chat("clerk", "First", conversation="a")
        read_turns = shop.transcripts.turns

        async def after_another_turn(*arguments):
            await shop.chat("clerk", "Second", conversation="a")
            return await read_turns(*arguments)

        with monkeypatch.context() as patched:
            patched.setattr(shop.transcripts, "turns", after_another_turn)
            during = await shop.transcripts.get("a")
        later = await shop.transcripts.get("a", after=during["turn_count"])
    assert (during["turn_count"], [turn["text"] for turn in during["turns"]]) == (1, ["First"])
    assert (later["turn_count"], [turn["text"] for turn in later["turns"]]) == (2, ["Second"])

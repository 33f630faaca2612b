import logging

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand import Project, limits
from deskhand.channels.parts import split
from deskhand.conversations import leases
from tests.support.channels import on_sqlite, said, working
from tests.support.model_server import Call
from tests.support.projects import write_file
from tests.support.telegram import TOKEN, refusal, too_many
from tests.support.waiting import eventually

SAVE = Call("datastore_set", {"collection": "notes", "key": "k", "value_json": "1"})


@given(st.text("a \n.😀\u200d\u0301ก<_"), st.integers(2, 12))
def test_parts_fit_and_lose_no_text(text, units):
    parts = split(text, units)
    assert all(part.strip() and len(part.encode("utf-16-le")) <= 2 * units for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())


def test_parts_end_between_paragraphs_words_or_signs():
    assert split("one two\n\nab cd ef", 14) == ["one two\n\n", "ab cd ef"]
    assert split("abce\u0301f", 4) == ["abc", "e\u0301f"]
    assert [len(part) for part in split("😀" * 3000, 4096)] == [2048, 952]


@pytest.mark.slow
async def test_one_replica_polls_and_another_follows_it(open_shop, bot, model):
    bot.webhook = {"url": "left by an earlier publication"}
    async with open_shop() as one, open_shop() as two:
        async with working(one):
            await eventually(lambda: "getUpdates" in bot.methods)
            async with working(two):
                for user in range(1, 21):
                    bot.write(user=user)
                await eventually(lambda: len(bot.sent) == 20 and not bot.unconfirmed)
                assert bot.displaced == 0
        async with working(two):
            bot.write(user=21)
            await eventually(lambda: bot.texts(21))
    assert sorted(bot.sent) == [(user, "OK.") for user in range(1, 22)]
    assert len(model.requests) == 21


@on_sqlite
async def test_what_is_not_a_private_text(open_shop, bot, model):
    async with open_shop() as shop, working(shop):
        bot.write("Where is my order?", chat=-100)
        bot.write("/id@tea_bot", chat=-100)
        bot.unconfirmed += [{"update_id": 2, "edited_message": {}}, {"update_id": 2, "message": 1}]
        for service in ("pinned_message", "forum_topic_created", "a_kind_not_yet_invented"):
            bot.write(None, **{service: {}})
        bot.write("half a pair: \ud83d")
        await eventually(lambda: "OK." in bot.texts() and bot.texts(-100))
        assert await said(shop, "telegram:5") == [
            ("customer", "half a pair: \ufffd"),
            ("agent", "OK."),
        ]
    assert bot.texts(-100) == ["This chat's id is -100."]
    assert bot.texts() == ["OK."] and len(model.requests) == 1


@on_sqlite
async def test_a_flood_is_told_to_wait_and_not_answered(open_shop, bot, model):
    for _ in range(30):
        bot.write()
    async with open_shop(messages_per_minute=2) as shop, working(shop):

        async def answered():
            return (
                sum(
                    turn["text"].count("Hello")
                    for turn in (await shop.transcripts.get("telegram:5"))["turns"]
                )
                == 2
            )

        await eventually(lambda: bot.sent and not bot.unconfirmed)
        await eventually(answered)
        await eventually(lambda: len(bot.sent) == len(model.requests) + 1)
        assert (await said(shop, "telegram:5")).count(("customer", "Hello")) == 30
    assert sum("wait a minute" in text for text in bot.texts()) == 1
    assert len(model.requests) <= 2


async def test_a_link_works_once_and_only_in_private(open_shop, bot, model, clock):
    async def customer_of_a_write(user):
        model.will(SAVE, "Saved.")
        before = len(bot.texts(user))
        bot.write(user=user)
        await eventually(lambda: "Saved." in bot.texts(user)[before:])
        customer = (await shop.records.get("notes", "k")).customer
        await shop.records.delete("notes", "k")
        return customer

    async with open_shop() as shop, working(shop):
        expired, _ = await shop.messaging.channels["telegram"].links.new_code("boris")
        clock.advance(seconds=limits.LINK_CODE_SECONDS - 1)
        code, _ = await shop.messaging.channels["telegram"].links.new_code("anna")
        clock.advance(seconds=2)
        assert await customer_of_a_write(5) == "telegram:5"
        bot.write(f"/start {code}", user=6, chat=-100)
        bot.write(f"/start {code}")
        # Different chats are read side by side, so the second user waits for the first.
        await eventually(lambda: len(bot.texts()) == 2)
        bot.write(f"/start {code}", user=6)
        bot.write(f"/start {expired}", user=6)
        assert await customer_of_a_write(5) == "anna"
        assert await customer_of_a_write(6) == "telegram:6"
        assert "now linked" in bot.texts()[1]
        assert all("expired" in text for text in bot.texts(6)[:2])
        assert code not in repr((model.requests, await said(shop, "telegram:5")))
        await shop.erase_customer("anna")
        assert await customer_of_a_write(5) == "telegram:5"


@on_sqlite
async def test_a_reply_waits_for_telegram_but_not_for_a_user_who_left(
    open_shop, bot, model, caplog
):
    caplog.set_level(logging.DEBUG)
    model.will("Lost.", "a" * 4096 + "b", "Next.")
    blocked = refusal(403, "Forbidden: bot was blocked by the user")
    bot.refusals = [blocked, refusal(502, f"Bad Gateway for /bot{TOKEN}"), None, too_many(1)]
    async with open_shop() as shop, working(shop):
        for turns in range(1, 4):
            bot.write()
            await eventually(lambda turns=turns: len(model.requests) == turns)
        await eventually(lambda: "Next." in bot.texts())
    assert bot.texts() == ["a" * 4096, "b", "Next."]
    assert bot.tried_at[4] - bot.tried_at[3] >= 1
    assert "blocked" in caplog.text and "sendMessage" in caplog.text and TOKEN not in caplog.text


async def test_a_delivery_goes_on_from_its_next_part(open_shop, bot, model, monkeypatch):
    monkeypatch.setattr(leases, "GRACE_SECONDS", 0.05)
    model.will("a" * 4096 + "b")
    bot.refusals = [None, too_many(600)]
    async with open_shop() as shop, working(shop):
        bot.write()
        await eventually(lambda: len(bot.tried_at) == 2)
    async with open_shop() as shop, working(shop):
        await eventually(lambda: len(bot.sent) >= 2)
    assert bot.texts() == ["a" * 4096, "b"] and len(model.requests) == 1


async def test_telegram_is_told_of_a_secret_that_changes(lay_out, bot):
    folder = lay_out(webhook={"url": "https://shop.example/", "secret": "${HOOK}"})
    async with Project.open(folder) as shop, working(shop):
        for secret in ("first", "second"):
            write_file(folder / ".env", f"BOT={TOKEN}\nHOOK={secret}")
            await eventually(lambda told=secret: (bot.webhook or {}).get("secret_token") == told)


async def test_the_webhook_follows_the_live_publication(lay_out, bot):
    folder = lay_out(webhook={"url": "https://shop.example/", "secret": "s3cret"})
    async with Project.open(folder, published=True) as shop:
        hooked = await shop.publish()
        async with working(shop):
            await eventually(lambda: bot.webhook)
            assert bot.webhook["url"] == "https://shop.example/channels/shop/telegram"
            assert bot.webhook["secret_token"] == "s3cret"
            lay_out()
            await shop.publish()
            bot.write()
            await eventually(bot.texts)
            await shop.rollback(hooked.number)
            await eventually(lambda: bot.webhook)
            write_file(folder / "deskhand.yaml", {"name": "shop"})
            await shop.publish()
            await eventually(lambda: not bot.webhook)


@pytest.mark.parametrize(
    ("token", "advice"), [("1:wrong", "Check channels.telegram.token"), ("1: cut", "BotFather")]
)
async def test_a_bad_token_is_explained_and_not_shown(lay_out, caplog, token, advice):
    async with Project.open(lay_out(), env={"BOT": token}) as shop, working(shop):
        await eventually(lambda: advice in caplog.text)
    assert token not in caplog.text

"""What the widget's routes give around a handoff. The page itself is in tests/server/widget."""

from contextlib import aclosing

from deskhand.agents.replies import TextDelta
from deskhand.channels.widget import streams
from deskhand.channels.widget.entries import entries
from deskhand.channels.widget.visitors import Visitor
from tests.channels.widget_driver import WidgetDriver
from tests.support.channels import accept, on_sqlite, reply_to, working
from tests.support.serving import serving


async def test_a_reply_after_nobody_came_has_an_entry_of_its_own(open_shop, model, clock):
    model.will("Hello.", "I am back.")
    async with open_shop(clerk={"handoff": {"return_after": "30m"}}) as shop, working(shop):
        log, anna = shop.messaging.log, Visitor("anna")
        await accept(shop, "a")
        await reply_to(shop, "a")
        await shop.handoffs.take("widget:anna", "olga")
        await accept(shop, "b", "Anyone?")
        held = (await entries(log, anna, 0))[-1]
        clock.advance(seconds=1801)
        await shop.handoffs.return_overdue()
        await reply_to(shop, "b")
        [late] = await entries(log, anna, held["number"])
        assert (late["text"], late["reply"]) == (None, "I am back.")
        whole = await entries(log, anna, 0)
        assert [each["reply"] for each in whole] == ["Hello.", "", "I am back."]


@on_sqlite
async def test_a_takeover_on_another_replica_empties_the_preview(open_shop, monkeypatch):
    monkeypatch.setattr(streams, "_CHECK_SECONDS", -1)
    async with open_shop() as one, open_shop() as two:
        await accept(one, "a")
        context = one.messaging.channels["widget"].context
        preview, conversation = context.previews.of("a"), await context.log.get("widget:anna")
        async with aclosing(streams.reply_events(context, conversation, "a")) as events:
            preview.write(TextDelta("Your order"))
            assert b"Your order" in await anext(events)
            await two.handoffs.take("widget:anna", "olga")
            preview.write(TextDelta(" is lost."))
            assert await anext(events) == b'data: {"text":"","kept":""}\n\n'


@on_sqlite
async def test_a_notice_follows_the_language_of_the_page(open_shop, model):
    driver, model.otherwise = WidgetDriver(), 401
    widget = {"agent": "clerk", **driver.settings}
    async with open_shop(settings={"locale": "ru"}, widget=widget) as shop, serving(shop) as http:
        for user, locale in ((5, "th-TH"), (6, "de")):
            await driver.write(http, 1, "Hi", user, locale=locale)
            await http.get("/widget/messages/1/reply", headers=driver.headers(f"user-{user}"))
            assert await driver.received(http, user) == [
                (await shop.definition()).settings.notices.get("fallback_reply", locale)
            ]
        assert await driver.received(http, 5) != await driver.received(http, 6)
        answer = await http.get("/widget/settings", headers=driver.headers("anna"))
        assert (answer.json()["title"], answer.json()["language"]) == ("Чат", "ru")

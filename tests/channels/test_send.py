from threading import get_ident

import pytest

from deskhand import Project, example, limits
from deskhand.channels import spans
from deskhand.errors import InvalidProject
from tests.support.channels import said, telling, working
from tests.support.projects import deskhand, write_project
from tests.support.telegram import TOKEN, refusal, too_many
from tests.support.waiting import eventually


async def test_who_is_reached(open_shop, bot):
    async with open_shop(telling()) as shop:
        code, _ = await shop.messaging.channels["telegram"].links.new_code("1001")
        await shop.messaging.channels["telegram"].links.redeem(code, "7")
        for to in ("telegram:5", 1001, -1002003004005, "@news"):
            assert (await shop.run("tell", {"to": to, "text": "<b>${BOT}_"})).output == 1
        assert bot.sent == [(to, "<b>${BOT}_") for to in (5, 7, -1002003004005, "@news")]
        for to, customer in (("anna", None), (1002, "1002")):
            run = await shop.run("tell", {"to": to, "text": "Hi"}, customer=customer)
            assert run.error["code"] == "send_failed" and "not linked" in run.error["message"]
        for given in ({"to": None, "text": "Hi"}, {"to": 5, "text": None}, {"to": 5, "text": " "}):
            assert (await shop.run("tell", given)).error["code"] == "invalid_arguments"
        assert len(bot.sent) == 4


async def test_refusals_are_the_nodes_and_hold_no_token(lay_out, bot, tmp_path):
    async with Project.open(lay_out(telling(to=-100))) as shop:
        bot.refusals = [None, too_many(1), refusal(400, "upgraded", migrate_to_chat_id=-200)]
        assert (await shop.run("tell", {"text": "a" * 4096 + "b"})).output == 2
        assert bot.sent == [(-100, "a" * 4096), (-200, "b")]
        assert bot.tried_at[2] - bot.tried_at[1] >= 1
        for refused in (too_many(3600), refusal(400, f"chat not found by {TOKEN}")):
            bot.refusals = [refused]
            run = await shop.run("tell", {"text": "Hi"})
            assert (run.status, run.error["code"]) == ("failed", "send_failed")
    assert not any(TOKEN.encode() in file.read_bytes() for file in tmp_path.glob(".deskhand/*"))


def test_the_command_sends_with_no_server(lay_out, bot):
    folder = lay_out(telling(to="${MANAGER}"))
    result = deskhand(folder, "run", "tell", '{"text": "Hi"}', MANAGER="-100")
    assert result.returncode == 0, result.stderr
    assert bot.sent == [(-100, "Hi")]


async def test_the_widget_gets_it_in_its_thread(lay_out):
    async with Project.open(lay_out(telling("widget"))) as shop:
        await shop.run("tell", {"to": "anna", "text": "Shipped."})
        assert await said(shop, "widget:anna") == [("process", "Shipped.")]
        assert (await shop.erase_customer("anna"))["runs"] == 1


async def test_a_new_lead_of_the_example_reaches_its_manager(tmp_path, bot):
    example.lay_out(tmp_path)
    settings, token = tmp_path / "deskhand.yaml", "token: ${SHOP_BOT_TOKEN}"
    settings.write_text(settings.read_text().replace(token, f"{token}\n    api_url: {bot.url}"))
    lead = {"key": "5550100", "customer": "anna", "value": {"name": "Anna", "phone": "5550100"}}
    async with Project.open(tmp_path, env={"SHOP_BOT_TOKEN": TOKEN}) as shop:
        assert (await shop.run("new-lead", lead)).status == "succeeded"
        assert bot.methods == []
        await shop.records.set("staff", "manager", {"chat": -100})
        await shop.run("new-lead", lead)
        await shop.run("someone-waits", {"reason": "a torn bag"})
    waits = "A customer is waiting in the inbox: a torn bag"
    assert bot.sent == [(-100, "New lead: Anna, 5550100"), (-100, waits)]


async def test_mistakes_are_found_at_their_lines(tmp_path):
    settings = """\
        name: shop
        channels:
          widget:
            agent: clerc
            origins: [shop.example, "https://shop.example/chat"]
        """
    files = {"deskhand.yaml": settings, "agents/clerk.yaml": {"instructions": "Help."}}
    with pytest.raises(InvalidProject) as caught:
        async with Project.open(write_project(tmp_path, files | telling())):
            pass
    for mistake in (
        "deskhand.yaml:4: There is no agent 'clerc'. Did you mean 'clerk'?",
        "'shop.example' is not an origin",
        "Write https://shop.example.",
        "tell.yaml:6: The channel 'telegram' is not set up",
    ):
        assert mistake in caught.value.message


@pytest.mark.slow
async def test_a_retry_sends_once_and_a_stuck_chat_fails_the_node(open_shop, bot, monkeypatch):
    monkeypatch.setattr(limits, "SEND_WAIT_SECONDS", 0.3)
    async with open_shop(telling(to=5)) as shop:
        bot.refusals = [refusal(502, "Bad Gateway")]
        run = await shop.run("tell", {"text": "Hi"})
        assert run.error["code"] == "send_failed" and "Bad Gateway" in run.error["message"]
        await shop.runs.retry(run.id)
        assert (await shop.runs.settle(run.id)).status == "succeeded"
        assert (bot.texts(), await said(shop, "telegram:5")) == (["Hi"], [("process", "Hi")])
        async with working(shop):
            bot.refusals = [too_many(2)]
            bot.write()
            await eventually(lambda: not bot.refusals)
            run = await shop.run("tell", {"text": "Behind"})
            assert "earlier message" in run.error["message"]
            await eventually(lambda: "OK." in bot.texts())
    assert bot.texts() == ["Hi", "OK."]


async def test_a_long_text_is_cut_once_and_off_the_event_loop(open_shop, bot, monkeypatch):
    threads, read = [], spans.read
    monkeypatch.setattr(spans, "read", lambda text: threads.append(get_ident()) or read(text))
    async with open_shop(telling(to=5)) as shop:
        assert (await shop.run("tell", {"text": "**Tea** " * 4000})).output == 4
    # The node cuts it once more, to count its parts.
    assert len(bot.sent) == 4 and len(threads) == 2 and get_ident() not in threads

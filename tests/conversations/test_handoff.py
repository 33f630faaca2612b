import asyncio
import json
import threading
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from pydantic import ValidationError

from deskhand.config.handoff import HandoffSettings
from deskhand.errors import NotFound
from tests.support.channels import accept, on_sqlite, reply_to, said, working
from tests.support.model_server import Busy, Call, Saying, Slow
from tests.support.serving import serving
from tests.support.waiting import eventually

API = "/api/projects/shop"
HAND_OFF = Call("hand_off", {"reason": "A torn\nbag"})
SAVE = Call("datastore_set", {"collection": "notes", "key": "k", "value_json": "1"})
TELL = {
    "processes/waits.yaml": {
        "trigger": {"conversation": {"on": ["waiting"]}},
        "nodes": [{"send": {"channel": "telegram", "to": -100, "text": "{{ input }}"}}],
    }
}


async def state_of(shop, id="widget:anna"):
    return (await shop.transcripts.summary(id))["state"]


async def test_from_the_tool_to_a_person_and_back(open_shop, model, bot):
    model.will(HAND_OFF, "A person will be with you.")
    async with open_shop(TELL, clerk={"handoff": True}) as shop, serving(shop) as http:
        route = f"{API}/conversations/telegram:5"
        bot.write("A person, please")
        [told] = await eventually(lambda: bot.texts(-100))
        given = {"conversation": "telegram:5", "customer": "telegram:5", "reason": "A torn bag"}
        assert json.loads(told) == given
        await eventually(bot.texts)
        bot.write("Hello?")

        async def unread():
            [found] = (await http.get(f"{API}/conversations?state=waiting")).json()["conversations"]
            return found["unread"] == 2 and found

        assert (await eventually(unread))["handoff_reason"] == "A torn bag"
        await http.post(f"{route}/notes", json={"text": "A regular, be kind"})
        for _ in range(2):
            headers, body = {"Idempotency-Key": "k"}, {"text": "We will send a new bag."}
            sent = (await http.post(f"{route}/messages", json=body, headers=headers)).json()
        assert (sent["author"], sent["state"]) == ("person", "person")
        assert (await http.post(f"{route}/release")).json() == {"state": "agent"}
        assert len(model.requests) == 2
        bot.write("Thank you")
        await eventually(lambda: len(bot.texts()) == 3)
        public = (await http.get(f"{route}/messages")).json()["messages"]
        whole = (await http.get(f"{route}/messages?internal=true")).json()["messages"]
    assert bot.texts() == ["A person will be with you.", "We will send a new bag.", "OK."]
    history = json.dumps(model.requests[-1])
    assert "Hello?" in history and "a new bag" in history and "regular" not in history
    authors = ["customer", "agent", "customer", "person", "customer", "agent"]
    assert [each["author"] for each in public] == authors
    events = [each["event"] for each in whole if each.get("internal")]
    assert events == ["handed_off", None, "taken", "released"]


async def test_of_two_people_one_wins_and_the_api_is_told_the_state(open_shop, model):
    async with open_shop() as one, open_shop() as two, serving(one) as http:
        await one.chat("clerk", "Hello", conversation="c")
        people = {"olga": one, "mali": two, "ivan": two}
        tries = (shop.handoffs.take("c", person) for person, shop in people.items())
        results = await asyncio.gather(*tries, return_exceptions=True)
        assert sorted(getattr(each, "code", each) for each in results) == [
            *["already_taken"] * 2,
            "person",
        ]
        assert (await http.post(f"{API}/conversations/c/take")).status_code == 409
        forced = await http.post(f"{API}/conversations/c/take", json={"force": True})
        assert forced.json() == {"state": "person"}
        assert (await http.post(f"{API}/conversations/none/take")).status_code == 404
        for _ in range(2):
            body, key = {"text": "Anyone?", "conversation": "c"}, {"Idempotency-Key": "k"}
            answer = await http.post(f"{API}/agents/clerk/messages", json=body, headers=key)
            assert (answer.status_code, answer.json()["text"], answer.json()["state"]) == (
                200,
                "",
                "person",
            )
        assert len(await said(one, "c")) == 3
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    "late",
    ["Too late.", Saying("Too late.", [Call("datastore_set", {**SAVE.arguments, "key": "late"})])],
    ids=["text", "call"],
)
@pytest.mark.parametrize("through", ["api", "channel"])
async def test_a_reply_under_way_is_not_sent(open_shop, model, through, late):
    taken = threading.Event()
    model.will(SAVE, lambda request: taken.wait(60) and late)
    async with open_shop() as one, open_shop() as two, working(one, listening=False):
        if through == "api":
            asking = one.chat("clerk", "Hello", customer="anna", conversation="widget:anna")
        else:
            await accept(one, "a")
            asking = reply_to(one, "a")
        waiting = asyncio.create_task(asking)
        await eventually(lambda: len(model.requests) == 2)
        await two.handoffs.take("widget:anna", "olga")
        # Even handing it straight back does not bring the reply back.
        await two.handoffs.release("widget:anna", "olga")
        taken.set()
        result = await waiting
        assert through == "channel" or (result.text, result.error) == ("", None)
        assert await said(one, "widget:anna") == [("customer", "Hello")]
        assert await one.records.get("notes", "late") is None and len(model.requests) == 2
        [turn] = (await one.transcripts.get("widget:anna"))["turns"]
        assert (turn["reply"], turn["tool_calls"][0]["result"]) == ("", '{"saved": true}')
        await one.chat("clerk", "Well?", customer="anna", conversation="widget:anna")
    assert "Too late" not in json.dumps(model.requests[-1]) and len(model.texts("tool")) == 1


async def test_a_takeover_on_another_replica_lets_out_no_text_and_no_request(open_shop, model):
    async with open_shop() as one, open_shop() as two:
        loop, events = asyncio.get_running_loop(), []
        await one.chat("clerk", "Hello")
        for id, late in enumerate(["Too late.", Busy(0.01)]):

            def take_over(request, id=str(id), late=late):
                asyncio.run_coroutine_threadsafe(two.handoffs.take(id, "olga"), loop).result()
                return late

            model.will(take_over)
            reply = await one.chat("clerk", "Hi", conversation=str(id), on_event=events.append)
            assert (reply.text, reply.error, reply.state) == ("", None, "person")
    assert events == [] and len(model.requests) == 3


@on_sqlite
async def test_a_takeover_stops_a_silent_model_and_holds_what_waited(open_shop, model):
    model.will(Slow(60, "Late."))
    async with open_shop() as shop, working(shop, listening=False):
        await accept(shop, "a")
        await eventually(lambda: model.requests)
        await accept(shop, "b")
        await shop.handoffs.reply("widget:anna", "olga", "I am here.")
        await reply_to(shop, "b")
        assert [author for author, _ in await said(shop, "widget:anna")] == [
            "customer",
            "customer",
            "person",
        ]
    assert len(model.requests) == 1


async def test_the_agent_goes_on_when_nobody_comes(open_shop, model, clock):
    model.will(HAND_OFF, "One moment.", "I am back.")
    async with open_shop(clerk={"handoff": {"return_after": "30m"}}) as shop, working(shop):
        await accept(shop, "a")
        await reply_to(shop, "a")
        await accept(shop, "b", "Seen to")
        clock.advance(seconds=1700)
        await shop.handoffs.reply("widget:anna", "olga", "Let me look.")
        await accept(shop, "c", "Still there?")
        clock.advance(seconds=1700)
        assert not await shop.handoffs.return_overdue() and await state_of(shop) == "person"
        clock.advance(seconds=101)
        await eventually(lambda: len(model.requests) == 3)
        assert (await reply_to(shop, "c"))[0] == "I am back." and await state_of(shop) == "agent"
    assert model.texts("user")[-1] == "Still there?"


@on_sqlite
async def test_what_nobody_has_seen_stays_unread_after_a_release(open_shop):
    async with open_shop() as shop:
        await shop.chat("clerk", "Hello", conversation="c")
        await shop.handoffs.reply("c", "olga", "Is that all?")
        await shop.chat("clerk", "One more thing", conversation="c")
        await shop.handoffs.release("c", "olga")
        assert (await shop.transcripts.summary("c"))["unread"] == 1


@on_sqlite
async def test_the_returning_agent_is_not_given_more_than_may_wait(open_shop, model, clock):
    async with open_shop(clerk={"handoff": {"return_after": "1m"}}) as shop:
        await accept(shop, "first")
        await shop.handoffs.take("widget:anna", "olga")
        for letter in "abcd":
            await accept(shop, letter, letter * 30_000)
        clock.advance(seconds=61)
        await shop.handoffs.return_overdue()
        statuses = [(await shop.messaging.log.message(letter)).status for letter in "abcd"]
    assert statuses == ["held", "held", "waiting", "waiting"]


@on_sqlite
async def test_outside_the_hours_the_tool_says_when_people_are_back(open_shop, model, clock):
    clock.now = datetime(2027, 3, 5, 16, 0, tzinfo=UTC).timestamp()
    clerk = {"handoff": {"hours": "mon-fri 09:00-18:00", "return_after": "1h"}}
    async with open_shop(clerk=clerk, settings={"timezone": "Europe/Moscow"}) as shop:
        model.will(HAND_OFF, "On Monday.", HAND_OFF, "One moment.")
        reply = await shop.chat("clerk", "A person, please", conversation="c")
        assert "Monday, 8 March at 09:00" in reply.tool_calls[0].result and reply.state == "agent"
        clock.advance(days=2, seconds=14 * 3600)
        assert (await shop.chat("clerk", "Now?", conversation="c")).state == "waiting"
        clock.advance(seconds=3600)
        assert (await shop.chat("clerk", "Anyone?", conversation="c")).text == "OK."
        assert (await shop.call("clerk", "hand_off", {"reason": "x"})).value["error"][
            "code"
        ] == "not_found"


@on_sqlite
async def test_a_process_hands_off_only_its_own_customers_conversation(open_shop, model):
    node = {
        "id": "it",
        "hand_off": {"reason": "Large", "conversation": "{{ input.of | default(none) }}"},
    }
    files = {"processes/escalate.yaml": {"nodes": [node], "output": "{{ nodes.it.handed_off }}"}}
    async with open_shop(files, clerk={"processes": ["escalate"]}) as shop:
        for name in ("anna", "boris"):
            await shop.chat("clerk", "Hello", customer=name, conversation=name)
        for customer in ("anna", None):
            refused = await shop.call("clerk", "escalate", {"of": "boris"}, customer=customer)
            assert refused.value["error"]["code"] == "not_found"
        model.will(Call("escalate", {}))
        assert (
            await shop.chat("clerk", "Refund", customer="anna", conversation="anna")
        ).state == "waiting"
        assert await state_of(shop, "boris") == "agent"
        assert (await shop.run("escalate", customer="boris")).output is True
        assert await state_of(shop, "boris") == "waiting"


@pytest.mark.parametrize(
    ("hours", "now", "opening"),
    [
        ("09:00-18:00", "Fri 17:59", None),
        ("9-18", "Fri 18:00", "Sat 09:00"),
        ("Mon–Fri 09:00–13:00, 14:00–18:00; sat 10:00-14:00", "Fri 13:30", "Fri 14:00"),
        (["mon, wed 09:00-18:00"], "Mon 19:00", "Wed 09:00"),
        ({"sat-sun": ["22:00-06:00"]}, "Mon 05:00", None),
        ({"monday": "00:00-24:00"}, "Tue 00:00", "Mon 00:00"),
    ],
)
def test_hours_as_people_write_them(hours, now, opening):
    day, hour, minute = ["Mon", "Tue", "Wed", "Thu", "Fri"].index(now[:3]), now[4:6], now[7:]
    moment = datetime(2027, 3, 1 + day, int(hour), int(minute), tzinfo=ZoneInfo("Asia/Bangkok"))
    found = HandoffSettings(hours=hours).next_opening(moment)
    assert (found and f"{found:%a %H:%M}") == opening


@pytest.mark.parametrize("hours", ["always", "mun 9-18", "09:00-25:00", "9-9", [], 9])
def test_hours_that_cannot_be_read_are_refused(hours):
    with pytest.raises(ValidationError, match="Write"):
        HandoffSettings(hours=hours)


@on_sqlite
async def test_no_fallback_notice_follows_a_takeover(open_shop):
    async with open_shop() as shop:

        async def take_over_then_fail(name):
            await shop.handoffs.take("widget:anna", "olga")
            raise NotFound("The agent is gone.")

        shop.messaging.dispatcher._responder = take_over_then_fail
        async with working(shop, listening=False):
            await accept(shop, "a")
            await reply_to(shop, "a")
        assert await said(shop, "widget:anna") == [("customer", "Hello")]

"""Each number of the overview equals what it opens, and a naive recount of the log."""

import asyncio
import math
import re
import statistics
from datetime import date, datetime, timedelta
from html import unescape
from random import Random
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

import pytest

from deskhand.agents.exchanges import TurnResult
from deskhand.agents.replies import Reply
from deskhand.conversations import matching, removal, turns
from deskhand.conversations.conversation import Thread
from deskhand.conversations.periods import Period
from deskhand.db.migrations import engine_for
from deskhand.db.migrations.summaries import fill_figures
from deskhand.errors import TimedOut
from deskhand.processes.runtime import HandoffRequest
from deskhand.server.console import welcome_address
from deskhand.server.console.formats import took
from tests.support.channels import accept, bot, lay_out, open_shop, reply_to  # noqa: F401
from tests.support.console import PASSWORD, Person
from tests.support.model_server import Call
from tests.support.serving import serving

# Its offset is not a whole hour, and its clocks change on 7 April 2030.
ZONE = ZoneInfo("Pacific/Chatham")
REASONS = ["A refund!", "a  REFUND", "<b>Жалоба</b>", "สลิป", *(f"Order {n}" for n in range(9))]
OPTIONS = {"settings": {"timezone": ZONE.key}, "clerk": {"handoff": {"hours": "04:00-23:00"}}}


async def live(shop, clock):
    """Let a seeded week go by, in which a few customers come back again and again."""
    random, log, handoffs = Random(3), shop.messaging.log, shop.messaging.handoffs
    definition, clerk = await shop.definition(), SimpleNamespace(name="clerk", publication=None)
    clock.now = datetime(2030, 4, 3, tzinfo=ZONE).timestamp()
    for _ in range(130):
        clock.advance(seconds=random.choice((2, 60, 700, 15_000)))
        n = random.randrange(32)
        channel = (None, "widget", "telegram")[n % 3]
        id = f"{channel}:c{n}"
        async with (
            log.lock_thread(Thread(channel, f"c{n}"), "clerk", clock())
            if channel
            else log.lock_named(id, "clerk", f"c{n}", clock())
        ) as writer:
            asked = writer.receive("Hello", "asked")
        clock.advance(seconds=random.choice((1, 1, 900)))
        if writer.conversation.state == "agent":
            error = TimedOut("Late.") if random.random() < 0.1 else None
            cost = random.choice((None, 0.25, 0.5))
            reply = Reply("Hi", id, [], error, random.randrange(900), 7, cost=cost)
            async with log.lock(id) as writer:
                options = {"withheld": False, "deliver_within": None}
                await turns.save(writer, [asked], clerk, TurnResult(reply), clock(), **options)
        if n < 22 and random.random() < 0.5:
            given = {"reason": random.choice(REASONS), "by": "clerk", "began": clock()}
            request = HandoffRequest(
                conversation=id, customer=None, key=None, depth=0, from_model=True, **given
            )
            await handoffs.hand_off(definition, request)
        for step, chance in ((handoffs.note, 0.2), (handoffs.reply, 0.3), (handoffs.release, 0.7)):
            clock.advance(seconds=random.randrange(400))
            if n < 22 and random.random() < chance:
                await step(id, "mali", *["Yes"] * (step != handoffs.release))


class Recount:
    """This reads every message and turn, and none of the overview's own tables."""

    @classmethod
    async def of(cls, shop):
        self, log = cls(), shop.messaging.log
        self.channels = {each.id: each.channel or "api" for each in await log.conversations("true")}
        self.messages = await log.messages("true ORDER BY number")
        self.turns = [(id, t) for id in self.channels for t in await turns.read(log, id, 0, 999)]
        return self

    def wait_after(self, handoff):
        for each in self.messages:
            if each.conversation == handoff.conversation and each.number > handoff.number:
                if each.event in ("released", "returned"):
                    return None
                if each.author == "person" and each.is_public:
                    return each.at - handoff.at
        return None

    def figures(self, query):
        def is_within(at):
            return query["from"] <= str(datetime.fromtimestamp(at, ZONE).date()) <= query["to"]

        said = [each for each in self.messages if is_within(each.at)]
        person = {
            each.conversation
            for each in said
            if each.event in ("handed_off", "out_of_hours", "taken")
            or each.status == "held"
            or (each.author == "person" and each.is_public)
        }
        active = person | {each.conversation for each in said if each.author == "customer"}
        handoffs = [each for each in said if each.event in ("handed_off", "out_of_hours")]
        waits = [(h.conversation, self.wait_after(h)) for h in handoffs if h.event == "handed_off"]
        seconds = sorted(wait for _, wait in waits if wait is not None)
        tenth = min(seconds[::-1][: math.ceil(len(seconds) / 10)], default=0)
        taken = [(id, turn) for id, turn in self.turns if is_within(turn.finished_at)]
        reasons = {}
        for each in handoffs:
            reasons.setdefault(folded(each.text), set()).add(each.conversation)
        ids = {
            "active": {id for id in active if query.get("channel") in (None, self.channels[id])},
            "no_person": active - person,
            "turns": {id for id, _ in taken},
            "failed": {id for id, turn in taken if turn.error},
            "unpriced": {id for id, turn in taken if turn.cost is None},
            "handed_off": {each.conversation for each in handoffs},
            "answered": {id for id, wait in waits if wait is not None},
            "slow": {id for id, wait in waits if wait is not None and wait >= tenth},
            "unanswered": {id for id, wait in waits if wait is None},
        }
        turns = [turn for _, turn in taken]
        return SimpleNamespace(ids=ids, reasons=reasons, seconds=seconds, tenth=tenth, turns=turns)


def folded(text):
    return " ".join(re.sub(r"[!<>/]", " ", text.lower()).split())


def opened(person, address):
    ids = []
    while address:
        page = person.get(address).raise_for_status().text
        assert "Show all conversations" in page
        links = re.findall(r'class="covers"[^>]*href="([^"]*)"', page)
        ids += [query_of(link)["id"] for link in links]
        onward = re.search(r'rel="next" href="([^"]*)"', page)
        address = onward and f"/console/conversations{unescape(onward[1])}"
    return sorted(ids)


def query_of(link):
    return dict(parse_qsl(urlsplit(unescape(link)).query))


def texts_for(figure, found, count):
    """Return what the links to a figure's conversations should say."""
    read = sum(turn.input_tokens for turn in found.turns)
    written = sum(turn.output_tokens for turn in found.turns)
    unpriced = sum(turn.cost is None for turn in found.turns)
    some = f"{count} conversation{'s' * (count != 1)}"
    return {
        "no_person": [f"{count / len(found.ids['active']):.0%}", some],
        "answered": [took(statistics.median(found.seconds)), f"The median, in {some}"],
        "slow": [f"The slowest tenth: {took(found.tenth)} or more, in {some}"],
        "unanswered": [f"No reply in {some}"],
        "failed": [str(sum(bool(turn.error) for turn in found.turns)), f"In {some}"],
        "turns": [
            f"{read + written:,}",
            f"{read:,} in and {written:,} out, in {len(found.turns)} turns",
            f"${sum(turn.cost or 0 for turn in found.turns):.2f}",
        ],
        "unpriced": [f"Without {unpriced} turns that had no known price"],
    }[figure]


def check_page(owner, recount, period):
    page = owner.get("/console/overview", **period).raise_for_status().text
    assert "<b>" not in page and " style=" not in page
    links, whole = {}, recount.figures(period)
    for link, text in re.findall(
        r'href="(/console/conversations\?[^"]*)"[^>]*>(.*?)</a>', page, re.S
    ):
        links.setdefault(link, []).append(re.sub("<[^>]*>", "", text).strip())
    rows = re.findall(r'dir="auto">([^<]*)<progress.*?href="([^"]*)"', page, re.S)
    labels = {link: folded(unescape(label)) for label, link in rows}
    rest = [ids for reason, ids in whole.reasons.items() if reason not in labels.values()]
    for link, texts in links.items():
        query = query_of(link)
        figure, found = query["figure"], recount.figures(query)
        found.ids["reason"] = whole.reasons.get(labels.get(link))
        found.ids["other_reasons"] = set().union(*rest)
        ids = found.ids[figure]
        assert opened(owner, unescape(link)) == sorted(ids), query
        if figure in ("active", "handed_off", "reason", "other_reasons"):
            assert {text.split()[-1] for text in texts} == {str(len(ids))}, query
        else:
            assert texts == texts_for(figure, found, len(ids)), query
        if figure == "reason":
            assert len(ids) >= max(map(len, rest), default=0)
    return {query_of(link)["figure"] for link in links}


async def person_at(shop, http, role="admin"):
    link = welcome_address(await shop.accounts.invite(role, role))
    person = Person(http.base_url)
    await asyncio.to_thread(person.post, link, password=PASSWORD)
    return person


@pytest.mark.slow
async def test_each_number_is_what_it_opens_and_what_the_log_says(open_shop, clock, monkeypatch):  # noqa: F811
    monkeypatch.setattr(matching, "_TRIED_IN_ORDER", 27)
    async with open_shop(**OPTIONS) as shop:
        await live(shop, clock)
        await shop.erase_customer("c1")
        recount = await Recount.of(shop)
        async with serving(shop) as http:
            owner, seen = await person_at(shop, http), set()
            for first, last in (("2030-04-01", "2030-04-30"), ("2030-04-05", "2030-04-08")):
                period = {"from": first, "to": last}
                seen |= await asyncio.to_thread(check_page, owner, recount, period)
    assert len(seen) == 11


async def test_the_migration_counts_as_the_writer_does_and_retention_removes_all(open_shop, clock):  # noqa: F811
    async with open_shop(**OPTIONS) as shop:
        await live(shop, clock)
        database = shop.messaging.log.database

        async def stored():
            tables = ("activity", "handoffs")
            return [{*map(tuple, await database.scan(f"SELECT * FROM {name}"))} for name in tables]

        written = await stored()
        with engine_for(database.url).begin() as connection:
            connection.exec_driver_sql("DELETE FROM activity")
            connection.exec_driver_sql("DELETE FROM handoffs")
            fill_figures(connection)
        assert await stored() == written and all(written)
        for each in await shop.transcripts.latest(state="waiting"):
            await shop.messaging.handoffs.release(each["id"], "mali")
        clock.advance(days=2)
        await removal.purge_idle(shop.messaging.log, 86400)
        assert await stored() == [set(), set()]


async def test_real_turns_count_and_follow_a_conversation_to_its_channel(open_shop, model, clock):  # noqa: F811
    model.will("Hello.", Call("hand_off", {"reason": "A torn bag"}), "One moment.")
    async with open_shop(clerk={"handoff": True}) as shop, serving(shop):
        await shop.chat("clerk", "Hi", customer="anna", conversation="widget:anna")
        clock.advance(days=1)
        await accept(shop, "a")
        await reply_to(shop, "a")
        first = date(2030, 3, 17)
        found = await shop.overview.figures(Period(first, first + timedelta(2), ZoneInfo("UTC")))
    assert {name: its.by_day for name, its in found.channels.items()} == {"widget": [1, 1, 0]}
    assert (found.conversations, found.no_person, found.handoffs.waits.unanswered) == (1, 0, 1)
    assert found.usage.turns == 2 and found.usage.input_tokens + found.usage.output_tokens == 45
    assert [reason.text for reason in found.handoffs.reasons] == ["A torn bag"]


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("overview?days=367", "1 to 366 days"),
        ("overview?from=2030-02-02&to=2030-02-01", "1 to 366 days"),
        ("overview?to=9999-12-31", "is not a date"),
        ("overview?from=<b>", "&lt;b&gt; is not a date"),
        ("conversations?figure=fialed", "failed"),
        ("conversations?figure=slow&waited=nan", "not a number of seconds"),
    ],
)
def test_a_bad_address_is_told_why(owner, address, said):
    page = owner.get(f"/console/{address}")
    assert page.status_code == 400 and said in page.text


def test_it_is_for_admins_and_says_when_it_is_empty(owner, manager):
    assert manager.get("/console/overview").status_code == 403
    assert "No conversations in this period" in owner.get("/console/overview", to="2001-01-01").text

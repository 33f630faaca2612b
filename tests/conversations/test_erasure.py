"""Erasure is final: nothing of a customer's is left, or written afterwards by earlier work."""

import asyncio
import json
import random
import threading
import time
from contextlib import suppress

import pytest

from deskhand import DeskhandError, Project, example, limits
from deskhand.background import stop
from deskhand.project import customers
from deskhand.records.erasures import Erasures
from tests.support.channels import accept, on_sqlite, said, telling, working
from tests.support.model_server import Call, Slow, echo_result
from tests.support.projects import refused
from tests.support.tables import cells_with
from tests.support.waiting import eventually

COPY = """
    trigger: {record: {collection: notes}}
    nodes:
      - data:
          op: set
          collection: copies
          key: "{{ input.key }}"
          value: "{{ input.value }}"
          customer: "{{ input.customer }}"
      - send: {channel: telegram, to: -100, text: "New: {{ input.value }}"}
    """
ORDER = """
    nodes:
      - wait: "{{ input.delay }}"
      - data:
          op: merge
          collection: orders
          key: "{{ input.address }}"
          value: "{{ input }}"
          customer: "{{ input.buyer }}"
      - send: {channel: widget, to: "{{ input.buyer }}", text: "Sent to {{ input.address }}"}
    """
NOTE = """
    input: {type: object, properties: {text: {type: string}}}
    nodes:
      - data:
          op: set
          collection: notes
          key: "run {{ input.text }}"
          value: "{{ input.text }}"
          own_only: true
    """
FILES = {"processes/copy.yaml": COPY, "processes/order.yaml": ORDER, "processes/note.yaml": NOTE}
CLERK = {"memory": True, "processes": ["note"]}


def saving(secret):
    note = {"collection": "notes", "key": secret, "value_json": json.dumps(secret)}
    calls = {"datastore_set": note, "memory_save": {"fact": secret}, "note": {"text": secret}}
    return [Call(name, arguments) for name, arguments in calls.items()]


@pytest.mark.parametrize("through", ["api", "channel"])
async def test_a_turn_on_another_replica_writes_nothing_after_it(
    open_shop, model, database_url, through
):
    erased = threading.Event()
    model.will(lambda request: erased.wait(60) and saving("+7 900 secret"), "Saved your secret.")
    async with open_shop(FILES, clerk=CLERK) as one, open_shop(FILES, clerk=CLERK) as two:
        async with working(one, listening=False):
            if through == "api":
                asking = [
                    one.chat("clerk", "My secret", customer="anna", conversation="c") for _ in "12"
                ]
                turns = asyncio.gather(*asking)
            else:
                await accept(one, "a", "My secret")
            await eventually(lambda: model.requests)
            await two.erase_customer("anna")
            erased.set()
            if through == "api":
                assert {reply.error.code for reply in await turns} == {"customer_erased"}
        assert cells_with(database_url, "anna", "secret") == []
        model.steps.clear()
        model.will(saving("fresh"))
        assert (await one.chat("clerk", "I am back", customer="anna")).error is None
        assert await one.records.get("notes", "fresh")


@on_sqlite
async def test_it_stops_a_turn_that_waits_for_the_model(open_shop, model):
    model.will(Slow(60, "Late."))
    async with open_shop() as one, open_shop() as two:
        asking = asyncio.create_task(one.chat("clerk", "Hello", customer="anna"))
        await eventually(lambda: model.requests)
        await two.erase_customer("anna")
        assert (await asyncio.wait_for(asking, 30)).error.code == "customer_erased"


async def test_the_examples_repeated_event_and_lead_leave_no_trace(tmp_path, database_url):
    folder = tmp_path / "shop"
    example.lay_out(folder)
    order = {"number": 7, "customer": "zelda", "address": "9 Quince Lane"}
    async with Project.open(folder, env={"DESKHAND_DATABASE_URL": database_url}) as shop:
        for _ in range(2):
            await shop.run("order-event", {"event_id": 1, "order": order})
        await shop.runs.enqueue("order-event", {"event_id": 2, "order": order})
        other = await shop.run(
            "order-event",
            {"event_id": 3, "order": {**order, "customer": 7, "address": ""} | {"number": 8}},
        )
        lead = {"phone": "5550177", "name": "Zelda"}
        await shop.records.set("leads", "5550177", lead, customer="zelda", operation_id="once")
        await shop.records.claim("events", "gift", 1, customer="zelda", owner="zelda")
        await shop.tokens.create("chat", customer="zelda")
        held = await shop.customers.data("zelda")
        assert (len(held.runs), len(held.records), held.tokens) == (3, 3, 1)
        assert (await shop.erase_customer("zelda"))["runs"] == 3
        assert cells_with(database_url, "zelda", "Quince", "5550177") == []
        for file in tmp_path.glob("test.db*"):
            assert b"elda" not in file.read_bytes()
        assert (await shop.customers.data("zelda")).is_empty
        # A number is a customer only where the processes take one from.
        assert (await shop.customers.data("8")).is_empty
        assert [run.id for run in (await shop.customers.data("7")).runs] == [other.id]


async def test_what_others_were_told_of_them_goes_and_the_rest_stays(
    open_shop, model, database_url
):
    remind = """
        nodes:
          - id: all
            data: {op: query, collection: notes}
          - send: {channel: widget, to: manager, text: "{{ nodes.all.records }}"}
          - for_each: nodes.all.records
            do: [send: {channel: widget, to: "{{ item.customer }}", text: "{{ item.value }}"}]
        """
    staff = {"instructions": "Help.", "model": model.setting, "data": {"read": ["notes"]}}
    model.will(Call("datastore_get", {"collection": "notes", "key": "1"}), echo_result)
    async with open_shop({"processes/remind.yaml": remind, "agents/staff.yaml": staff}) as shop:
        await shop.records.set("notes", "1", "a secret", customer="anna")
        await shop.records.set("notes", "2", "his own", customer="boris")
        await shop.run("remind")
        await shop.chat("staff", "What is note 1?", conversation="desk")
        await shop.erase_customer("anna")
        assert cells_with(database_url, "anna", "secret") == []
        assert await said(shop, "widget:boris") == [("process", "his own")]
        assert "erased" in (await said(shop, "widget:manager"))[0][1]
        assert (await shop.chat("staff", "Thanks", conversation="desk")).text == "OK."
        assert await shop.transcripts.latest(q="note")


@on_sqlite
async def test_a_booking_is_given_up_and_a_code_is_not(open_shop):
    rules = {"slots": {"on_erase": "free", "write_once": True}}
    async with open_shop(settings={"data": {"collections": rules}}) as shop:
        for collection in ("slots", "codes"):
            await shop.records.claim(collection, "k", 1, customer="anna")
        await shop.erase_customer("anna")
        assert (await shop.records.claim("slots", "k", 2, customer="boris")).claimed
        assert not (await shop.records.claim("codes", "k", 2, customer="boris")).claimed


async def test_an_interrupted_erasure_is_finished_and_its_mark_outlasts_old_runs(
    open_shop, database_url, monkeypatch
):
    files = {"processes/ask.yaml": "nodes: [approval: {question: Q}]", **telling("widget")}
    async with open_shop(files) as shop:
        erasures = Erasures(shop.messaging.log.database, shop.messaging.log.project)
        await shop.chat("clerk", "My secret", customer="anna")
        older = await shop.run("ask")
        await erasures.begin("anna")
        with refused("customer_erased"):
            await accept(shop, "a")
        assert (await shop.run("tell", {"to": "anna", "text": "Hi"})).status == "succeeded"
        monkeypatch.setattr(customers, "_ABANDONED_SECONDS", 0)
        monkeypatch.setattr(limits, "ERASURE_MARK_SECONDS", 0)
        await shop.customers.tidy_erasures()
        assert cells_with(database_url, "anna", "secret") == []
        assert await erasures.has_ended_before(time.time())
        await shop.runs.cancel(older.id)
        await shop.customers.tidy_erasures()
        assert not await erasures.has_ended_before(time.time())


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 6))]
)
async def test_any_interleaving_on_two_replicas_leaves_nothing(
    open_shop, model, database_url, seed
):
    chance = random.Random(seed)

    def answer(request):
        last = request["messages"][-1]
        step = saving(last["content"].split()[-1]) if last["role"] == "user" else echo_result
        return Slow(chance.uniform(0, 0.1), step)

    async def act(shop, customer, n):
        secret = f"{customer}-value-{n}"
        with suppress(DeskhandError):
            match chance.randrange(5):
                case 0:
                    await shop.chat(
                        "clerk", secret, customer=customer, conversation=f"of-{customer}"
                    )
                case 1:
                    await accept(shop, f"m{seed}-{chance.random()}", secret, customer)
                case 2:
                    given = {
                        "buyer": customer,
                        "address": secret,
                        "delay": f"{chance.uniform(0.01, 0.3):.2f}s",
                    }
                    await shop.runs.enqueue("order", given)
                case 3:
                    await shop.runs.start("note", {"text": secret}, customer=customer)
                case 4:
                    await shop.records.set("notes", secret, secret, customer=customer)

    async def live_and_go(shops, customer):
        turns = []
        for n in range(8):
            acting = asyncio.create_task(act(chance.choice(shops), customer, n))
            # A turn may go on for as long as it likes. All other calls have begun their work.
            await asyncio.wait([acting], timeout=chance.uniform(0.01, 0.2))
            turns.append(acting)
        await asyncio.sleep(chance.uniform(0.3, 0.6))
        if customer != "staying":
            await chance.choice(shops).erase_customer(customer)
        await asyncio.gather(*turns)

    model.otherwise = answer
    async with (
        open_shop(FILES, clerk=CLERK) as one,
        open_shop(FILES, clerk=CLERK) as two,
        working(one, listening=False),
        working(two, listening=False),
    ):
        await one.publish()
        await one.chat("clerk", "staying-value", customer="staying")
        await two.runs.heartbeat()
        workers = [asyncio.create_task(shop.work()) for shop in (one, two)]
        leaving = ["leaver1", "leaver2", "leaver3"]
        await asyncio.gather(*(live_and_go([one, two], each) for each in [*leaving, "staying"]))

        async def at_rest():
            return not any((await one.runs.unfinished()).values())

        await eventually(at_rest)
        await stop(*workers)
    assert cells_with(database_url, "leaver") == []
    assert any(cell.startswith("memories.") for cell in cells_with(database_url, "staying-value"))


async def test_an_erased_turn_does_not_answer_the_same_key_sent_again(
    open_shop, model, database_url
):
    resent, ended = threading.Event(), threading.Event()
    model.will("OK.", lambda request: resent.wait(60) and "It is your secret.")
    async with open_shop() as one, open_shop() as two:
        asked = {"customer": "anna", "conversation": "c"}
        await one.chat("clerk", "My secret", **asked)
        first = asyncio.create_task(one.chat("clerk", "What?", idempotency_key="k", **asked))
        await eventually(lambda: len(model.requests) == 2)
        await two.erase_customer("anna")
        model.will(lambda request: resent.set() or (ended.wait(60) and "I do not know."))
        again = asyncio.create_task(two.chat("clerk", "What?", idempotency_key="k", **asked))
        stale = await first
        ended.set()
        assert (await again).text == "I do not know."
        assert stale.error.code == "customer_erased"
    assert cells_with(database_url, "secret") == []


@pytest.mark.parametrize(("to", "customer"), [(5, "telegram:5"), ("telegram:6", "anna")])
async def test_a_run_that_wrote_to_their_chat_by_another_name_is_emptied(
    open_shop, database_url, to, customer
):
    async with open_shop(telling()) as shop:
        links = shop.messaging.channels["telegram"].links
        await links.redeem((await links.new_code("anna"))[0], "6")
        assert (await shop.run("tell", {"to": to, "text": "Your secret"})).status == "succeeded"
        assert (await shop.erase_customer(customer))["runs"] == 1
    assert cells_with(database_url, "secret") == []

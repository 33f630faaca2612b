"""`identify`: whose conversation it is, for how long, and what their erasure takes."""

import json
import re
from pathlib import Path

import pytest

from deskhand import Project
from tests.support.clock import Clock
from tests.support.model_server import Call
from tests.support.projects import refused, write_project

SIGN_IN = """
    input: {type: object, required: [name]}
    nodes:
      - process: {name: prove, input: "{{ input }}"}
      - id: own
        data: {op: get, collection: orders, key: "{{ input.name }}", own_only: true}
    output: ["{{ run.customer }}", "{{ nodes.own.found }}"]
"""
BY_PASS = """
    nodes:
      - id: pass
        data: {op: get, collection: passes, key: mali}
      - if: nodes.pass.found
        then: [{identify: {customer: mali}}]
      - transaction: [{stop: ["{{ run.customer }}"]}]
"""
FILES = {
    "processes/alert.yaml": "{trigger: {conversation: {on: [waiting]}}, nodes: [{stop: Seen.}]}",
    "processes/call_staff.yaml": "nodes: [{hand_off: {reason: A late parcel}}]",
    "processes/by_pass.yaml": BY_PASS,
    "processes/sign_in.yaml": SIGN_IN,
    "processes/prove.yaml": 'nodes: [{identify: {customer: "{{ input.name }}", for: 1h}}]',
    "processes/ask.yaml": "nodes: [{confirm: {question: Sure?}}]",
}


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def shop(migrated_folder, model, clock, on_both):
    agent = {
        "instructions": "Help.",
        "model": model.setting,
        "processes": ["sign_in", "ask", "by_pass"],
        "memory": True,
        "handoff": True,
        "data": {"read": ["orders"], "own_only": ["orders"]},
    }
    write_project(migrated_folder, {"agents/clerk.yaml": agent, **FILES})
    async with Project.open(migrated_folder, clock=clock) as shop:
        for name in ("mali", "oleg"):
            await shop.records.set("orders", name, f"tea for {name}", customer=name)
        yield shop


def sign_in(name):
    return Call("sign_in", {"name": name})


def order_of(name):
    return Call("datastore_get", {"collection": "orders", "key": name})


async def calling(shop, model, *calls, **options):
    model.will(list(calls))
    reply = await shop.chat("clerk", "Hello", **{"conversation": "c", **options})
    return [call.result for call in reply.tool_calls]


async def test_it_holds_from_the_next_node_and_call_until_it_ends(shop, model, clock):
    remember = Call("memory_save", {"fact": "Likes puer."})
    calls = (order_of("mali"), sign_in("mali"), order_of("mali"), order_of("oleg"), remember)
    before, signed, own, others, _ = await calling(shop, model, *calls)
    assert json.loads(signed) == ["mali", True]
    assert ["tea for" in each for each in (before, own, others)] == [False, True, False]
    assert len(await shop.memory.facts("clerk", "mali")) == 1
    assert [each["customer"] for each in await shop.transcripts.latest(customer="mali")] == ["mali"]

    refusal, own, _ = await calling(shop, model, sign_in("oleg"), order_of("mali"), Call("ask", {}))
    assert "already_identified" in refusal
    assert "tea for mali" in own
    log = (await shop.transcripts.messages("c", internal=True))["messages"]
    events = [(each["event"], each["text"]) for each in log if each.get("event")]
    assert events == [("identified", "mali"), ("not_identified", "oleg")]

    clock.advance(seconds=3600)
    await shop.chat("clerk", "yes", conversation="c")
    assert (await shop.runs.latest(process="ask"))[0].error["code"] == "not_confirmed"
    assert "Likes puer" not in model.as_sent[-1]["messages"][-1]["content"]
    ended, refusal, _, again = await calling(
        shop, model, order_of("mali"), sign_in("oleg"), sign_in("mali"), order_of("mali")
    )
    assert "tea for" not in ended
    assert "already_identified" in refusal
    assert "tea for mali" in again


async def test_a_named_customer_stays_and_an_erasure_takes_the_conversation(shop, model):
    named = {"conversation": "d", "customer": "oleg"}
    refusal, same = await calling(shop, model, sign_in("mali"), sign_in("oleg"), **named)
    assert "already_identified" in refusal
    assert json.loads(same) == ["oleg", True]

    earlier, _ = await calling(shop, model, Call("ask", {}), sign_in("mali"))
    assert (await shop.erase_customer("mali"))["conversations"] == 1
    with refused("not_found"):
        await shop.transcripts.get("c")
    run = await shop.runs.get(json.loads(earlier)["run"])
    assert (run.status, run.customer, run.waiting) == ("cancelled", None, None)
    log = (await shop.transcripts.messages("d", internal=True))["messages"]
    assert "mali" not in json.dumps([log, await shop.transcripts.get("d")])


async def test_a_run_that_is_run_again_must_prove_its_customer_anew(shop, model):
    await shop.records.set("passes", "mali", True)
    assert await calling(shop, model, Call("by_pass", {})) == ['["mali"]']
    [first] = await shop.runs.latest()

    async def again():
        return (await shop.runs.settle((await shop.runs.rerun(first.id)).id)).output

    assert await again() == ["mali"]
    await shop.records.delete("passes", "mali")
    assert await again() == [None]


async def test_a_handoffs_trigger_is_told_the_identified_customer(shop, model):
    await calling(shop, model, sign_in("mali"), Call("hand_off", {"reason": "A torn bag"}))
    [run] = await shop.runs.latest(process="alert")
    assert run.input["customer"] == "mali"


async def test_the_manuals_processes_work(migrated_folder, model):
    page = (Path(__file__).parents[2] / "docs/confirming.md").read_text()
    files = dict(re.findall(r"```yaml\n# (\S+)\n(.*?)```", page, re.DOTALL))
    names = ["prove-order", "cancel-order"]
    agent = {"instructions": "Help.", "model": model.setting, "processes": names}
    async with Project.open(
        write_project(migrated_folder, {"agents/clerk.yaml": agent, **files})
    ) as shop:
        await shop.records.set("orders", "7", {"phone": "555"}, customer="mali")
        wrong, right = (Call(names[0], {"order": "7", "phone": each}) for each in ("1", "555"))
        cancel = Call(names[1], {"order": "7"})
        results = await calling(shop, model, wrong, cancel, right, cancel)
        assert ["error" in each for each in results] == [True, True, False, False]
        await shop.chat("clerk", "yes", conversation="c")
        assert (await shop.records.get("orders", "7")).value["status"] == "cancelled"


async def test_a_hand_off_by_customer_finds_where_they_were_only_identified(shop, model, clock):
    await calling(shop, model, order_of("mali"), conversation="earlier", customer="mali")
    clock.advance(seconds=60)
    await calling(shop, model, sign_in("mali"))
    assert (await shop.run("call_staff", customer="mali")).status == "succeeded"
    states = [(await shop.transcripts.get(id))["state"] for id in ("earlier", "c")]
    assert states == ["agent", "waiting"]

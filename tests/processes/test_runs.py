"""Waiting, approving, cancelling, retrying, erasing, and a process as a tool."""

import asyncio
import json
import logging
import threading
from unittest import mock

import pytest

from deskhand import limits
from tests.support.model_server import Call, Slow, echo_result
from tests.support.projects import deskhand, refused, write_project
from tests.support.waiting import eventually

APPROVED = """
    nodes:
      - data: {op: increment, collection: n, key: before}
      - approval: {question: "Pay {{ input.sum }}?"}
      - data: {op: increment, collection: n, key: after}
    output: paid
    """


async def counters(shop):
    return {record.key: record.value for record in (await shop.records.query("n")).records}


async def test_a_waiting_run_ends_on_the_version_that_it_began_with(open_shop, on_both):
    async with open_shop(pay=APPROVED) as shop:
        run = await shop.run("pay", {"sum": 5})
    assert (run.status, run.waiting["question"]) == ("waiting", "Pay 5?")
    async with open_shop(pay="nodes: [fail: edited]") as shop:
        await shop.runs.answer(run.id, True, by="manager")
        with refused("wrong_run_status"):
            await shop.runs.answer(run.id, False)
        assert (await shop.runs.settle(run.id)).output == "paid"
        assert await counters(shop) == {"before": 1, "after": 1}
        assert (await shop.runs.nodes(run.id))[1]["result"]["by"] == "manager"


async def test_a_no_that_nothing_reads_ends_the_run_and_a_retry_asks_again(open_shop):
    async with open_shop(pay=APPROVED) as shop:
        run = await shop.run("pay", {"sum": 5})
        await shop.runs.answer(run.id, False)
        assert (await shop.runs.settle(run.id)).error["code"] == "not_approved"
        await shop.runs.retry(run.id)
        assert (await shop.runs.settle(run.id)).status == "waiting"
        assert (await shop.runs.cancel(run.id)).status == "cancelled"
        for change in (shop.runs.cancel, shop.runs.retry, lambda id: shop.runs.answer(id, True)):
            with refused("wrong_run_status"):
                await change(run.id)
        assert await counters(shop) == {"before": 1}


async def test_each_approval_of_a_loop_needs_its_own_answer(open_shop):
    process = """
        nodes:
          - {id: all, for_each: [a, b], do: [{id: ok, approval: {question: "{{ item }}"}}]}
        output: "{{ [nodes.all.results[0].approved, nodes.ok.approved] }}"
        """
    async with open_shop(twice=process) as shop:
        run = await shop.run("twice")
        for question, answer in [("a", True), ("b", False)]:
            assert run.waiting["question"] == question
            await shop.runs.answer(run.id, answer)
            run = await shop.runs.settle(run.id)
    assert run.output == [True, False]


async def test_a_worker_wakes_a_wait_and_times_an_approval_out(open_shop, working, on_both):
    process = """
        nodes:
          - wait: 1s
          - {id: ok, approval: {question: Well, timeout: 0.1s}}
        output: "{{ nodes.ok }}"
        """
    async with open_shop(slow=process) as shop:
        await shop.run("slow")
        async with working(shop):
            [run] = await eventually(lambda: shop.runs.latest(status="succeeded"))
    assert run.output == {"approved": False, "by": None, "timed_out": True}
    assert run.finished_at - run.created_at >= 1.1


@pytest.mark.slow
async def test_a_thousand_waiting_runs_hold_no_thread_and_no_task(open_shop):
    async with open_shop(sleep="nodes: [wait: 1h]") as shop:
        for _ in range(20):
            await asyncio.gather(*(shop.run("sleep") for _ in range(50)))
        assert len(await shop.runs.latest(status="waiting", limit=1000)) == 1000
        assert threading.active_count() < 60
        assert len(asyncio.all_tasks()) < 20


async def test_a_failed_run_goes_on_from_its_node_and_keeps_its_claims(open_shop, on_both):
    process = """
        nodes:
          - data: {op: claim, collection: used, key: k}
          - data: {op: increment, collection: n, key: before}
          - data: {op: increment, collection: broken, key: k}
          - {id: again, data: {op: claim, collection: used, key: k}}
        output: "{{ nodes.again.claimed }}"
        """
    async with open_shop(fragile=process) as shop:
        await shop.records.set("broken", "k", "text")
        run = await shop.run("fragile")
        await shop.records.delete("broken", "k")
        await shop.runs.retry(run.id)
        assert (await shop.runs.settle(run.id)).output is True
        assert await counters(shop) == {"before": 1}


async def test_a_cancelled_run_starts_no_further_node(open_shop, model):
    model.will(Slow(1, "Done."))
    process = """
        nodes:
          - agent: {name: clerk, message: Think}
          - data: {op: increment, collection: n, key: after}
        """
    async with open_shop(slow=process) as shop:
        running = asyncio.create_task(shop.run("slow"))
        await eventually(lambda: model.requests)
        await shop.runs.cancel((await shop.runs.latest())[0].id)
        assert (await running).status == "cancelled"
        assert await counters(shop) == {}


async def test_closing_hands_a_run_over_without_repeating_its_work(open_shop, model, monkeypatch):
    monkeypatch.setattr("deskhand.processes.engine._GRACE_SECONDS", 0)
    model.will(Call("datastore_list_keys", {"collection": "used"}), Slow(60, "Late."), "Done.")
    process = "nodes: [{id: a, agent: {name: clerk, message: Think}}]\noutput: '{{ nodes.a.text }}'"
    async with open_shop(slow=process) as shop:
        run = await shop.runs.start("slow")
        await eventually(lambda: len(model.steps) == 1)
    async with open_shop() as shop:
        assert (await shop.runs.get(run.id)).status == "queued"
        assert (await shop.runs.settle(run.id)).output == "Done."
    assert len(model.requests) == 3


async def test_a_worker_that_wakes_after_a_takeover_leaves_the_run_alone(open_shop):
    async with open_shop(pay=APPROVED) as shop:
        run = await shop.run("pay", {"sum": 5})
        late = await shop.runs._engine()
        late.execute(run)
        await asyncio.wait([late.executing[run.id]])
        await shop.runs.answer(run.id, True)
        assert (await shop.runs.settle(run.id)).output == "paid"


async def test_wrong_input_starts_nothing_and_a_repeated_key_gives_the_first_run(open_shop):
    async with open_shop(strict="input: {required: [n]}\nnodes: [stop: '{{ input.n }}']") as shop:
        with refused("invalid_arguments", "'n'"):
            await shop.run("strict", {})
        with refused("invalid_arguments", "process"):
            await shop.runs.latest(process="\udcff")
        for n in (1, 2):
            run = await shop.runs.start("strict", {"n": n}, idempotency_key="k")
        assert (await shop.runs.settle(run.id)).output == 1
        assert len(await shop.runs.latest()) == 1


async def test_erasing_a_customer_empties_the_runs_that_hold_their_values(open_shop, tmp_path):
    reads = "nodes: [{id: r, data: {op: get, collection: orders, key: 1}}, approval: {question: Q}]"
    async with open_shop(pay=APPROVED, reads=reads) as shop:
        await shop.records.set("orders", "1", "private-order", customer="c1")
        theirs = await shop.run("pay", {"sum": "private-sum"}, customer="c1")
        batch, other = await shop.run("reads"), await shop.run("pay", {"sum": 1}, customer="c2")
        assert (await shop.erase_customer("c1"))["runs"] == 2
        await shop.runs.answer(batch.id, True)
        await shop.runs.settle(batch.id)
        statuses = [(await shop.runs.get(run.id)).status for run in (theirs, batch, other)]
    assert statuses == ["cancelled", "succeeded", "waiting"]
    assert not any(b"private" in file.read_bytes() for file in tmp_path.glob(".deskhand/*"))


async def test_erasing_finds_a_refused_write_and_an_agent_nodes_journal(open_shop, model, tmp_path):
    model.will("private-answer")
    process = """
        nodes:
          - agent: {name: clerk, message: Think}
          - data: {op: set, collection: orders, key: " ", value: "{{ input }}", customer: c1}
        """
    async with open_shop(save=process) as shop:
        assert (await shop.run("save", "private-order")).error["code"] == "invalid_key"
        assert (await shop.erase_customer("c1"))["runs"] == 1
    assert not any(b"private" in file.read_bytes() for file in tmp_path.glob(".deskhand/*"))


async def test_erasing_under_a_node_ends_the_run_quietly(open_shop, model, on_both, caplog):
    erased = threading.Event()
    model.will(lambda _: erased.wait(60) and "Late.")
    async with open_shop(slow="nodes: [agent: {name: clerk, message: Think}]") as shop:
        running = asyncio.create_task(shop.run("slow", customer="c1"))
        await eventually(lambda: model.requests)
        with mock.patch.object(logging.getLogger("dbos"), "propagate", True):
            await shop.erase_customer("c1")
            erased.set()
            run = await running
        assert (run.status, await shop.runs.nodes(run.id)) == ("cancelled", [])
    assert caplog.messages == []


def test_the_command_filters_runs_and_shows_an_output_of_false(tmp_path):
    write_project(tmp_path, {"processes/no.yaml": "nodes: [stop: false]"})
    assert deskhand(tmp_path, "run", "no").stdout == "false\n"
    [run] = json.loads(deskhand(tmp_path, "runs", "--status", "succeeded", "--json").stdout)
    assert deskhand(tmp_path, "runs", "show", run["id"]).stdout.endswith("output: false\n")


async def test_finished_runs_are_kept_for_a_set_time(open_shop, working):
    files = {"deskhand.yaml": {"name": "shop", "runs": {"keep": "0.001s"}}}
    async with open_shop(files, pay=APPROVED, quick="nodes: [stop: 1]") as shop:
        await shop.run("quick")
        waiting = await shop.run("pay", {"sum": 1})

        async def only_the_waiting_one_is_left():
            return [run.id for run in await shop.runs.latest()] == [waiting.id]

        async with working(shop):
            assert await eventually(only_the_waiting_one_is_left)


@pytest.fixture
def with_tools(model):
    def files(*names):
        agent = {"instructions": "Help.", "model": model.setting, "processes": names}
        return {"agents/desk.yaml": agent}

    return files


async def test_a_process_is_a_tool_that_runs_for_the_conversations_customer(
    open_shop, model, with_tools
):
    whose = """
        description: Say whose it is
        input: {type: object, required: [order]}
        nodes:
          - {id: o, data: {op: get, collection: orders, key: "{{ input.order }}", own_only: true}}
        output: "{{ [run.customer, nodes.o.found] }}"
        """
    model.will([Call("whose", {"order": 1}), Call("whose", {}), Call("pay", {"sum": 1})], "OK.")
    async with open_shop(with_tools("whose", "pay"), whose=whose, pay=APPROVED) as shop:
        await shop.records.set("orders", "1", {}, customer="c2")
        reply = await shop.chat("desk", "Whose?", customer="c1")
    answered, refusal, waiting = (json.loads(call.result) for call in reply.tool_calls)
    assert answered == ["c1", False]
    assert refusal["error"]["code"] == "invalid_arguments"
    assert (list(waiting), waiting["status"]) == (["run", "status", "message"], "waiting")


async def test_a_slow_process_answers_its_agent_and_goes_on(
    open_shop, model, with_tools, monkeypatch
):
    monkeypatch.setattr(limits, "TOOL_SECONDS", 0)
    model.will(Slow(0.5, "Done."))
    slow = "nodes: [agent: {name: clerk, message: Think}]"
    async with open_shop(with_tools("slow"), slow=slow) as shop:
        progress = (await shop.call("desk", "slow")).value
        assert progress["status"] == "running"
        assert (await shop.runs.settle(progress["run"])).status == "succeeded"


async def test_an_agent_and_a_process_that_call_each_other_stop(open_shop, model, with_tools):
    model.otherwise = lambda asked: (
        echo_result if asked["messages"][-1]["role"] == "tool" else Call("again", {})
    )
    again = "nodes: [{id: a, agent: {name: desk, message: Go}}]\noutput: '{{ nodes.a.text }}'"
    async with open_shop(with_tools("again"), again=again) as shop:
        assert "depth_exceeded" in (await shop.run("again")).output
        assert len(await shop.runs.latest()) == limits.CHAIN_DEPTH


async def test_erasing_reaches_runs_that_read_what_a_customer_had_an_agent_write(
    open_shop, model, tmp_path
):
    place = {"collection": "used", "key": "k"}
    model.will(Call("datastore_get", place), echo_result)
    processes = {
        "by_node": {"nodes": [{"data": {"op": "get", **place}}]},
        "by_agent": {"nodes": [{"agent": {"name": "clerk", "message": "Read"}}]},
    }
    async with open_shop(**processes) as shop:
        await shop.call(
            "clerk", "datastore_set", {**place, "value_json": ["private"]}, customer="c1"
        )
        assert [(await shop.run(name)).status for name in processes] == ["succeeded"] * 2
        assert (await shop.erase_customer("c1"))["runs"] == 2
    assert not any(b"private" in file.read_bytes() for file in tmp_path.glob(".deskhand/*"))

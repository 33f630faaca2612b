"""Retrying and running again, and what a run keeps of its answers and attempts."""

import asyncio
import json
import threading
from datetime import datetime

from deskhand.processes.retention import purge
from tests.support.model_server import Call
from tests.support.projects import deskhand, refused, write_project
from tests.support.tables import cells_with
from tests.support.waiting import eventually

TOTAL = """
    nodes:
      - {id: order, data: {op: get, collection: orders, key: "{{ input.order }}"}}
      - data: {op: get, collection: seen, key: own}
      - data: {op: set, collection: seen, key: own, value: 1}
    output: {total: "{{ nodes.order.value.total }}"}
    """
ASK = """nodes: [{id: boss, approval: {question: "Pay {{ input.to }}?"}}]"""


async def test_a_rerun_sees_the_mended_record_that_a_retry_does_not(open_shop, on_both):
    async with open_shop(total=TOTAL) as shop:
        runs = shop.runs
        await shop.records.set("orders", "7", {})
        id = (await shop.run("total", {"order": 7}, customer="anna")).id
        assert (await runs.describe(id))["changed"] == {"files": False, "records": []}
        await shop.records.set("orders", "7", {"total": 5})
        await runs.retry(id, by="mali")
        assert (await runs.settle(id)).status == "failed"
        mended = [{"collection": "orders", "key": "7"}]
        assert (await runs.describe(id))["changed"]["records"] == mended

        twice = [runs.rerun(id, by="oleg", idempotency_key="k") for _ in range(2)]
        [new] = {run.id for run in await asyncio.gather(*twice)}
        again = await runs.settle(new)
        assert (again.output, again.customer) == ({"total": 5}, "anna")
        retried, rerun = (await runs.describe(id))["events"]
        assert (retried["by"], retried["error"]["code"]) == ("mali", "template_error")
        assert [node["id"] for node in retried["nodes"]] == ["output"]
        assert (rerun["event"], rerun["by"], rerun["run"]) == ("rerun", "oleg", new)
        assert (await runs.describe(new))["events"][0]["run"] == id


async def test_a_rerun_trusts_a_models_input_no_more_than_the_first_run(open_shop):
    clerk = {"agents/helper.yaml": {"instructions": "Help.", "processes": ["ask"]}}
    async with open_shop(clerk, ask=ASK) as shop:
        await shop.call("helper", "ask", {"to": "me"}, customer="anna")
        [run] = await shop.runs.latest()
        with refused("wrong_run_status"):
            await shop.runs.rerun(run.id)
        await shop.runs.cancel(run.id)
        again = await shop.runs.rerun(run.id)
        assert (again.from_model, again.customer, again.depth) == (True, "anna", run.depth)


async def test_every_answer_stays_until_its_customer_is_erased(open_shop, on_both, database_url):
    async with open_shop(ask=ASK) as shop:
        runs, id = shop.runs, (await shop.run("ask", {"to": "Samovar"}, customer="anna")).id
        await runs.answer(id, False, by="mali")
        await runs.settle(id)
        once = await asyncio.gather(*(runs.retry(id) for _ in range(2)), return_exceptions=True)
        assert sum(isinstance(each, Exception) for each in once) == 1
        await runs.settle(id)
        await runs.answer(id, True, by="oleg")
        await runs.settle(id)
        events = (await runs.describe(id))["events"]
        assert [(each["event"], each["by"], each.get("question")) for each in events] == [
            ("rejected", "mali", "Pay Samovar?"),
            ("retried", None, None),
            ("approved", "oleg", "Pay Samovar?"),
        ]
        await shop.erase_customer("anna")
        assert not cells_with(database_url, "Samovar")
        with refused("wrong_run_status"):
            await runs.rerun(id)

        await runs.cancel((await shop.run("ask", {"to": "Teapot"})).id, by="mali")
        table = runs._table
        await purge(table, -1)
        assert not await table.database.fetch("SELECT 1 FROM run_events")


async def test_a_slow_node_is_running_and_a_wait_lasts_as_long_as_it_waited(open_shop, model):
    go_on = threading.Event()
    model.will(lambda request: go_on.wait(60) and "Done.")
    inner = "nodes: [{for_each: [1], do: [agent: {name: clerk, message: Hi}]}]"
    async with open_shop(inner=inner, slow="nodes: [process: {name: inner}, wait: 1s]") as shop:
        id = (await shop.runs.start("slow")).id

        async def agent_is_running():
            running = (await shop.runs.describe(id))["running"]
            return running and running["path"] == "0/0[0].do.0" and running

        assert (await eventually(agent_is_running))["id"] == "agent at line 1"
        go_on.set()

        async def ended():
            return (await shop.runs.settle(id)).finished_at

        await eventually(ended)
        described = await shop.runs.describe(id)
    wait = described["nodes"][-1]
    began, over = (datetime.fromisoformat(wait[end]) for end in ("started_at", "finished_at"))
    assert (over - began).total_seconds() >= 0.99
    assert described["running"] is None


async def test_a_transactions_nodes_follow_it_and_are_undone_if_it_fails(open_shop):
    process = """
        nodes:
          - transaction:
              - {id: count, data: {op: increment, collection: n, key: k}}
              - {if: nodes.count.value > 1, then: [fail: Twice.]}
        """
    async with open_shop(once=process) as shop:
        first, second = [await shop.runs.nodes((await shop.run("once")).id) for _ in range(2)]
    assert [node["path"] for node in first] == ["0", "0.transaction.0", "0.transaction.1"]
    assert (first[0]["result"], first[1]["result"]["value"]) == ({"committed": True}, 1)
    assert [node.get("undone") for node in first + second] == [None] * 4 + [True] * 3


def test_the_commands_say_that_only_a_rerun_sees_a_mended_file(migrated_folder):
    def run(*words):
        return deskhand(migrated_folder, *words)

    write_project(migrated_folder, {"processes/p.yaml": "nodes: [fail: Broken.]"})
    run("run", "p")
    id = json.loads(run("runs", "--json").stdout)[0]["id"]
    write_project(migrated_folder, {"processes/p.yaml": "nodes: [stop: {paid: true}]"})
    run("publish")
    write_project(migrated_folder, {"processes/p.yaml": "nodes: [fail: Draft.]"})
    assert "seen only by a rerun: the project's files" in run("runs", "retry", id).stderr
    assert json.loads(run("runs", "rerun", id).stdout) == {"paid": True}
    assert "retried by" in run("runs", "show", id).stdout
    paid, broken = run("runs").stdout.splitlines()
    assert paid.endswith("paid: true") and broken.endswith("process_failed: Broken.")


async def test_a_customers_answer_stays_on_the_run(open_shop, model):
    agent = {"instructions": "Help.", "model": model.setting, "processes": ["ask"]}
    model.will(Call("ask", {}), "One moment.", "As you wish.")
    ask = "nodes: [confirm: {question: 'Sure, {{ run.customer }}?'}]"
    async with open_shop({"agents/clerk.yaml": agent}, ask=ask) as shop:
        for text in ("Cancel it", "no"):
            await shop.chat("clerk", text, conversation="c", customer="anna")
        [run] = await shop.runs.latest()
        [no] = (await shop.runs.describe(run.id))["events"]
    assert (no["event"], no["by"], no["question"]) == ("not_confirmed", "anna", "Sure, anna?")


async def test_a_node_that_waits_in_memory_is_among_the_nodes(open_shop):
    process = """
        nodes:
          - for_each: range(21) | list
            do: [{if: item == 20, then: [approval: {question: "Is {{ item }} right?"}]}]
        """
    async with open_shop(long=process) as shop:
        run = await shop.run("long")
        asking = (await shop.runs.nodes(run.id))[-1]
        assert run.parked_by and asking["input"] == {"question": "Is 20 right?"}
        await shop.runs.answer(run.id, True)
        assert (await shop.runs.settle(run.id)).status == "succeeded"
        assert (await shop.runs.nodes(run.id))[-1]["path"] == asking["path"]

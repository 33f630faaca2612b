"""Real processes, really killed."""

import asyncio
import json
import signal
from pathlib import Path

import pytest

from tests.support.forking import Forked
from tests.support.model_server import Call, Slow
from tests.support.projects import deskhand, start_deskhand
from tests.support.waiting import eventually

EVENT = """
    trigger: {record: {collection: inbox}}
    nodes:
      - {id: first, data: {op: claim, collection: events, key: "{{ input.value }}"}}
      - if: not nodes.first.claimed
        then: [stop: duplicate]
      - {id: count, data: {op: increment, collection: n, key: k}}
      - transaction:
          - {id: seen, data: {op: get, collection: n, key: paid}}
          - if: nodes.seen.found
            then: [fail: It ran twice.]
          - data: {op: increment, collection: n, key: paid}
          - data: {op: increment, collection: n, key: owed, by: -1}
      - {id: agent, agent: {name: clerk, message: Claim}}
    output: "{{ [nodes.count.value, nodes.agent.text] }}"
    """
CLAIM = Call("datastore_claim", {"collection": "used", "key": "K", "value_json": "1"})


@pytest.mark.slow
async def test_a_kill_at_every_boundary_leaves_each_effect_once(
    open_shop, model, tmp_path, on_both
):
    model.will(CLAIM, lambda request: request["messages"][-1]["content"])
    kills = tmp_path / "kills"
    kills.touch()

    async def succeeded():
        return await shop.runs.latest(status="succeeded")

    async def died_or_done():
        return worker.returncode or await succeeded()

    async with open_shop(event=EVENT) as shop:
        await shop.publish()
        await shop.records.set("inbox", "delivery 1", "event 7")
        worker = Forked([Path(__file__).with_name("dying.py"), kills, "-C", tmp_path, "worker"])
        try:
            await eventually(died_or_done, 200)
        finally:
            worker.terminate()
        assert await asyncio.to_thread(worker.wait) == 0

        [run] = await succeeded()
        again = await shop.run("event", {"value": "event 7"})
        for address in [("events", "event 7"), ("n", "k"), ("n", "paid"), ("used", "K")]:
            assert len(await shop.records.history(*address)) == 1
    assert run.output == [1, '{"claimed": true}']
    assert again.output == "duplicate"
    assert len(model.requests) == 2
    # Two for each of three writes and a commit; the run's six steps, and its agent's three.
    assert len(kills.read_text().splitlines()) == 2 * 4 + 6 + 3


async def test_commands_and_a_worker_do_not_take_over_each_others_runs(open_shop, model, tmp_path):
    model.otherwise = Slow(3, "Done.")
    async with open_shop(slow="nodes: [agent: {name: clerk, message: Think}]\noutput: done"):
        with start_deskhand(tmp_path, "worker"):
            commands = [asyncio.to_thread(deskhand, tmp_path, "run", "slow") for _ in range(2)]
            results = await asyncio.gather(*commands)
    assert [json.loads(result.stdout) for result in results] == ["done", "done"]
    assert len(model.requests) == 2


@pytest.mark.slow
async def test_a_process_that_falls_silent_loses_its_run_and_does_no_more(
    open_shop, model, tmp_path, working, monkeypatch, postgres
):
    monkeypatch.setenv("DESKHAND_DATABASE_URL", postgres.new_database())
    monkeypatch.setattr("deskhand.processes.heartbeat.DEAD_AFTER_SECONDS", 3)
    model.will(Slow(2, "From the silent one."), "From the worker.")
    process = """
        nodes:
          - {id: a, agent: {name: clerk, message: Think}}
          - data: {op: set, collection: said, key: "{{ nodes.a.text }}", value: 1}
        """
    async with open_shop(slow=process) as shop:
        with start_deskhand(tmp_path, "run", "slow") as silent:
            await eventually(lambda: model.requests)
            silent.send_signal(signal.SIGSTOP)
            async with working(shop):
                await eventually(lambda: shop.runs.latest(status="succeeded"))
            silent.send_signal(signal.SIGCONT)
            assert await asyncio.to_thread(silent.wait) == 0
        assert (await shop.records.list_keys("said")).keys == ["From the worker."]

import asyncio
import json

import pytest

from deskhand import limits
from deskhand.project.review import review
from tests.support.model_server import Call, echo_result
from tests.support.projects import write_project
from tests.support.service import Service
from tests.support.waiting import eventually


@pytest.fixture
def held():
    """Serve requests that get no answer until the gate is set."""
    with Service() as service:
        service.gate.clear()
        yield service


def calling(service, **settings):
    return {"nodes": [{"http": {"url": service.url("/{{ input.n }}")}}], **settings}


async def have_ended(shop, count):
    async def look():
        return len(await shop.runs.latest(status="succeeded")) == count

    await eventually(look)


async def test_a_process_that_fills_a_worker_holds_up_no_other(
    open_shop, on_both, working, held, monkeypatch
):
    monkeypatch.setattr(limits, "RUNS_AT_ONCE", 4)
    monkeypatch.setattr(limits, "RUNS_RESERVED_PER_PROCESS", 1)
    order = "trigger: {record: {collection: orders}}\nnodes: [stop: seen]"
    async with open_shop(slow=calling(held), order=order) as shop, working(shop):
        for n in range(8):
            await shop.runs.enqueue("slow", {"n": n})
        await eventually(lambda: len(held.requests) == 4)
        await shop.records.set("orders", "1", {})
        await have_ended(shop, 1)
        assert await shop.runs.unfinished() == {"queued": 4, "running": 4, "waiting": 0}
        held.gate.set()
        await have_ended(shop, 9)


async def test_concurrency_holds_over_workers_and_ways_of_starting(
    open_shop, on_both, working, held, model
):
    files = {
        "agents/desk.yaml": {"instructions": "Hi", "model": model.setting, "processes": ["sync"]}
    }
    sync = calling(held, concurrency=2)
    async with open_shop(files, sync=sync) as one, open_shop() as two, working(one), working(two):
        callers = asyncio.gather(
            *(shop.run("sync", {"n": 1}) for shop in (one, two) * 2),
            *(shop.runs.enqueue("sync", {"n": 2}) for shop in (one, two)),
            *(shop.call("desk", "sync", {"n": 3}) for shop in (one, two)),
        )

        async def all_are_stored():
            return len(await one.runs.latest()) == 8 and len(held.requests) >= 2

        await eventually(all_are_stored)
        await asyncio.sleep(0.25)
        assert await one.runs.unfinished() == {"queued": 6, "running": 2, "waiting": 0}
        held.gate.set()
        await callers
        await have_ended(one, 8)


async def test_limited_runs_go_in_order_with_no_worker(open_shop, held):
    async with open_shop(sync=calling(held, concurrency=1)) as shop:
        runs = [await shop.runs.start("sync", {"n": n}) for n in range(4)]
        assert [run.status for run in runs] == ["running", "queued", "queued", "queued"]
        held.gate.set()
        await have_ended(shop, 4)
    assert held.paths == ["/0", "/1", "/2", "/3"]


async def test_a_waiting_run_holds_no_place(open_shop):
    async with open_shop(ask="concurrency: 1\nnodes: [approval: {question: Well}]") as shop:
        assert [(await shop.run("ask")).status for _ in range(2)] == ["waiting"] * 2


async def test_a_limited_process_that_calls_itself_does_not_wait_for_itself(open_shop, model):
    desk = {"instructions": "Help.", "model": model.setting, "processes": ["again"]}
    model.will(Call("again", {}), echo_result, "Done.")
    again = """
        concurrency: 1
        nodes: [{id: a, agent: {name: desk, message: Go}}]
        output: "{{ nodes.a.text }}"
        """
    async with open_shop({"agents/desk.yaml": desk}, again=again) as shop:
        inner = json.loads((await shop.run("again")).output)
        assert inner["status"] == "queued"
        assert (await shop.runs.settle(inner["run"])).output == "Done."


async def test_check_warns_of_a_limit_that_a_caller_escapes(tmp_path):
    calls = "nodes: [process: {name: sync}]"
    files = {"sync": "concurrency: 2\nnodes: [stop: 1]", "free": calls}
    files["held"] = f"concurrency: 1\n{calls}"
    write_project(tmp_path, {f"processes/{name}.yaml": text for name, text in files.items()})
    [warning] = (await review(tmp_path)).warnings
    assert "processes/free.yaml" in str(warning)
    assert "'concurrency: 2'" in warning.message

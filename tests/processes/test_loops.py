import asyncio

import pytest

from deskhand import limits
from deskhand.processes import durable
from deskhand.processes.templates import render
from tests.support.waiting import eventually

ASKING = """
    nodes:
      - id: all
        for_each: input.items
        do:
          - data: {op: increment, collection: counts, key: passes}
          - approval: {question: "Send {{ item }}?"}
    output: "{{ nodes.all.results | map(attribute='by') | list }}"
    """


@pytest.fixture
def steps(monkeypatch):
    """Collect the name of each step that is taken or replayed."""
    names, step = [], durable.step

    async def counted(name, action):
        names.append(name)
        return await step(name, action)

    monkeypatch.setattr(durable, "step", counted)
    monkeypatch.setattr("deskhand.processes.journal._SHORT_JOURNAL_STEPS", 2)
    monkeypatch.setattr("deskhand.processes.run_table._PARKED_GRACE_SECONDS", 0)
    return names


async def approve(shop, run, by):
    await shop.runs.answer(run.id, True, by=by)
    return await shop.runs.settle(run.id)


async def test_a_loop_of_waits_takes_each_step_once(open_shop, on_both, working, steps):
    pausing = "nodes: [{for_each: input.items, do: [wait: 0.03s]}]"
    async with open_shop(pausing=pausing) as shop, working(shop):
        id = await shop.runs.enqueue("pausing", {"items": list(range(10))})
        await eventually(lambda: shop.runs.latest(status="succeeded"))
        assert len(await shop.runs.nodes(id)) == 11
    assert len(steps) == 1 + 2 * 10


async def test_a_loop_of_approvals_takes_each_step_once(open_shop, steps):
    async with open_shop(asking=ASKING) as shop:
        run = await shop.run("asking", {"items": list("abcde")})
        for item in "abcde":
            assert run.waiting["question"] == f"Send {item}?"
            run = await approve(shop, run, item)
    assert run.output == list("abcde")
    assert len(steps) == 2 + 3 * 5


async def test_a_loop_goes_on_with_whichever_worker_takes_it(open_shop, on_both, steps):
    async with open_shop(asking=ASKING) as one, open_shop() as two:
        run = await one.run("asking", {"items": list("abcdef")})
        for shop, item in zip((one, two, one, two), "abcd", strict=True):
            run = await approve(shop, run, item)
    async with open_shop() as shop:
        await shop.runs.answer(run.id, False)
        assert (await shop.runs.settle(run.id)).error["code"] == "not_approved"
        await shop.runs.retry(run.id)
        run = await shop.runs.settle(run.id)
        assert (await approve(shop, await approve(shop, run, "e"), "f")).output == list("abcdef")
        assert (await shop.records.get("counts", "passes")).value == 6


async def test_cancelled_runs_and_those_past_the_limit_leave_memory(open_shop, steps, monkeypatch):
    monkeypatch.setattr("deskhand.processes.engine.BEAT_SECONDS", 0.05)
    monkeypatch.setattr(limits, "PARKED_RUNS", 2)
    async with open_shop(asking=ASKING) as shop:
        oldest, cancelled, kept = [await shop.run("asking", {"items": [1]}) for _ in range(3)]
        engine = await shop.runs._engine()
        await eventually(lambda: oldest.id not in engine._parked)
        await shop.runs.cancel(cancelled.id)
        await eventually(lambda: list(engine._parked) == [kept.id])
        ended = await asyncio.gather(*(approve(shop, run, "olga") for run in (oldest, kept)))
        assert [run.output for run in ended] == [["olga"]] * 2


def test_a_template_reads_only_the_item_that_it_names():
    class Counted(list):
        reads = 0

        def __getitem__(self, index):
            self.reads += 1
            return super().__getitem__(index)

        def __iter__(self):
            return (self[index] for index in range(len(self)))

    items = Counted({"n": n} for n in range(5000))
    scope = {"input": {"items": items}, "nodes": {"all": {"results": items}}, "index": 7}
    source = "{{ input.items[index].n + nodes.all.results[-1].n + input.items | length }}"
    assert render(source, scope) == 7 + 4999 + 5000
    assert items.reads < 10

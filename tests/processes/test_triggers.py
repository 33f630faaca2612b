import asyncio
from datetime import UTC, datetime

import pytest

from deskhand import limits
from deskhand.config.process import Schedule
from deskhand.processes.triggers import last_due
from tests.support.waiting import eventually

LOGGING = """
    trigger: {record: {collection: leads, on: [created, deleted]}}
    nodes: [stop: "{{ [input.event, input.key, input.value, run.customer] }}"]
    """


async def ended(shop, count):
    async def look():
        runs = await shop.runs.latest(limit=1000)
        return len(runs) >= count and all(run.finished_at for run in runs) and runs

    return await eventually(look)


async def test_each_committed_change_starts_one_run(open_shop, working, on_both):
    async with open_shop(log=LOGGING) as shop, open_shop() as second:
        await shop.records.set("leads", "unwatched", 0)
        await shop.publish()
        await asyncio.gather(*(shop.records.claim("leads", f"k{n % 20}", 1) for n in range(40)))
        await shop.records.set("leads", "k0", 2, customer="c1")
        await shop.records.delete("leads", "k0")
        await shop.records.set("leads", "brief", 3, ttl=0.001)
        await shop.records.sweep()
        async with working(shop), working(second):
            runs = await ended(shop, 22)
    expected = [["created", f"k{n}", 1, None] for n in range(20)]
    expected += [["deleted", "k0", 2, "c1"], ["created", "brief", 3, None]]
    assert sorted(run.output for run in runs) == sorted(expected)


async def test_a_change_belongs_to_the_publication_that_was_live(open_shop, working):
    trigger = "trigger: {record: {collection: leads}}\n"
    for version in ("first", "second"):
        async with open_shop(log=f"{trigger}nodes: [stop: {version}]") as shop:
            await shop.records.set("leads", f"before {version}", 0)
            await shop.publish()
    async with open_shop(log=f"{trigger}nodes: [stop: draft]") as shop:
        await shop.records.set("leads", "last", 0)
        async with working(shop):
            runs = await ended(shop, 2)
    outputs = {run.input["key"]: run.output for run in runs}
    assert outputs == {"before second": "first", "last": "second"}


async def test_a_chain_of_record_triggers_has_an_end(open_shop, working):
    process = """
        trigger: {record: {collection: n}}
        nodes: [data: {op: increment, collection: n, key: k}]
        """
    async with open_shop(again=process) as shop:
        await shop.publish()
        await shop.records.set("n", "k", 0)
        async with working(shop):
            runs = await ended(shop, limits.CHAIN_DEPTH + 1)
        assert (await shop.records.get("n", "k")).value == limits.CHAIN_DEPTH
    assert runs[0].error["code"] == "depth_exceeded"


async def test_a_schedule_fires_once_among_workers(open_shop, working, on_both):
    process = "trigger: {schedule: {cron: '* * * * * *'}}\nnodes: [stop: '{{ input }}']"
    async with open_shop(tick=process) as one, open_shop() as two, working(one), working(two):
        times = [run.output["scheduled_at"] for run in await ended(one, 3)]
    assert len(times) == len(set(times))


def test_a_schedule_keeps_its_time_zone():
    schedule = Schedule(cron="0 9 * * mon-fri", timezone="Asia/Bangkok")
    monday = datetime(2030, 1, 7, 2, tzinfo=UTC)
    assert last_due(schedule, monday.timestamp()) == monday
    assert last_due(schedule, monday.timestamp() - 0.1) == datetime(2030, 1, 4, 2, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cron", "times"), [("30 2 * * *", 1), ("0 30 2 * * *", 1), ("30 * * * *", 4)]
)
def test_a_time_of_day_comes_once_on_the_night_that_the_clocks_go_back(cron, times):
    schedule = Schedule(cron=cron, timezone="Europe/Paris")
    start = datetime.fromisoformat("2026-10-25T01:00+02:00").timestamp()
    dues = {last_due(schedule, start + minute * 60).timestamp() for minute in range(0, 241, 10)}
    assert len([due for due in dues if due > start]) == times

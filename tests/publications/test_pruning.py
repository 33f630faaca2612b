import asyncio
import random
from contextlib import suppress

import pytest

from deskhand import Project, limits
from deskhand.errors import NotFound
from deskhand.project import scaffold
from deskhand.publications import pruning
from tests.support.projects import refused, write_file, write_project
from tests.support.waiting import eventually

FILES = {
    "processes/job.yaml": "nodes: [stop: 1]",
    "processes/watch.yaml": "trigger: {record: {collection: leads}}\nnodes: [stop: 1]",
}
GRACE = limits.SNAPSHOT_GRACE_SECONDS + 1


@pytest.fixture
def opened(tmp_path, database_url, clock):
    write_project(tmp_path, FILES)
    env = {"DESKHAND_DATABASE_URL": database_url}
    return lambda published=True: Project.open(tmp_path, published=published, env=env, clock=clock)


@pytest.fixture
async def shop(opened):
    async with opened() as shop:
        yield shop


@pytest.fixture
def publish(shop, tmp_path):
    async def publish(price):
        write_file(tmp_path / "files/price", f"price {price}")
        return await shop.publish()

    return publish


@pytest.fixture
def stored_prices(database):
    async def stored_prices():
        contents = [
            bytes(row[0]) for row in await database.scan("SELECT content FROM file_contents")
        ]
        return sorted(int(each[6:]) for each in contents if each.startswith(b"price "))

    return stored_prices


async def numbers(shop):
    return [each.number for each in await shop.publications()]


async def test_all_are_kept_until_the_setting_says_otherwise(
    shop, publish, stored_prices, tmp_path, clock
):
    for price in (1, 2, 3):
        await publish(price)
        clock.advance(seconds=GRACE)
    assert (await shop.prune_publications()).removed == []
    write_file(tmp_path / "deskhand.yaml", "name: shop\npublications: {keep: 1}")
    await publish(4)
    assert await numbers(shop) == [4]
    # A turn may still be going on the one that was live until now.
    assert await stored_prices() == [3, 4]
    clock.advance(seconds=GRACE)
    await shop.prune_publications()
    assert await stored_prices() == [4]
    with refused("not_found", "was pruned"):
        await shop.rollback(2)
    with refused("invalid_arguments", "1 or more"):
        await shop.prune_publications(0)
    assert (await publish(1)).number == 5
    assert await shop.compare() == []


async def test_the_live_one_and_those_of_runs_and_events_stay(
    shop, publish, stored_prices, database, clock
):
    await publish(1)
    await publish(1)
    run = await shop.runs.enqueue("job")
    await publish(3)
    await shop.records.set("leads", "k", 1)
    for price in (4, 5, 6):
        await publish(price)
    await shop.rollback(4)
    clock.advance(seconds=GRACE)
    assert await shop.prune_publications(1) == pruning.Pruned(removed=[5, 1], needed=[3, 2])
    assert await stored_prices() == [1, 3, 4, 6]
    await database.execute("DELETE FROM runs WHERE id = ?", run)
    assert (await shop.prune_publications(1)).removed == [2]
    assert await stored_prices() == [3, 4, 6]


async def test_a_draft_is_collected_and_stored_again_when_a_run_needs_it(
    opened, stored_prices, database, tmp_path, clock, monkeypatch
):
    write_file(tmp_path / "files/price", "price 7")
    monkeypatch.setattr("deskhand.project.versions._PRUNE_EVERY_SECONDS", 0.02)

    async def is_collected():
        return not await database.scan("SELECT 1 FROM file_contents")

    async with opened(published=False) as draft:
        await draft.runs.enqueue("job")
        clock.advance(seconds=GRACE)
        await draft.prune_publications()
        assert await stored_prices() == [7]
        await database.execute("DELETE FROM runs")
        await eventually(is_collected)
        run = await draft.runs.get(await draft.runs.enqueue("job"))
    async with opened() as replica:
        assert "job" in (await replica.definition(of=run)).processes


async def test_the_draft_whose_triggers_are_in_force_stays(shop, database, clock):
    assert await shop._versions.follow_draft_until_published()
    clock.advance(seconds=GRACE)
    await shop.prune_publications()
    assert len(await database.scan("SELECT 1 FROM snapshots")) == 1
    assert len(await database.scan("SELECT 1 FROM file_contents")) == len(FILES) + 1


async def test_a_rollback_to_one_that_is_pruned_meanwhile_is_refused(shop, publish, monkeypatch):
    await publish(1)
    await publish(2)
    make_live = shop._versions.publications.make_live

    async def late(*given):
        await shop.prune_publications(1)
        await make_live(*given)

    monkeypatch.setattr(shop._versions.publications, "make_live", late)
    with refused("not_found", "was pruned"):
        await shop.rollback(1)
    assert [(each.number, each.live) for each in await shop.publications()] == [(2, True)]


@pytest.mark.slow
async def test_pruning_on_one_replica_never_breaks_the_work_of_another(
    shop, opened, publish, database, clock
):
    chance = random.Random(1)
    await publish(0)

    async def soon(work):
        for _ in range(chance.randrange(40)):
            await asyncio.sleep(0)
        with suppress(NotFound):
            await work

    async with opened() as replica:
        for _ in range(25):
            await database.execute("DELETE FROM runs")
            clock.advance(seconds=GRACE)
            await asyncio.gather(
                publish(chance.randrange(4)),
                soon(replica.runs.enqueue("job")),
                soon(replica.prune_publications(1)),
                soon(replica.rollback(chance.choice(await numbers(shop)))),
            )
            assert sum(each.live for each in await shop.publications()) == 1
            used = "SELECT snapshot FROM publications UNION SELECT snapshot FROM runs"
            for (snapshot,) in await database.scan(used):
                assert "files/price" in await shop._versions.snapshots.files(snapshot)
            assert len(await database.scan("SELECT 1 FROM runs")) == 1


async def test_a_new_project_keeps_a_limited_number(tmp_path):
    scaffold.create(tmp_path)
    async with Project.open(tmp_path) as project:
        assert (await project.definition()).settings.publications.keep == 50

import asyncio

import pytest

from deskhand import errors
from deskhand.records import Access, Author, customers, events


async def add_one(inside):
    record = await inside.get("counters", "n")
    return await inside.set("counters", "n", (record.value if record else 0) + 1)


async def test_64_callers_on_one_key_all_succeed_in_few_attempts(replicas):
    attempts = []

    async def counted(inside):
        attempts.append(1)
        return await add_one(inside)

    saved = await asyncio.gather(*(replicas[n % 2].transact(counted) for n in range(64)))
    assert sorted((record.version, record.value) for record in saved) == [
        (n, n) for n in range(1, 65)
    ]
    assert len(attempts) <= 5 * 64


@pytest.mark.parametrize("read", ["get", "count"])
async def test_a_slow_transaction_is_not_starved_by_quick_writers(replicas, read):
    attempts, done = [], asyncio.Event()

    async def slow(inside):
        attempts.append(1)
        await (inside.get("counters", "n") if read == "get" else inside.count("counters"))
        await asyncio.sleep(0.03)
        await inside.set("reports", "r", 1)

    async def hammer():
        steps = 0
        while not done.is_set():
            await replicas[1].increment("counters", "n")
            steps += 1
        return steps

    hammering = asyncio.create_task(hammer())
    await replicas[0].transact(slow)
    done.set()
    assert await hammering == (await replicas[0].get("counters", "n")).value
    assert len(attempts) <= 6


async def test_others_write_while_its_code_runs_and_see_nothing_of_it(records):
    seen = []

    async def work(inside):
        saved = await add_one(inside.acting_as(Author(person="Mali")))
        seen.append(await records.count("counters"))
        if len(seen) == 1:
            await records.set("counters", "n", 10)
        return saved

    assert await records.transact(work) == await records.get("counters", "n")
    assert seen == [0, 1]
    changes = await records.history("counters", "n")
    assert [(each.value, each.author.person) for each in changes] == [(11, "Mali"), (10, None)]


async def test_an_error_undoes_it_but_one_from_a_stale_read_is_not_raised(records):
    async def work(inside):
        await inside.set("orders", "1", "paid")
        if not await inside.get("money", "m"):
            if money_comes:
                await records.set("money", "m", 1)
            raise LookupError
        return "done"

    money_comes = False
    with pytest.raises(LookupError):
        await records.transact(work)
    assert await records.collections() == {}
    money_comes = True
    assert await records.transact(work) == "done"


async def test_a_record_that_expires_meanwhile_is_read_again(records, clock):
    await records.set("holds", "h", 1, ttl=10)

    async def work(inside):
        held = await inside.get("holds", "h")
        clock.advance(seconds=11)
        return held

    assert await records.transact(work) is None


async def test_a_repeat_gives_the_first_result_even_if_it_would_now_fail(replicas):
    async def work(inside):
        return {"version": (await inside.set("a", "k", "ชา", if_version=0)).version}

    results = await asyncio.gather(
        *(each.transact(work, operation_id="1") for each in replicas * 2)
    )
    assert results == [{"version": 1}] * 4
    with pytest.raises(errors.VersionConflict):
        await replicas[0].transact(work, operation_id="2")


@pytest.mark.parametrize(
    ("result", "error"),
    [({1}, errors.InvalidJson), ("x" * 4 * 1024**2, errors.ValueTooLarge)],
    ids=["not JSON", "too large"],
)
async def test_a_result_that_cannot_be_kept_saves_nothing(records, result, error):
    async def work(inside):
        await add_one(inside)
        return result

    with pytest.raises(error):
        await records.transact(work, operation_id="1")
    assert await records.collections() == {}


async def test_erasure_reaches_a_kept_result(records, store):
    for name in ("c1", "c2"):
        await records.set("orders", name, f"{name}'s address", customer=name)

    async def work(inside):
        return [each.value for each in (await inside.query("orders")).records]

    for name in ("c1", "c2"):
        await records.transact(work, operation_id=name)
        await customers.erase_customer(store, name, Author())
        assert not await store.database.fetch(
            "SELECT 1 FROM record_operations WHERE value LIKE ?", f"%{name}%"
        )
        with pytest.raises(errors.CustomerErased):
            await records.transact(work, operation_id=name)


async def test_it_makes_up_to_a_thousand_writes(records):
    def adding(times):
        return lambda inside: asyncio.gather(*(inside.increment("a", "n") for _ in range(times)))

    with pytest.raises(errors.InvalidArguments, match="1,000"):
        await records.transact(adding(1001))
    await records.transact(adding(1000))
    assert (await records.get("a", "n")).value == 1000


async def test_rules_access_and_the_quota_apply(records, configure):
    await configure(quota={"records": 3}, collections={"used": {"write_once": True}})
    await records.set("used", "a", 1)

    def saving(*addresses):
        async def work(inside):
            for address in addresses:
                await inside.set(*address.split("/"), 1)

        return work

    limited = records.acting_as(Author(), Access(writable=frozenset({"x"})))
    for caller, addresses, error in [
        (records, ["x/1", "used/a"], errors.WriteOnce),
        (records, ["used/b", "used/b"], errors.WriteOnce),
        (records, ["x/1", "x/2", "x/3"], errors.QuotaExceeded),
        (limited, ["x/1", "y/1"], errors.CollectionReadOnly),
    ]:
        with pytest.raises(error):
            await caller.transact(saving(*addresses))
        assert await records.collections() == {"used": 1}
    await records.transact(saving("x/1", "x/2"))
    assert (await records.usage()).records == 3


async def test_its_records_refuse_what_would_escape_it(records):
    async def work(inside):
        for call in (
            inside.transact(add_one),
            inside.history("a", "k"),
            inside.set("a", "k", 1, operation_id="1"),
            inside.set("a", "copy", (await inside.set("a", "k", 1)).version),
        ):
            with pytest.raises(errors.InvalidArguments):
                await call
        return inside

    ended = await records.transact(work)
    with pytest.raises(errors.InvalidArguments, match="has ended"):
        await ended.set("a", "late", 1)
    assert (await records.list_keys("a")).keys == ["k"]


async def test_only_the_attempt_that_commits_starts_triggers(records, store):
    async with store.locked() as ledger:
        await events.watch(ledger.transaction, 1, "watcher", {"counters": ["created", "updated"]})
    await asyncio.gather(*(records.transact(add_one) for _ in range(3)))
    changes = [event.change for event in await events.pending(store.database, 1)]
    assert [(each["version"], each["previous"], each["value"]) for each in changes] == [
        (1, None, 1),
        (2, 1, 2),
        (3, 2, 3),
    ]

"""History, sweeping and erasure: what is kept, and what must go."""

import asyncio

from deskhand.config.data import DataAccess
from deskhand.records import Access, Author, customers


async def everything_stored(database):
    tables = ("records", "record_changes", "record_operations")
    return repr([[*map(tuple, await database.fetch(f"SELECT * FROM {t}"))] for t in tables])


async def test_each_change_is_kept_with_its_author(records):
    agent, person = Author(agent="support", conversation="c"), Author(person="manager")
    await records.acting_as(agent).set("leads", "k", {"a": 1})
    await records.acting_as(person).merge("leads", "k", {"b": 2})
    await records.delete("leads", "k")
    assert [(c.operation, c.author, c.value) for c in await records.history("leads", "k")] == [
        ("delete", Author(), None),
        ("merge", person, {"a": 1, "b": 2}),
        ("set", agent, {"a": 1}),
    ]


async def test_a_change_holds_the_expiry_and_the_customer_that_it_left(records):
    made = await records.set("leads", "k", 1, ttl="1h")
    await records.edit("leads", "k", 1, if_version=made.version, ttl="never", customer="anna")
    assert [(c.expires, c.customer) for c in await records.history("leads", "k")] == [
        (float("inf"), "anna"),
        (made.expires_at.timestamp(), None),
    ]


async def test_deletions_are_listed_for_as_long_as_history_lasts(records, clock):
    for key in ("a2", "b", "a1", "kept"):
        await records.set("leads", key, 1)
        if key != "kept":
            await records.acting_as(Author(person=f"of {key}")).delete("leads", key)
    newest, oldest = await records.deletions("leads", "a")
    assert (newest.key, newest.author.person, oldest.key) == ("a1", "of a1", "a2")
    assert [d.key for d in await records.deletions("leads", before=newest.version)] == ["b", "a2"]
    assert await records.emptied_collections() == []
    await records.delete("leads", "kept")
    assert await records.emptied_collections() == ["leads"]
    clock.advance(days=90)
    assert await records.deletions("leads") == []
    await records.sweep()
    assert await records.emptied_collections() == []


async def test_history_keeps_twenty_changes_for_ninety_days(records, database, clock):
    for n in range(70):
        await records.set("things", "k", n, ttl="never")
    assert [c.value for c in await records.history("things", "k")] == list(range(69, 49, -1))
    assert len(await database.fetch("SELECT 1 FROM record_changes")) < 40
    clock.advance(days=90)
    assert await records.history("things", "k") == []
    await records.sweep()
    assert not await database.fetch("SELECT 1 FROM record_changes")
    assert (await records.get("things", "k")).value == 69


async def test_values_leave_history_when_the_record_expires(records, database, clock):
    for key in ("left", "deleted", "reused"):
        await records.set("things", key, "secret", ttl="1h")
    await records.delete("things", "deleted")
    clock.advance(seconds=3600)
    await records.set("things", "reused", "fresh")
    for key, values in [("left", []), ("deleted", []), ("reused", ["fresh"])]:
        assert [c.value for c in await records.history("things", key) if c.has_value] == values
    assert await records.sweep() == 1
    assert "secret" not in await everything_stored(database)


async def test_lives_in_one_batch_each_keep_their_own_expiry(records, clock):
    await asyncio.gather(
        records.set("things", "k", "short", ttl="1m"),
        records.delete("things", "k"),
        records.set("things", "k", "long", ttl="1d"),
        records.delete("things", "k"),
    )
    clock.advance(seconds=60)
    assert [c.value for c in await records.history("things", "k") if c.has_value] == ["long"]


async def test_a_sweep_goes_on_until_all_that_expired_is_gone(records, clock):
    await asyncio.gather(*(records.set("things", str(n), n, ttl="1s") for n in range(1200)))
    await records.set("things", "kept", 1)
    clock.advance(seconds=1)
    assert await records.sweep() == 1200
    assert await records.collections() == {"things": 1}


async def test_erasing_a_customer_leaves_only_their_taken_keys(records, store, database):
    lists = DataAccess(write=["notes", "used"])
    agent = records.acting_as(Author(agent="support"), Access.of_agent(lists, "erased-one"))
    await records.set("orders", "1", {"a": "secret"})
    await records.merge("orders", "1", {"b": 1}, customer="erased-one", operation_id="1")
    await records.set("orders", "2", "kept", customer="other")
    await agent.set("notes", "theirs", "secret")
    await agent.set("notes", "replaced", "secret")
    await records.set("notes", "replaced", "kept")
    await agent.claim("used", "TEA10", "secret", operation_id="2")

    assert await customers.erase_customer(store, "erased-one", Author()) == 3

    stored = await everything_stored(database)
    assert "secret" not in stored
    assert "erased-one" not in stored
    assert await records.collections() == {"notes": 1, "orders": 1, "used": 1}
    assert not (await agent.claim("used", "TEA10", {})).claimed


async def test_a_lower_max_age_reaches_the_last_change_of_a_live_record(
    records, database, configure, clock
):
    for key in "ab":
        await records.acting_as(Author(person="manager")).set("leads", key, 1, ttl="30d")
    await configure(history={"max_age": "1d"})
    [change] = await records.history("leads", "a")
    assert (change.author.person, change.value) == ("manager", 1)
    clock.advance(days=2)
    await records.sweep()
    assert "manager" not in await everything_stored(database)
    assert await records.count("leads") == 2

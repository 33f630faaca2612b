"""The store's promises about single records, on both databases."""

import asyncio
import json
from datetime import timedelta

import pytest

from deskhand.records import Access, Author, Records, Store
from tests.support.projects import refused


def nested(levels):
    return json.loads("[" * levels + "]" * levels)


async def test_a_value_comes_back_as_it_went_in(records):
    values = [
        None,
        False,
        0,
        -0.5,
        "",
        "a\0b",
        2**64 + 1,
        {"z": 1, "a": {"я": "ชา 🍵"}},
        nested(64),
    ]
    for value in values:
        await records.set("things", "k", value)
        assert json.dumps((await records.get("things", "k")).value) == json.dumps(value)


async def test_bad_input_is_refused_and_writes_nothing(records):
    circle = []
    circle.append(circle)
    for collection in ["", "a b", "a*", "a/b", "x" * 65, None]:
        with refused("invalid_collection"):
            await records.set(collection, "k", 1)
    for key in ["", "  ", "a\nb", "a\0", "я" * 257, "\ud800", 7]:
        with refused("invalid_key"):
            await records.set("things", key, 1)
    for value in [float("nan"), [float("inf")], "\ud800", {1: 2}, {"a"}, b"a", 10**5000]:
        with refused("invalid_json"):
            await records.set("things", "k", value)
    for value in ["x" * 256 * 1024, nested(65), circle]:
        with refused("value_too_large"):
            await records.set("things", "k", value)
    for option in [{"ttl": "soon"}, {"ttl": 0}, {"ttl": -1}, {"customer": ""}, {"if_version": "1"}]:
        with refused("invalid_arguments"):
            await records.set("things", "k", 1, **option)
    assert await records.collections() == {}


async def test_the_limits_themselves_are_allowed(records):
    await records.set("ชาเขียว_" + "x" * 56, "я" * 256, "x" * (256 * 1024 - 2))
    assert (await records.usage()).bytes == 512 + 256 * 1024


async def test_keys_are_trimmed_composed_and_case_sensitive(records):
    await records.set("things", " cafe\u0301 ", 1)
    assert (await records.get("things", "café")).key == "café"
    assert await records.get("things", "CAFÉ") is None


async def test_a_version_never_repeats_for_its_key(records, clock):
    versions = [(await records.set("things", "k", 1)).version]
    await records.delete("things", "k")
    versions.append((await records.set("things", "k", 1, ttl="1s")).version)
    clock.advance(days=365)
    await records.sweep()
    versions.append((await records.set("things", "k", 1)).version)
    assert versions == sorted(set(versions))


async def test_if_version_lets_one_of_two_editors_through(records):
    first = await records.set("leads", "k", {}, if_version=0)
    edits = [records.set("leads", "k", n, if_version=first.version) for n in (1, 2)]
    won, lost = await asyncio.gather(*edits, return_exceptions=True)
    assert (won.value, lost.code) == (1, "version_conflict")
    with refused("version_conflict"):
        await records.delete("leads", "k", if_version=first.version)


async def test_an_edit_replaces_the_value_and_keeps_the_rest(records, clock):
    first = await records.set("leads", "k", {"a": 1}, ttl="1h", customer="c1")
    clock.advance(seconds=5)
    edited = await records.edit("leads", "k", {"b": 2}, if_version=first.version)
    assert (edited.value, edited.customer, edited.expires_at) == ({"b": 2}, "c1", first.expires_at)
    assert [change.operation for change in await records.history("leads", "k")] == ["edit", "set"]
    edited = await records.edit("leads", "k", 3, if_version=edited.version, ttl="1m")
    assert edited.expires_at - edited.updated_at == timedelta(minutes=1)


async def test_an_edit_is_refused_once_its_record_has_changed_or_gone(records, clock):
    first = await records.set("leads", "k", 1)
    second = await records.set("leads", "k", 2, ttl="1s")
    with refused("version_conflict", f"version {second.version}"):
        await records.edit("leads", "k", 3, if_version=first.version)
    with refused("invalid_arguments", "if_version"):
        await records.edit("leads", "k", 3, if_version=None)
    assert await records.get("leads", "k") == second
    clock.advance(seconds=1)
    with refused("version_conflict", "does not exist"):
        await records.edit("leads", "k", 3, if_version=second.version)


async def test_an_edit_obeys_the_collections_rules(records, configure):
    await configure(collections={"used": {"write_once": True}, "n": {"schema": {"type": "number"}}})
    for collection, code in [("used", "write_once"), ("n", "schema_violation")]:
        saved = await records.set(collection, "k", 1)
        with refused(code):
            await records.edit(collection, "k", "text", if_version=saved.version)


async def test_an_overwrite_keeps_the_customer_and_the_time_of_creation(records, clock):
    first = await records.set("orders", "1", 1, customer="c1")
    clock.advance(seconds=5)
    second = await records.set("orders", "1", 2)
    assert (second.customer, second.created_at) == ("c1", first.created_at)
    assert second.updated_at - first.updated_at == timedelta(seconds=5)


async def test_an_expired_record_is_gone_before_any_sweep(records, clock):
    await records.claim("seats", "12A", "first", owner="a", ttl="60s")
    clock.advance(seconds=59)
    assert await records.get("seats", "12A")
    clock.advance(seconds=1)
    assert await records.get("seats", "12A") is None
    assert (await records.list_keys("seats")).keys == (await records.query("seats")).records == []
    assert await records.count("seats") == (await records.usage()).records == 0
    assert (await records.claim("seats", "12A", "second", owner="b")).created


async def test_the_ttl_is_the_callers_else_the_collections_else_the_projects(records, configure):
    await configure(collections={"orders": {"ttl": "180d"}, "used": {"write_once": True}})

    async def life(collection, **options):
        record = await records.set(collection, "k", 1, **options)
        return record.expires_at and record.expires_at - record.updated_at

    assert await life("orders", ttl=timedelta(hours=1)) == timedelta(hours=1)
    assert await life("orders") == timedelta(days=180)
    assert await life("other") == timedelta(days=30)
    assert await life("used") is await life("other", ttl="never") is None


async def test_racing_claims_store_only_the_winner(records):
    results = await asyncio.gather(*(records.claim("seats", "12A", n) for n in range(20)))
    [winner] = [n for n, result in enumerate(results) if result.claimed]
    assert (await records.get("seats", "12A")).value == winner


async def test_an_owners_repeat_wins_but_changes_nothing(records):
    await records.claim("seats", "12A", "first", owner="a")
    repeat = await records.claim("seats", "12A", "second", owner="a")
    assert (repeat.claimed, repeat.created) == (True, False)
    assert (await records.get("seats", "12A")).value == "first"
    assert not (await records.claim("seats", "12A", "third", owner="b")).claimed


async def test_a_named_owner_cannot_pass_for_a_run(records):
    run = records.acting_as(Author(run="r1"), Access(run_owner="r1"))
    assert (await run.claim("seats", "12A", 1)).created
    assert (await run.claim("seats", "12A", 1)).claimed
    for owner in ("r1", "run:r1"):
        assert not (await records.claim("seats", "12A", 1, owner=owner)).claimed


async def test_overwriting_a_claim_keeps_its_owner_and_its_life(records):
    await records.claim("seats", "12A", 1, owner="a", ttl="never")
    assert (await records.set("seats", "12A", 2)).expires_at is None
    assert (await records.claim("seats", "12A", 3, owner="a")).claimed
    assert (await records.set("seats", "12A", 4, ttl="1h")).expires_at is not None


async def test_merges_keep_each_others_fields_and_the_expiry(records, clock):
    first = await records.set("leads", "k", {"phone": "1"}, ttl="1h")
    clock.advance(seconds=10)
    await asyncio.gather(*(records.merge("leads", "k", {name: None}) for name in "ab"))
    merged = await records.get("leads", "k")
    assert merged.value == {"phone": "1", "a": None, "b": None}
    assert merged.expires_at == first.expires_at


async def test_merge_and_increment_refuse_a_value_of_another_kind(records):
    await records.set("things", "k", True)
    with refused("invalid_arguments", "not an object"):
        await records.merge("things", "k", {"a": 1})
    with refused("invalid_arguments", "not a number"):
        await records.increment("things", "k")


async def test_an_increment_stops_at_its_maximum(records):
    results = await asyncio.gather(*(records.increment("n", "k", maximum=100) for _ in range(300)))
    assert [result.value for result in results if result.incremented] == list(range(1, 101))
    assert (await records.get("n", "k")).value == 100


async def test_decimal_steps_add_up_as_written(records):
    await records.increment("n", "k", 0.1)
    assert (await records.increment("n", "k", 0.2, maximum=0.3)).value == 0.3


async def test_a_replayed_write_returns_its_first_result(records, configure):
    def writes():
        return [
            records.set("things", "set", 1, operation_id="1"),
            records.claim("things", "claim", 1, operation_id="2"),
            records.claim("things", "claim", 1, operation_id="3"),
            records.increment("things", "count", operation_id="4"),
            records.increment("things", "count", operation_id="4"),
            records.merge("things", "merge", {"a": 1}, operation_id="5"),
            records.delete("things", "set", operation_id="6"),
        ]

    first = await asyncio.gather(*writes())
    await records.delete("things", "claim")
    await records.set("things", "set", "later")
    await configure(saving=False)
    assert await asyncio.gather(*writes()) == first
    found = {record.key: record.value for record in (await records.query("things")).records}
    assert found == {"count": 1, "merge": {"a": 1}, "set": "later"}
    with refused("invalid_arguments", "another write"):
        await records.set("things", "other", 1, operation_id="1")


async def test_a_runs_operation_ids_outlive_history(records, clock):
    run = records.acting_as(Author(run="r1"))
    await run.increment("n", "k", ttl="never", operation_id="1")
    clock.advance(days=1000)
    await records.sweep()
    assert (await run.increment("n", "k", operation_id="1")).value == 1


async def test_a_refused_write_does_not_fail_its_neighbours(records):
    writes = [records.set("things", str(n), n, if_version=n % 2 * 99) for n in range(10)]
    await asyncio.gather(*writes, return_exceptions=True)
    assert (await records.list_keys("things")).keys == list("02468")


async def test_projects_in_one_database_do_not_mix(records, database):
    other = Records(await Store.open(database, 2))
    await records.claim("seats", "12A", 1, operation_id="1")
    assert await other.get("seats", "12A") is None
    assert (await other.claim("seats", "12A", 2, operation_id="1")).created
    assert (await other.get("seats", "12A")).value == 2


@pytest.mark.parametrize("method", ["get", "history", "delete"])
async def test_a_datastore_that_is_off_is_an_error(records, store, method):
    store.on = False
    with refused("storage_unavailable"):
        await getattr(records, method)("things", "k")

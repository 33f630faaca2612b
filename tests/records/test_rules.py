"""Access, the saving switch, collection rules and the quota."""

import asyncio

import pytest

from deskhand.config.data import DataAccess
from deskhand.records import Access, Author
from tests.support.projects import refused

PROMO = {
    "codes": {"key_case": "upper"},
    "used": {"key_case": "upper", "write_once": True, "keys_from": "codes"},
}


@pytest.fixture
def agent(records):
    lists = DataAccess(read=["orders"], write=["leads", "used"], own_only=["orders", "leads"])
    return lambda customer: records.acting_as(Author(agent="a"), Access.of_agent(lists, customer))


async def test_an_agent_is_held_to_its_lists(agent):
    with refused("collection_not_allowed", "leads, orders, used"):
        await agent("c1").get("codes", "k")
    with refused("collection_not_allowed"):
        await agent("c1").list_keys("codes")
    with refused("collection_not_allowed"):
        await agent("c1").history("orders", "1")
    with refused("collection_read_only", "leads, used"):
        await agent("c1").claim("orders", "1", {})


async def test_own_only_hides_other_customers_records_and_those_of_none(records, agent):
    await records.set("leads", "theirs", 1, customer="c2")
    await records.set("leads", "nobodys", 1)
    assert (await agent("c1").set("leads", "mine", 1)).customer == "c1"
    assert (await agent("c1").list_keys("leads")).keys == ["mine"]
    assert await agent("c1").count("leads", [("", "eq", 1)]) == 1
    for key in ("theirs", "nobodys"):
        assert await agent("c1").get("leads", key) is None
        assert not (await agent("c1").claim("leads", key, 2)).claimed
        assert not await agent("c1").delete("leads", key)
        with refused("not_your_record"):
            await agent("c1").set("leads", key, 2)
        assert (await records.get("leads", key)).value == 1


async def test_with_no_customer_own_only_shows_nothing_and_refuses_writes(records, agent):
    await records.set("leads", "nobodys", 1)
    assert await agent(None).get("leads", "nobodys") is None
    assert (await agent(None).list_keys("leads")).keys == []
    with refused("customer_required"):
        await agent(None).claim("leads", "new", 1)


async def test_with_saving_off_reads_and_deletes_still_work(records, configure):
    await records.set("things", "k", {})
    await configure(saving=False)
    for write in (records.set, records.claim, records.merge):
        with refused("saving_disabled"):
            await write("things", "k", {})
    assert await records.get("things", "k")
    assert await records.delete("things", "k")


async def test_a_used_code_cannot_be_used_again_by_any_route(records, agent, configure):
    await configure(collections=PROMO)
    await records.set("codes", "Tea10", {})
    assert (await agent("c1").claim("used", "tea10", {})).claimed
    assert not (await agent("c1").claim("used", "TEA10", {})).claimed
    for write in (agent("c1").set, records.merge):
        with refused("write_once"):
            await write("used", "tea10", {})
    with refused("unknown_key"):
        await agent("c1").claim("used", "INVENTED", {})
    assert (await records.list_keys("used", "te")).keys == ["TEA10"]
    assert await records.delete("used", "tea10")


async def test_keys_from_refuses_an_expired_or_another_customers_key(
    records, agent, configure, clock
):
    await configure(collections=PROMO)
    await records.set("codes", "OLD", {}, ttl="1s")
    await records.set("codes", "VIP", {}, customer="c2")
    clock.advance(seconds=1)
    for customer, code in [("c1", "OLD"), ("c1", "VIP"), (None, "VIP")]:
        with refused("unknown_key"):
            await agent(customer).claim("used", code, {})
    assert (await agent("c2").claim("used", "VIP", {})).claimed


async def test_key_case_cannot_be_turned_on_over_keys_it_would_hide(records, configure):
    await records.set("codes", "tea10", {})
    with refused("invalid_project", "tea10"):
        await configure(collections=PROMO)
    assert await records.delete("codes", "tea10")
    await configure(collections=PROMO)
    assert (await records.set("codes", "tea10", {})).key == "TEA10"


async def test_the_schema_judges_the_value_that_a_merge_would_leave(records, configure):
    schema = {"required": ["phone"], "properties": {"phone": {"type": "string"}}}
    await configure(collections={"leads": {"schema": schema}})
    with refused("schema_violation", "phone"):
        await records.set("leads", "k", {})
    await records.set("leads", "k", {"phone": "1"})
    await records.merge("leads", "k", {"note": "call"})
    with refused("schema_violation", "phone"):
        await records.merge("leads", "k", {"phone": 1})


async def test_a_write_is_judged_in_order(records, agent, configure):
    await records.set("used", "HELD", {})
    await configure(saving=False, collections=PROMO, quota={"records": 1})
    with refused("collection_read_only"):
        await agent("c1").claim("orders", "1", {})
    with refused("saving_disabled"):
        await agent("c1").claim("used", "HELD", {})
    await configure(collections=PROMO, quota={"records": 1})
    assert not (await agent("c1").claim("used", "HELD", {})).claimed
    with refused("unknown_key"):
        await agent("c1").claim("used", "FREE", {})
    with refused("quota_exceeded"):
        await agent("c1").claim("leads", "FREE", {})


async def test_the_quota_is_exact_and_frees_what_has_expired(records, configure, clock):
    await configure(quota={"records": 600})
    for batch in "ab":
        writes = [records.set("things", f"{batch}{n}", n, ttl="1m") for n in range(700)]
        await asyncio.gather(*writes, return_exceptions=True)
        assert await records.count("things", prefix=batch) == 600
        clock.advance(seconds=60)


async def test_past_the_quota_writes_that_do_not_grow_still_work(records, configure):
    await records.set("things", "k", "long value")
    await configure(quota={"size": 5, "records": 0})
    await records.set("things", "k", "same  size")
    await records.set("things", "k", "shorter")
    with refused("quota_exceeded"):
        await records.set("things", "k", "shorter+")
    assert await records.delete("things", "k")


@pytest.mark.parametrize("schema", [{"multipleOf": 0.5}, {"$ref": "#"}])
async def test_a_value_that_cannot_be_checked_spares_its_batch(records, configure, schema):
    await configure(collections={"prices": {"schema": schema}})
    unchecked, other = await asyncio.gather(
        records.set("prices", "k", 10**400), records.set("notes", "k", 1), return_exceptions=True
    )
    assert unchecked.code == "schema_violation"
    assert other.value == 1

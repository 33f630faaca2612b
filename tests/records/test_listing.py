import asyncio

import pytest

from tests.support.projects import refused

ORDERS = {
    "1": {"total": 5, "status": "new", "tags": ["gift"], "to": {"city": "Тверь"}},
    "2": {"total": 2**64 + 1, "status": "shipped", "paid": True},
    "3": {"total": "5", "status": 'say "new"', "paid": 1, "note": None},
    "4": 5,
}


async def fill(records, collection, values):
    await asyncio.gather(*(records.set(collection, key, value) for key, value in values.items()))


async def test_a_prefix_is_literal_and_collections_do_not_mix(records):
    keys = ["vip_1", "vipX1", "VIP_2", "vip_🍵", "vip%", "\ud7ff1", "\ue000", "\U0010ffff1"]
    await fill(records, "lead", dict.fromkeys(keys))
    await records.set("leads", "vip_3", None)
    for prefix in ["vip_", "vip%", "", "\ud7ff", "\U0010ffff"]:
        expected = sorted((key for key in keys if key.startswith(prefix)), key=str.encode)
        assert (await records.list_keys("lead", prefix)).keys == expected


async def test_a_cursor_walks_every_key_once(records):
    await fill(records, "things", {f"{n:02}": n for n in range(60)})
    first = await records.list_keys("things", limit=30)
    second = await records.list_keys("things", limit=30, cursor=first.cursor)
    assert (first.truncated, second.truncated) == (True, False)
    assert first.keys + second.keys == [f"{n:02}" for n in range(60)]


async def test_lists_that_wait_together_each_get_their_own_page(records, clock):
    await fill(records, "things", dict.fromkeys(["a", "a 1", "a!", "b1", "b2"]))
    await records.set("things", "b0", None, ttl="1s")
    await records.set("others", "a9", None)
    clock.advance(seconds=1)
    after_a = (await records.list_keys("things", limit=1)).cursor
    pages = await asyncio.gather(
        records.list_keys("things", "b"),
        records.list_keys("things", "c"),
        records.list_keys("things", limit=2, cursor=after_a),
        records.list_keys("others"),
    )
    assert [page.keys for page in pages] == [["b1", "b2"], [], ["a 1", "a!"], ["a9"]]
    assert [page.truncated for page in pages] == [False, False, True, False]


async def test_each_condition(records):
    await fill(records, "orders", ORDERS)
    for condition, keys in [
        (("total", "eq", 5.0), "1"),
        (("paid", "eq", True), "2"),
        (("total", "eq", 2**64), ""),
        (("status", "ne", "new"), "234"),
        (("total", "lt", 6), "1"),
        (("total", "lte", "5"), "3"),
        (("total", "gt", 2**64), "2"),
        (("total", "gte", 5), "12"),
        (("status", "in", ["new", "shipped"]), "12"),
        (("status", "contains", '"new'), "3"),
        (("tags", "contains", "gift"), "1"),
        (("to.city", "starts_with", "Тв"), "1"),
        (("tags.0", "eq", "gift"), "1"),
        (("note", "exists"), "3"),
        ({"field": "note", "op": "exists", "value": False}, "124"),
        (("", "eq", 5), "4"),
    ]:
        found = await records.query("orders", [condition])
        assert "".join(record.key for record in found.records) == keys, condition
    both = [("status", "eq", "new"), ("paid", "exists")]
    assert await records.count("orders", both) == 0
    assert await records.count("orders", both, match="any") == 3


@pytest.mark.parametrize("descending", [False, True])
async def test_ordered_pages_cover_ties_and_put_missing_fields_last(records, descending):
    values = {f"{n:03}": {"rank": n % 7} if n % 50 else {} for n in range(600)}
    await fill(records, "things", values)

    async def walk(**options):
        keys, cursor = [], None
        while cursor or not keys:
            page = await records.query(
                "things", descending=descending, limit=110, cursor=cursor, **options
            )
            keys, cursor = keys + [record.key for record in page.records], page.cursor
        return keys

    by_key = sorted(values, reverse=descending)
    ranked = sorted(filter(values.get, by_key), key=lambda k: values[k]["rank"], reverse=descending)
    assert await walk() == by_key
    assert await walk(order_by="rank") == ranked + [key for key in by_key if not values[key]]


@pytest.mark.parametrize("descending", [False, True])
async def test_pages_of_matches_span_small_and_large_values(records, descending):
    values = {f"{n:03}": {"odd": n % 2, "text": "x" * 9000 * (n < 40)} for n in range(330)}
    await fill(records, "things", values)
    where, options = [("odd", "eq", 1)], {"descending": descending, "limit": 100}
    first = await records.query("things", where, **options)
    second = await records.query("things", where, cursor=first.cursor, **options)
    expected = sorted((key for key in values if values[key]["odd"]), reverse=descending)
    assert [record.key for record in first.records + second.records] == expected
    assert (second.cursor, await records.count("things", where)) == (None, 165)


async def test_a_wrong_query_names_its_cause(records):
    for options, cause in [
        ({"where": [("a", "equals", 1)]}, "not an op"),
        ({"where": [("a", "in", 1)]}, "takes a list"),
        ({"where": ["nonsense"]}, "not a condition"),
        ({"cursor": "nonsense"}, "not a cursor"),
        ({"limit": 0}, "1 to 1000"),
    ]:
        with refused("invalid_arguments", cause):
            await records.query("orders", **options)


async def test_a_query_of_the_wrong_shape_is_refused(records):
    await records.set("orders", "1", {"total": 5})
    for arguments in ({"where": None}, {"where": {"total": 5}}, {"order_by": 5}):
        with refused("invalid_arguments", next(iter(arguments))):
            await records.query("orders", **arguments)

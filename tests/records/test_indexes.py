"""An index changes what an answer costs, and never the answer."""

import asyncio
import random

import pytest

from deskhand.records import Access, Author, customers, index_search, indexes, indexing, upkeep
from deskhand.records.bulk import BulkRow
from tests.support.waiting import eventually

CELLS = [
    *(0, -1, -1.5, -10, 5, 5.0, 300, 2**70, 2**70 + 1, "5", "1 250,50 ₽", "1,250", "n/a"),
    *("11.05.2026", "2026-05-11T23:30Z", "2026-05-12", "2026-05-11 09:00"),
    *("Green tea", "green TEA", "tea, black", "teapot", "Ёж", "ชาเขียวร้อน", "ชา", "绿茶", "a\0b"),
    *("", " ", None, True, ["green", "tea"], {"x": 5}),
]
COMPARABLE = {
    "number": [0, 5, -1.5, 2**70, "300"],
    "date": ["2026-05-11", "2026-05-12", "2026-05-11T09:00"],
    "text": ["green tea", "T", "еж", 5],
    None: [5, "green"],
}
WORDS = ["TEA", "tea green", "ชา", "เขียว ชา", "ช", "茶", "еж", "5", ""]
OPS = ["eq", "ne", "in", "lt", "lte", "gt", "gte", "matches", "starts_with", "contains", "exists"]


def a_condition(chance, types):
    path, op = chance.choice("aabbc"), chance.choice(OPS)
    operands = {
        **dict.fromkeys(["eq", "ne"], CELLS),
        **dict.fromkeys(["matches", "contains"], WORDS),
        "in": [chance.sample(CELLS, chance.randrange(5))],
        "starts_with": ["Gre", "tea", "", "ชา", "1"],
        "exists": [True, False],
    }
    return path, op, chance.choice(operands.get(op, COMPARABLE[types.get(path)]))


async def everything(records, where, options, order):
    pages = [await records.query("c", where, **options, **order)]
    while cursor := pages[-1].cursor:
        pages.append(await records.query("c", where, cursor=cursor, **options, **order))
    counted = await records.tally("c", where, **options)
    assert counted.count == sum(len(page.records) for page in pages)
    return [([record.key for record in page.records], page.cursor) for page in pages], counted


async def write_some(records, chance, count):
    for _ in range(count):
        key = f"{chance.choice('xy')}{chance.randrange(20)}"
        value = {path: chance.choice(CELLS) for path in "abc" if chance.random() < 0.9}
        if chance.random() < 0.15:
            await records.delete("c", key)
        else:
            ttl, customer = chance.choice(["1h", "never"]), chance.choice(["ann", "bob", None])
            await records.set("c", key, value, ttl=ttl, customer=customer)


async def entries_of(store):
    return await store.database.fetch("SELECT key, entry FROM record_index_entries")


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, 3))])
async def test_indexed_answers_equal_scanned_ones(
    store, records, configure, clock, monkeypatch, seed
):
    chance = random.Random(seed)
    monkeypatch.setattr(indexing, "_STEP_RECORDS", 9)
    monkeypatch.setattr(index_search, "_CHUNK_ROWS", 7)
    monkeypatch.setattr(index_search, "_SMALL_SPAN", 3)
    await write_some(records, chance, 40)
    for _ in range(5):
        types = {path: chance.choice(["number", "date", "text"]) for path in "ab"}
        locale, zone = chance.choice([("ru", "Europe/Moscow"), ("en", "UTC")])
        await configure(collections={"c": {"fields": types}}, locale=locale, timezone=zone)
        for _ in range(2):
            await indexing.step(store)
            await write_some(records, chance, 4)
        await indexing.catch_up(store)
        await records.transact(lambda inside: write_some(inside, chance, 12))
        await customers.erase_customer(store, chance.choice(["bob", "eve", "joe"]), Author())
        clock.advance(seconds=2100)
        for _ in range(24):
            monkeypatch.setattr(index_search, "_SMALL_RANGE", chance.choice([1, 8, 100]))
            where = [a_condition(chance, types) for _ in range(chance.choice([0, 1, 1, 1, 2, 3]))]
            options = {
                "match": chance.choice(["all", "all", "any"]),
                "prefix": chance.choice(["", "", "x"]),
            }
            order = {
                "order_by": chance.choice([None, None, "a", "a", "b", "c"]),
                "descending": chance.random() < 0.5,
                "limit": chance.choice([3, 10]),
            }
            own = Access(own_only=frozenset("c"), customer="ann")
            reader = records.acting_as(Author(), chance.choice([None, None, own]))
            asked = where, options, order
            # A transaction scans.
            scanned, total = await reader.transact(lambda r, asked=asked: everything(r, *asked))
            indexed, counted = await everything(reader, *asked)
            assert (indexed, counted.count) == (scanned, total.count), (types, asked)
            for path in types.keys() & total.unreadable.keys():
                assert counted.unreadable[path] == total.unreadable[path], (types, asked)
    await records.sweep()
    assert {key for key, _ in await entries_of(store)} == set((await records.list_keys("c")).keys)
    await configure()
    await records.sweep()
    assert not await entries_of(store)


async def test_an_index_is_built_in_the_background(store, records, configure):
    await asyncio.gather(*(records.set("c", f"{n}", {"price": f"{n}"}) for n in range(30)))

    async def is_ready():
        return [index.state for index in await indexes.load(store.database.fetch, 1)] == ["ready"]

    async with upkeep.sweeping(store):
        await configure(collections={"c": {"fields": {"price": "number"}}})
        assert await records.count("c", [("price", "lt", 10)]) == 10
        await eventually(is_ready)
    assert await records.count("c", [("price", "lt", 10)]) == 10
    assert len(await entries_of(store)) == 30


async def test_an_import_reaches_the_index(records, configure):
    await configure(collections={"c": {"fields": {"price": "number"}}})
    await records.set("c", "0", {"price": 500})
    rows = [BulkRow(f"Row {n}", f"{n}", f'{{"price":{n}}}', None, None) for n in range(30)]
    await records.bulk_set("c").run([rows[:20], rows[20:]], dry_run=False)
    assert await records.count("c", [("price", "lt", 10)]) == 10
    dearest = await records.query("c", order_by="price", descending=True, limit=1)
    assert dearest.records[0].key == "29"


async def test_erasure_reaches_an_index_that_is_being_dropped(store, records, configure):
    await configure(collections={"c": {"fields": {"name": "text"}}})
    await records.set("c", "1", {"name": "Ann Lee"}, customer="ann")
    await configure()
    assert await entries_of(store)
    await customers.erase_customer(store, "ann", Author())
    assert not await entries_of(store)


async def test_an_index_that_is_dropped_under_a_query_is_not_believed(
    store, records, configure, monkeypatch
):
    await configure(collections={"c": {"fields": {"price": "number"}}})
    await records.set("c", "1", {"price": 5})
    first = index_search.IndexSearch.first

    async def drop_and_search(*arguments):
        await configure()
        await indexing.catch_up(store)
        return await first(*arguments)

    monkeypatch.setattr(index_search.IndexSearch, "first", drop_and_search)
    assert len((await records.query("c", order_by="price")).records) == 1


async def test_a_query_outlives_an_entry_whose_record_is_gone(records, configure, monkeypatch):
    await configure(collections={"c": {"fields": {"price": "number"}}})
    for key in "123":
        await records.set("c", key, {"price": 5})
    first = index_search.IndexSearch.first

    async def undeclare_delete_and_search(*arguments):
        await configure()
        await records.delete("c", "1")
        return await first(*arguments)

    monkeypatch.setattr(index_search.IndexSearch, "first", undeclare_delete_and_search)
    page = await records.query("c", order_by="price", limit=1)
    assert [record.key for record in page.records] == ["2"]

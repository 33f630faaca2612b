import asyncio
from random import Random

import pytest

from deskhand import errors
from deskhand.records import Access, Author, spans


async def fill(records, keys):
    await asyncio.gather(*(records.set("codes", key, f"of {key}", ttl="never") for key in keys))


def take(records, inside, **options):
    if inside:
        return records.transact(lambda each: each.take("codes", into="given", **options))
    return records.take("codes", into="given", **options)


async def test_each_key_goes_to_one_caller_inside_a_transaction_or_not(replicas):
    keys = [f"c{n:02}" for n in range(20)]
    await fill(replicas[0], keys)
    taken = await asyncio.gather(*(take(replicas[n % 2], n % 3 == 0) for n in range(24)))
    assert sorted((each.key, each.value) for each in taken if each.taken) == [
        (key, f"of {key}") for key in keys
    ]


async def test_the_claim_is_as_asked_and_a_repeat_takes_no_more(records, clock):
    await fill(records, ["a1", "b1", "b2"])
    asked = {"prefix": "b", "value": {"for": 7}, "customer": "c7", "ttl": 60, "operation_id": "1"}
    first = await take(records, False, **asked)
    assert (first.key, await take(records, False, **asked)) == ("b1", first)
    [claim] = (await records.query("given")).records
    assert (claim.key, claim.value, claim.customer) == ("b1", {"for": 7}, "c7")
    clock.advance(seconds=60)
    assert await records.count("given") == 0


@pytest.mark.parametrize("inside", [False, True])
async def test_it_needs_access_to_both_collections(records, inside):
    await fill(records, ["a"])
    for access in (Access(readable=frozenset({"given"})), Access(readable=frozenset({"codes"}))):
        with pytest.raises(errors.CollectionNotAllowed):
            await take(records.acting_as(Author(), access), inside)


@pytest.mark.parametrize("key_case", [None, "upper"])
async def test_it_finds_the_first_free_key_as_keys_come_go_and_expire(
    records, configure, clock, key_case
):
    await configure(collections={"given": {"key_case": key_case}})
    random, keys = Random(1), [prefix + digit for prefix in "ab" for digit in "12345"]
    await fill(records, keys[::2])
    for _ in range(100):
        key, ttl = random.choice(keys), random.choice([2, "never"])
        match random.randrange(8):
            case 0 | 1:
                await records.set("codes", key, 0, ttl=ttl)
            case 2:
                await records.delete(random.choice(["codes", "given", "given"]), key)
            case 3:
                clock.advance(seconds=1)
            case _:
                prefix = random.choice(["", "a", "b"])
                given = {each.lower() for each in (await records.list_keys("given")).keys}
                free = set((await records.list_keys("codes", prefix)).keys) - given
                taken = await take(records, random.random() < 0.5, prefix=prefix, ttl=ttl)
                assert taken.key == min(free, default=None)


@pytest.mark.parametrize("inside", [False, True])
async def test_a_late_take_reads_no_more_keys_than_the_first(records, monkeypatch, inside):
    await fill(records, [f"{n:03}" for n in range(60)])
    page, read = spans.page, []

    async def counted(*arguments):
        rows = await page(*arguments)
        read[-1] += len(rows)
        return rows

    monkeypatch.setattr(spans, "page", counted)
    for _ in range(61):
        read.append(0)
        await take(records, inside)
    assert max(read) == read[0] < 15


async def test_takes_in_one_commit_see_the_writes_between_them(records, configure):
    await configure(collections={"given": {"key_case": "upper"}})
    await fill(records, ["A", "a", "b", "c", "d", "e"])
    results = await asyncio.gather(
        *(take(records, False) for _ in range(3)),
        records.delete("given", "b"),
        records.delete("codes", "d"),
        *(take(records, False) for _ in range(3)),
    )
    assert [each.key for each in results[:3] + results[5:]] == ["A", "b", "c", "b", "e", None]


async def test_a_key_kept_for_one_customer_is_passed_over_by_others(records, configure):
    await configure(collections={"given": {"keys_from": "codes"}})
    await records.set("codes", "a", 0, customer="c1")
    await fill(records, ["b", "c"])
    results = await asyncio.gather(*(take(records, False, customer=c) for c in ("c2", "c1", "c1")))
    assert [each.key for each in results] == ["b", "a", "c"]

import asyncio


async def test_callers_on_one_key_all_succeed_in_few_attempts(records):
    attempts = []

    async def add_one(inside):
        attempts.append(1)
        record = await inside.get("counters", "n")
        return await inside.set("counters", "n", (record.value if record else 0) + 1)

    saved = await asyncio.gather(*(records.transact(add_one) for _ in range(64)))
    assert sorted((record.version, record.value) for record in saved) == [
        (n, n) for n in range(1, 65)
    ]
    assert len(attempts) <= 3 * 64


async def test_takes_inside_and_outside_share_a_pool(records):
    for n in range(10):
        await records.set("codes", f"c{n}", n)

    async def work(inside):
        await inside.count("given")
        await inside.list_keys("codes")
        return (await inside.take("codes", into="given")).key

    keys = await asyncio.gather(*(records.transact(work, operation_id=f"{n}") for n in range(5)))
    assert sorted(keys) == ["c0", "c1", "c2", "c3", "c4"]
    assert await records.transact(work, operation_id="2") == keys[2]
    await records.delete("given", "c1")
    assert [(await records.take("codes", into="given")).value for _ in range(7)] == [
        1,
        5,
        6,
        7,
        8,
        9,
        None,
    ]

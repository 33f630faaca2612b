"""The work of an operation must not grow with the records that it does not touch."""

import asyncio

import pytest

from deskhand.db import open_database
from deskhand.records import Author, history


@pytest.fixture
def database_url(tmp_path):
    """SQLite can count the steps of its statements."""
    return f"sqlite:///{tmp_path}/test.db"


async def test_deletes_overwrites_and_sweeps_do_not_walk_the_project(database, records, clock):
    async def steps():
        counted = []
        database._writer.set_progress_handler(lambda: counted.append(1), 100)
        for number in range(21):
            await records.set("orders", "busy", number)
        await records.delete("orders", "busy")
        await records.set("orders", "brief", 1, ttl="1s", operation_id=str(clock()))
        clock.advance(days=31)
        assert await records.sweep() == 1
        return len(counted)

    alone = await steps()
    await asyncio.gather(
        *(
            records.acting_as(Author(run="r")).set(
                "other", f"{n}", n, ttl="never", operation_id=f"{n}"
            )
            for n in range(5000)
        )
    )
    assert await steps() < 1.5 * alone


async def test_postgresql_ends_lives_by_key_before_it_has_statistics(postgres):
    async with await open_database(postgres.new_database()) as database:
        await database.execute(
            "INSERT INTO record_changes SELECT 1, 'orders', n, n, 0, 'set', '{}', NULL, NULL,"
            " NULL, '1' FROM generate_series(1, 30000) AS n"
        )
        columns = zip(*((1, "orders", f"{n}", n, 0.0) for n in range(500)), strict=True)
        plan = await database.fetch(f"EXPLAIN {history._END_LIFE.postgresql}", *columns)
    assert any("Index Cond" in line and "key =" in line for (line,) in plan)

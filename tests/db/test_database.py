import asyncio

import pytest

from deskhand.db import Batcher, Bulk, open_database
from deskhand.errors import InvalidProject, StorageUnavailable

INSERT = Bulk("INSERT INTO projects (id, name) SELECT * FROM {rows}", id="bigint", name="text")
FIND = Bulk("SELECT name FROM {rows} JOIN projects ON projects.id = given.id", id="bigint")


async def test_bulk_statements_write_and_read_many_rows(database):
    async with database.transaction() as transaction:
        await transaction.execute_bulk(INSERT, [(1, "a"), (2, "b"), (3, "c")])
    found = await database.fetch_bulk(FIND, [(1,), (3,), (4,)])
    assert sorted(name for (name,) in found) == ["a", "c"]


async def test_a_failed_transaction_leaves_nothing_and_the_next_one_works(database):
    with pytest.raises(StorageUnavailable):
        async with database.transaction() as transaction:
            await transaction.execute_bulk(INSERT, [(1, "a"), (2, "a")])
    await database.execute("INSERT INTO projects (name) VALUES (?)", "b")
    assert [tuple(row) for row in await database.scan("SELECT name FROM projects")] == [("b",)]


async def test_writers_cancelled_at_any_point_do_not_block_the_next(database):
    for turns in range(12):
        write = asyncio.create_task(database.execute("DELETE FROM projects"))
        for _ in range(turns):
            await asyncio.sleep(0)
        write.cancel()
        await asyncio.wait([write])
    assert await database.execute("INSERT INTO projects (name) VALUES ('a') RETURNING id")


async def test_a_new_database_opened_by_several_at_once_is_set_up_once(empty_database_url):
    for database in await asyncio.gather(*(open_database(empty_database_url) for _ in range(4))):
        assert len(await database.fetch("SELECT * FROM deskhand_schema")) == 1
        await database.close()


async def test_a_database_from_a_newer_release_is_refused(database, database_url):
    await database.execute("UPDATE deskhand_schema SET version_num = '9999'")
    with pytest.raises(StorageUnavailable, match="newer Deskhand"):
        await open_database(database_url)


async def test_a_file_that_is_no_database_is_reported_and_left_alone(tmp_path):
    path = tmp_path / "notes.db"
    path.write_text("Not a database. " * 100)
    with pytest.raises(StorageUnavailable, match="not a database"):
        await open_database(f"sqlite:///{path}")
    assert path.read_text() == "Not a database. " * 100


async def test_an_unknown_url_is_refused_without_echoing_its_password():
    with pytest.raises(InvalidProject) as refusal:
        await open_database("mysql://shop:hunter2@127.0.0.1/shop")
    assert "hunter2" not in str(refusal.value)


async def test_waiting_calls_share_a_batch_and_fail_alone():
    batches = []

    async def halve(numbers):
        batches.append(numbers)
        return [ValueError(n) if n % 2 else n // 2 for n in numbers]

    batcher = Batcher(halve)
    two, three, four = await asyncio.gather(*map(batcher.submit, (2, 3, 4)), return_exceptions=True)
    assert (two, type(three), four) == (1, ValueError, 2)
    assert batches == [[2, 3, 4]]


async def test_a_url_may_hold_the_client_options_of_libpq(postgres):
    url = f"{postgres.new_database()}?connect_timeout=5&application_name=shop&keepalives=1"
    async with await open_database(url) as database:
        assert (await database.fetch("SHOW application_name"))[0][0] == "shop"


async def test_postgresql_drops_a_plan_from_when_a_table_was_empty(postgres, monkeypatch):
    monkeypatch.setattr("deskhand.db.postgresql._PLAN_SECONDS", 0)
    async with await open_database(postgres.new_database()) as database:
        await database.fetch("CREATE TABLE t (a int, b int) WITH (autovacuum_enabled = off)")
        await database.fetch("CREATE INDEX ON t (a)")
        await database.fetch("PREPARE find AS SELECT b FROM t WHERE a > 0")
        before = await database.fetch("EXPLAIN EXECUTE find")
        await database.execute("INSERT INTO t SELECT n, n FROM generate_series(1, 10000) AS n")
        assert await database.fetch("EXPLAIN EXECUTE find") != before


async def test_writes_sent_together_are_saved_or_fail_together(database):
    rename = Bulk("UPDATE projects SET name = given.n FROM {rows} WHERE id = 1", n="text")
    await database.execute("INSERT INTO projects (id, name) VALUES (1, 'a')")
    async with database.transaction() as transaction:
        await transaction.execute_together((INSERT, []), (rename, [("b",)]), (INSERT, [(2, "c")]))
    with pytest.raises(StorageUnavailable):
        async with database.transaction() as transaction:
            await transaction.execute_together((rename, [("d",)]), (INSERT, [(2, "e")]))
    assert sorted(name for (name,) in await database.fetch_bulk(FIND, [(1,), (2,)])) == ["b", "c"]


async def test_a_read_that_runs_long_leaves_the_event_loop(database, monkeypatch):
    monkeypatch.setattr("deskhand.db.sqlite._INLINE_SECONDS", 0)
    served = []
    asyncio.get_running_loop().call_soon(served.append, "another caller")
    [(count,)] = await database.fetch(
        "WITH RECURSIVE ns(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM ns WHERE n < 5000)"
        " SELECT count(*) FROM ns"
    )
    assert (count, served) == (5000, ["another caller"])

"""Waiting for SQLite's lock, readiness, and the write-ahead log."""

import asyncio
import random
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from deskhand import limits
from deskhand.db import Batcher, lock_wait, open_database, sqlite
from deskhand.errors import StorageUnavailable
from tests.support.projects import refused

ADD = "INSERT INTO projects (name) VALUES (?)"


@pytest.fixture
async def file_database(sqlite_url):
    async with await open_database(sqlite_url) as database:
        yield database


@pytest.fixture
def other(file_database):
    """Connect as another program would."""
    with closing(sqlite3.connect(file_database.path, isolation_level=None)) as connection:
        yield connection


def batcher_on(database):
    async def add_all(names):
        async with database.transaction() as transaction:
            return [await transaction.execute(ADD, name) for name in names]

    return Batcher(add_all, most=3)


@pytest.mark.parametrize("seed", range(3))
async def test_each_waiter_gives_up_at_its_own_deadline(file_database, other, monkeypatch, seed):
    now, chance, asked_at = 0, random.Random(seed), {}
    for module in (sqlite, lock_wait):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: now))
    batcher = batcher_on(file_database)
    other.execute("BEGIN IMMEDIATE")
    for now in sorted(chance.sample(range(limits.LOCK_WAIT_SECONDS), 9)):
        asked_at[batcher.submit(str(now))] = now
        await asyncio.sleep(0)
    waiters = list(asked_at)
    for index, waiter in enumerate(waiters[:5]):
        now = asked_at[waiter] + limits.LOCK_WAIT_SECONDS + 0.5
        with refused("storage_unavailable", "locked"):
            await waiter
        assert not any(later.done() for later in waiters[index + 1 :])
    other.rollback()
    await asyncio.gather(*waiters[5:])
    saved = await file_database.fetch("SELECT name FROM projects ORDER BY id")
    assert saved == [(str(asked_at[waiter]),) for waiter in waiters[5:]]


async def test_the_queue_inside_the_process_counts_as_waiting(file_database, monkeypatch):
    batcher = batcher_on(file_database)
    async with file_database.transaction():
        monkeypatch.setattr(limits, "LOCK_WAIT_SECONDS", 0.05)
        writes = [file_database.execute(ADD, "alone"), *map(batcher.submit, "abcdefg")]
        outcomes = await asyncio.gather(*writes, return_exceptions=True)
    assert {type(outcome) for outcome in outcomes} == {StorageUnavailable}
    await batcher.submit("after")
    assert await file_database.fetch("SELECT name FROM projects") == [("after",)]


async def test_a_held_lock_is_not_writable_but_a_busy_one_is(file_database, other, monkeypatch):
    monkeypatch.setattr(sqlite, "_PROBE_PAUSE_SECONDS", 0)
    async with file_database.transaction():
        with refused("storage_unavailable", "locked"):
            await file_database.check_writable()
    other.execute("BEGIN IMMEDIATE")
    with refused("storage_unavailable", "locked"):
        await file_database.check_writable()
    probe = asyncio.create_task(file_database.check_writable())
    await asyncio.sleep(0)
    other.execute(ADD, ["one of many short writes"])
    other.commit()
    other.execute("BEGIN IMMEDIATE")
    await probe


async def test_a_read_only_postgresql_is_not_writable(postgresql_url):
    async with await open_database(postgresql_url) as database:
        await database.check_writable()
        await database.clear_log()
    async with await open_database(f"{postgresql_url}?default_transaction_read_only=on") as standby:
        with refused("storage_unavailable", "read-only"):
            await standby.check_writable()


async def test_the_log_shrinks_after_a_large_write(file_database):
    await file_database.execute("INSERT INTO file_contents VALUES (1, 'h', zeroblob(20000000))")
    assert Path(f"{file_database.path}-wal").stat().st_size == 0


async def test_clearing_the_log_outwaits_a_reader_or_warns(
    file_database, other, monkeypatch, caplog
):
    def is_on_disk():
        files = (file_database.path, Path(f"{file_database.path}-wal"))
        return any(b"Malinee" in file.read_bytes() for file in files)

    await file_database.execute(ADD, "Malinee")
    other.execute("BEGIN")
    other.execute("SELECT * FROM projects").fetchall()
    await file_database.execute("DELETE FROM projects")
    with monkeypatch.context() as impatient:
        impatient.setattr(sqlite, "_CLEAR_LOG_SECONDS", 0.1)
        await file_database.clear_log()
    assert "could not be emptied" in caplog.text
    caplog.clear()
    clearing = asyncio.create_task(file_database.clear_log())
    await file_database.execute(ADD, "a write meanwhile")
    assert not clearing.done()
    other.rollback()
    await clearing
    assert not is_on_disk() and not caplog.text

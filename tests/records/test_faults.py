"""Many processes, kills, and a database that goes away."""

import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from deskhand import Project, limits
from tests.support.forking import Forked
from tests.support.postgres import Cluster
from tests.support.projects import refused, write_project


def start(folder, job, names):
    command = [Path(__file__).with_name("worker.py"), folder, job]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    workers = {name: Forked([*command, name], **pipes) for name in names}
    for worker in workers.values():
        assert worker.stdout.readline() == "ready\n"
    for worker in workers.values():
        worker.stdin.close()
    return workers


@pytest.mark.parametrize("quota", [1000, 300])
@pytest.mark.slow
async def test_eight_processes_racing_for_500_keys(
    tmp_path, empty_database_url, monkeypatch, quota
):
    monkeypatch.setenv("DESKHAND_DATABASE_URL", empty_database_url)
    settings = {"name": "shop", "data": {"quota": {"records": quota}}}
    folder, wins = write_project(tmp_path, {"deskhand.yaml": settings}), []
    for name, worker in start(folder, "claim", "abcdefgh").items():
        with worker:
            wins += [(key, name) for key in worker.stdout.read().split()]
            assert worker.wait() == 0
    async with Project.open(folder) as shop:
        stored = (await shop.records.query("codes", limit=1000)).records
    assert len(wins) == min(quota, 500)
    assert sorted(wins) == [(record.key, record.value) for record in stored]


@pytest.mark.slow
def test_64_callers_in_four_processes_all_commit_on_one_key(tmp_path, database_url, monkeypatch):
    monkeypatch.setenv("DESKHAND_DATABASE_URL", database_url)
    numbers = []
    for worker in start(write_project(tmp_path, {}), "transact", "abcd").values():
        with worker:
            numbers += map(int, worker.stdout.read().split())
            assert worker.wait() == 0
    assert sorted(numbers) == list(range(1, 65))


async def test_a_kill_loses_no_acknowledged_write(tmp_path, database_url, monkeypatch):
    monkeypatch.setenv("DESKHAND_DATABASE_URL", database_url)
    folder, acknowledged = write_project(tmp_path, {}), []
    for name, writes in [("a", 1), ("b", 150), ("c", 700)]:
        with start(folder, "write", name)[name] as worker:
            acknowledged += [worker.stdout.readline().strip() for _ in range(writes)]
            worker.kill()
            acknowledged += worker.stdout.read().split()
    async with Project.open(folder) as shop:
        for key in acknowledged:
            assert await shop.records.get("log", key)
        assert (await shop.records.usage()).records == await shop.records.count("log")


async def test_a_stopped_postgresql_is_an_error_and_a_restart_heals(tmp_path, postgres):
    with Cluster(postgres.binaries, synced=False) as cluster:
        env = {"DESKHAND_DATABASE_URL": cluster.new_database()}
        files = {"agents/a.yaml": "instructions: Help.\ndata: {read: [codes]}"}
        async with Project.open(write_project(tmp_path, files), env=env) as shop:
            await shop.records.claim("codes", "k", 1)
            cluster.stop()
            told = await shop.call("a", "datastore_get", {"collection": "codes", "key": "k"})
            assert told.value["error"]["code"] == "storage_unavailable"
            assert str(cluster.port) not in told.text
            with refused("storage_unavailable"):
                await shop.records.get("codes", "k")
            with refused("storage_unavailable"):
                await shop.records.claim("codes", "k", 2)
            cluster.start()
            assert (await shop.records.get("codes", "k")).value == 1


async def test_a_locked_sqlite_file_is_an_error_for_writes_only(tmp_path, monkeypatch):
    async with Project.open(write_project(tmp_path, {})) as shop:
        monkeypatch.setattr(limits, "LOCK_WAIT_SECONDS", 0.1)
        with closing(sqlite3.connect(tmp_path / ".deskhand/deskhand.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            with refused("storage_unavailable", "locked"):
                await shop.records.claim("codes", "k", 1)
            assert await shop.records.get("codes", "k") is None
        assert (await shop.records.claim("codes", "k", 1)).claimed

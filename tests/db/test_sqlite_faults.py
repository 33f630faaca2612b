"""A full disk and a locked file, as the Python API, the command and the server meet them."""

import asyncio
import contextlib
import json
import os
import sqlite3
import subprocess
import sys
import threading

import httpx2
import pytest

from deskhand import Project, limits
from deskhand.server.app import create_app
from tests.support.forking import run_forked
from tests.support.projects import refused, write_project
from tests.support.waiting import eventually

COUNTING = """
    nodes:
      - data: {op: increment, collection: n, key: k}
      - agent: {name: clerk, message: Think}
      - {id: last, data: {op: increment, collection: n, key: k}}
    output: "{{ nodes.last.value }}"
    """
IMPATIENT = "from deskhand import cli, limits; limits.LOCK_WAIT_SECONDS = 0.1; cli.main()"
# Too large for what is left of a block on a full disk.
BULKY = "x" * 50_000


@pytest.fixture
def folder(tmp_path, model, monkeypatch):
    monkeypatch.setattr(limits, "LOCK_WAIT_SECONDS", 0.5)
    clerk = {"instructions": "Help.", "model": model.setting}
    return write_project(tmp_path, {"agents/clerk.yaml": clerk, "processes/count.yaml": COUNTING})


async def command(folder, *arguments):
    line = ["-c", IMPATIENT, "-C", folder, *arguments]
    return await asyncio.to_thread(run_forked, line)


def assert_names_the_cause(result, cause):
    error = json.loads(result.stderr.splitlines()[-1])["error"]
    assert (result.returncode, error["code"]) == (1, "storage_unavailable")
    assert cause in error["message"] and "Traceback" not in result.stderr


async def outlast(fault, cause, folder, model, caplog):
    """Writes are refused and reads work. Afterwards nothing is missing, and writes work."""
    file, fault_began = folder / ".deskhand/deskhand.db", threading.Event()
    model.will(lambda _: fault_began.wait(60) and BULKY)
    async with Project.open(folder) as shop:
        api = httpx2.AsyncClient(
            transport=httpx2.ASGITransport(create_app(shop)),
            base_url="http://shop/api/projects/shop/collections/c/records/",
            headers={"Authorization": f"Bearer {(await shop.tokens.create('manager'))[0]}"},
        )
        await shop.records.set("c", "before", 1)
        run = await shop.runs.start("count")
        await eventually(lambda: model.requests)

        with fault(file):
            fault_began.set()
            with refused("storage_unavailable", cause):
                await shop.records.claim("c", "python", BULKY)
            answer = await api.put("server", json={"value": BULKY})
            assert answer.status_code == 503 and cause in answer.json()["error"]["message"]
            for arguments in (["data", "set", "c", "cli", f'"{BULKY}"'], ["run", "count"]):
                assert_names_the_cause(await command(folder, *arguments), cause)
            assert (await api.get("before")).json()["value"] == 1
            assert (await api.get("http://shop/readyz")).status_code == 503
            assert (await command(folder, "data", "get", "c", "before")).returncode == 0
            assert (await shop.runs.get(run.id)).status == "running"

        assert (await shop.runs.settle(run.id, seconds=90)).output == 2
        assert len(model.requests) == 1
        assert (await api.get("http://shop/readyz")).status_code == 200
        assert (await shop.records.list_keys("c")).keys == ["before"]
        assert (await shop.records.claim("c", "python", BULKY)).claimed
        assert (await api.put("server", json={"value": BULKY})).is_success
        assert (await command(folder, "data", "set", "c", "cli", "1")).returncode == 0
        assert (await shop.records.usage()).records == 5
    with contextlib.closing(sqlite3.connect(file)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert not [record for record in caplog.records if record.exc_info]


@contextlib.contextmanager
def locked(file):
    with contextlib.closing(sqlite3.connect(file, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@pytest.mark.slow
async def test_a_locked_file(folder, model, caplog):
    await outlast(locked, "locked", folder, model, caplog)


@contextlib.contextmanager
def full(file):
    ballast = file.with_name("ballast")
    with ballast.open("wb", buffering=0) as filling, contextlib.suppress(OSError):
        while True:
            filling.write(bytes(2**16))
    yield
    ballast.unlink()


@pytest.mark.slow
async def test_a_full_disk(folder, model, caplog, request):
    """It runs itself again in a mount namespace of its own, where it may have a small disk."""
    if not os.environ.get("IN_OWN_NAMESPACE"):
        own = ["unshare", "--map-root-user", "--mount"]
        if subprocess.run(["env", *own, "true"], capture_output=True).returncode:
            pytest.skip("This system does not let a user mount a disk of their own.")
        again = [*own, sys.executable, "-m", "pytest", "-q", request.node.nodeid]
        again += ["--basetemp", folder / "again"]
        env = {**os.environ, "IN_OWN_NAMESPACE": "1"}
        assert subprocess.run(again, cwd=request.config.rootpath, env=env).returncode == 0
        return
    (disk := folder / ".deskhand").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
    with full(disk / "deskhand.db"):
        assert_names_the_cause(await command(folder, "data", "set", "c", "first", "1"), "full")
    await outlast(full, "full", folder, model, caplog)
    # With nothing else holding it open, SQLite needs space even to read.
    with full(disk / "deskhand.db"):
        assert_names_the_cause(await command(folder, "data", "set", "c", "last", "1"), "full")
    assert (await command(folder, "data", "get", "c", "before")).returncode == 0

import asyncio
import threading

import pytest
from dbos import DBOS

from deskhand.background import stop
from deskhand.processes.durable import Executor
from tests.support.waiting import eventually


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path / 'runs.db'}"


def hold(monkeypatch, name):
    """Make a call of DBOS wait in its thread. Return whether it has begun, and its release."""
    begun, released, call = threading.Event(), threading.Event(), getattr(DBOS, name)

    def held():
        begun.set()
        released.wait(60)
        call()

    monkeypatch.setattr(DBOS, name, held)
    return begun.is_set, released.set


async def use(url, entered=lambda executor: None):
    async def body():
        return "done"

    async with Executor.shared(url) as executor:
        entered(executor)
        return await executor.execute(executor.queue, body)


async def test_a_stop_during_the_launch_waits_for_it_and_leaves_no_thread(url, monkeypatch, caplog):
    before = set(threading.enumerate())
    begun, release = hold(monkeypatch, "launch")
    user = asyncio.create_task(use(url))
    await eventually(begun)
    user.cancel()
    ended, _ = await asyncio.wait([user], timeout=0.3)
    release()
    await asyncio.wait([user])
    assert not ended
    assert user.cancelled()
    await eventually(lambda: not any(each.daemon for each in set(threading.enumerate()) - before))
    assert "failed to launch" not in caplog.text
    assert await use(url) == "done"


@pytest.mark.parametrize("interrupted", [False, True])
async def test_one_who_comes_during_the_shutdown_gets_a_new_executor(url, monkeypatch, interrupted):
    begun, release = hold(monkeypatch, "destroy")
    executors = set()
    leaving = asyncio.create_task(use(url, executors.add))
    await eventually(begun)
    if interrupted:
        await stop(leaving)
    coming = asyncio.create_task(use(url, executors.add))
    await asyncio.wait([coming], timeout=0.3)
    release()
    await asyncio.wait([leaving, coming])
    assert coming.result() == "done"
    assert len(executors) == 2

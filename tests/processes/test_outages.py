"""The database fails at the worst moment, or a process that was taken for dead comes back."""

import threading

import pytest
import sqlalchemy.exc
from dbos import DBOS

from deskhand.errors import StorageUnavailable
from deskhand.processes.run_table import RunTable
from deskhand.records import Store
from tests.support.model_server import Call, echo_result
from tests.support.waiting import eventually

ASKING = "nodes: [{id: a, agent: {name: clerk, message: Go}}]\noutput: '{{ nodes.a.text }}'"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr("deskhand.processes.durable._STALLED_SECONDS", 2)


def lose_first_answer(monkeypatch, owner, name):
    """The first call that does anything is committed, and then the connection drops."""
    real = getattr(owner, name)

    async def losing(*arguments):
        if answer := await real(*arguments):
            monkeypatch.setattr(owner, name, real)
            raise StorageUnavailable("The connection was closed.")
        return answer

    monkeypatch.setattr(owner, name, losing)


async def test_a_run_is_carried_though_the_answer_to_taking_it_was_lost(
    open_shop, working, monkeypatch
):
    lose_first_answer(monkeypatch, RunTable, "take")
    async with open_shop(quick="nodes: [stop: done]") as shop, working(shop):
        await shop.runs.enqueue("quick")
        [run] = await eventually(lambda: shop.runs.latest(status="succeeded"))
    assert run.output == "done"


async def test_an_agents_write_waits_for_the_database_and_still_wins(open_shop, model, monkeypatch):
    lose_first_answer(monkeypatch, Store, "write")
    claim = Call("datastore_claim", {"collection": "used", "key": "K", "value_json": "1"})
    model.will(claim, echo_result)
    async with open_shop(asking=ASKING) as shop:
        assert (await shop.run("asking")).output == '{"claimed": true}'


async def test_a_step_that_cannot_be_stored_at_first_is_not_repeated(open_shop, model, monkeypatch):
    real = DBOS.run_step_async

    async def failing(options, action):
        if options["name"] != "model":
            return await real(options, action)

        async def act_and_fail():
            await action()
            monkeypatch.setattr(DBOS, "run_step_async", real)
            raise Unstored

        try:
            await real(options, act_and_fail)
        except Unstored:
            raise sqlalchemy.exc.OperationalError("INSERT", (), OSError("disk is full")) from None

    class Unstored(BaseException):
        """DBOS stores only an `Exception` as a step's result."""

    monkeypatch.setattr(DBOS, "run_step_async", failing)
    model.will("First.", "Second.")
    async with open_shop(asking=ASKING) as shop:
        assert (await shop.run("asking")).output == "First."


async def test_a_process_that_was_taken_for_dead_can_still_resume_runs(open_shop):
    async with open_shop(asks="nodes: [approval: {question: Go}]\noutput: done") as shop:
        run = await shop.run("asks")
        [queue] = await DBOS.list_queues_async()
        await DBOS.delete_queue_async(queue.name)
        await shop.runs.answer(run.id, True)
        assert (await shop.runs.settle(run.id, seconds=60)).output == "done"


async def test_a_run_goes_on_though_its_former_carrier_resumes_it_too(open_shop, model):
    resumed = threading.Event()
    model.will(lambda _: resumed.wait(60) and "Done.")
    async with open_shop(asking=ASKING) as shop:
        run = await shop.runs.start("asking")
        await eventually(lambda: model.requests)
        await DBOS.resume_workflow_async(run.id, queue_name="of-one-who-no-longer-carries-it")
        resumed.set()
        assert (await shop.runs.settle(run.id, seconds=60)).output == "Done."
    assert len(model.requests) == 1

"""A turn that is taken again repeats no finished call, however the model would word it."""

import asyncio
import itertools
import threading
from types import SimpleNamespace

import pytest

from deskhand.background import stop
from deskhand.conversations import leases, removal
from deskhand.errors import StorageUnavailable
from deskhand.tools.toolbox import Toolbox
from tests.support.channels import accept, on_sqlite, reply_to, working
from tests.support.model_server import Call, Saying
from tests.support.server import Server
from tests.support.tables import cells_with
from tests.support.waiting import eventually, until
from tests.support.widget import Caller

BOOK = """
    nodes:
      - {id: n, data: {op: increment, collection: counts, key: booked}}
    output: "{{ nodes.n.value }}"
    """
FILES = {
    "processes/book.yaml": BOOK,
    "functions/price.py": 'def price(note: str) -> int:\n    """Give a price."""\n    return 5\n',
}
CLERK = {"processes": ["book"], "functions": ["price"]}


def rewording(go_on):
    """Return a model that never words or orders its calls alike, and waits before its reply."""
    tries = itertools.count()

    def answer(request):
        if request["messages"][-1]["role"] == "tool":
            return go_on.wait(60) and "Booked."
        note = f"wording {(number := next(tries))}"
        calls = [
            Call("book", {"note": note}),
            Call("price", {"note": note}),
            Call("datastore_claim", {"collection": "notes", "key": note, "value_json": "1"}),
        ]
        return Saying("One moment.", calls[:: (-1) ** number])

    return answer


@pytest.fixture
def made(monkeypatch):
    """Lists the name and the operation id of each call that reaches a tool."""
    calls, run = [], Toolbox._run

    async def noted(self, name, arguments, call_id):
        calls.append((name, call_id))
        return await run(self, name, arguments, call_id)

    monkeypatch.setattr(Toolbox, "_run", noted)
    monkeypatch.setattr(leases, "GRACE_SECONDS", 0)
    return calls


async def steps_in(shop):
    return len(await shop.messaging.log.database.fetch("SELECT 1 FROM turn_steps"))


async def answered(shop):
    """Work until the turn has been taken again, and return it."""

    async def turns():
        return (await shop.transcripts.get("widget:anna"))["turns"]

    async with working(shop, listening=False):
        return (await eventually(turns))[0]


async def test_a_turn_goes_on_from_its_stored_steps(open_shop, model, made):
    model.otherwise = rewording(go_on := threading.Event())
    async with open_shop(FILES, clerk=CLERK) as shop:
        async with working(shop, listening=False):
            await accept(shop, "m")
            await eventually(lambda: len(model.requests) == 2)
        await removal.purge_idle(shop.messaging.log, 3600)
        go_on.set()
        turn = await answered(shop)
        assert turn["reply"] == "One moment.\n\nBooked."
        assert [name for name, _ in made] == ["book", "price", "datastore_claim"]
        assert model.requests[2]["messages"] == model.requests[1]["messages"]
        assert turn["tool_calls"][0]["run"] == (await shop.runs.latest())[0].id
        assert await steps_in(shop) == 0


@on_sqlite
async def test_a_call_that_was_under_way_keeps_its_id_and_text_is_streamed_again(
    open_shop, model, made
):
    slow = {"processes/book.yaml": "nodes: [{agent: {name: clerk, message: Inner}}]"}
    go_on, shown = threading.Event(), []
    calls = [Call("price", {"note": "a"}), Call("book", {})]
    model.will(Saying("One moment.", calls), lambda request: go_on.wait(60) and "In.", "Booked.")
    async with open_shop(FILES | slow, clerk=CLERK) as shop:
        same = {"conversation": "c", "idempotency_key": "k"}
        first = asyncio.create_task(shop.chat("clerk", "Book", **same))
        await eventually(lambda: len(model.requests) == 2)
        await stop(first)
        go_on.set()
        reply = await shop.chat("clerk", "Book", on_event=shown.append, **same)
        assert len(await shop.runs.latest()) == 1
    assert made == [("price", made[0][1]), *[("book", made[1][1])] * 2]
    assert "".join(getattr(event, "text", "") for event in shown) == reply.text
    assert (reply.text, reply.input_tokens) == ("One moment.\n\nBooked.", 20)


@on_sqlite
async def test_a_result_that_an_outage_kept_from_the_journal_is_not_lost(
    open_shop, model, made, monkeypatch
):
    model.will(Call("price", {"note": "a"}), "Five.")
    async with open_shop(FILES, clerk=CLERK) as shop:
        log, faults = shop.messaging.log, [StorageUnavailable("Away.")]
        lock = log.lock

        def failing(id):
            if made and faults:
                raise faults.pop()
            return lock(id)

        monkeypatch.setattr(log, "lock", failing)
        async with working(shop, listening=False):
            await accept(shop, "m")
            assert (await reply_to(shop, "m"))[0] == "Five."
    assert (len(made), faults, len(model.requests)) == (1, [], 2)


@pytest.mark.parametrize("erased", ["anna", "boris"])
async def test_an_erasure_reaches_the_steps_of_an_unfinished_turn(
    open_shop, model, made, database_url, erased
):
    go_on = threading.Event()
    get = Call("datastore_get", {"collection": "cards", "key": "k"})
    model.will(get, lambda request: go_on.wait(60) and "Late.")
    async with open_shop(clerk={"data": {"read": ["cards"]}}) as shop:
        await shop.records.set("cards", "k", "Samovar Street", customer="boris")
        async with working(shop, listening=False):
            await accept(shop, "m")
            await eventually(lambda: len(model.requests) == 2)
        go_on.set()
        assert any("turn_steps" in cell for cell in cells_with(database_url, "Samovar"))
        await shop.erase_customer(erased)
        assert not any("turn_steps" in cell for cell in cells_with(database_url, "Samovar", erased))
        if erased == "boris":
            assert "customer_erased" in str(await answered(shop))
            assert (len(made), len(model.requests)) == (1, 2)
            await removal.purge_idle(shop.messaging.log, 3600)
        assert await steps_in(shop) == 0


@pytest.mark.slow
def test_a_widget_turn_that_is_killed_runs_its_process_once(lay_out, model, database_url):
    model.otherwise = rewording(go_on := threading.Event())
    site = SimpleNamespace(url="https://shop.example")
    folder = lay_out(FILES, clerk=CLERK, widget={"agent": "clerk", "origins": [site.url]})
    with Server(folder, DESKHAND_DATABASE_URL=database_url) as server:
        http = server.client("manager")

        def get(path):
            return http.get(f"/api/projects/shop/{path}").json()

        visitor = Caller(SimpleNamespace(server=server, site=site))
        visitor.post("Book me in").raise_for_status()
        until(lambda: len(model.requests) == 2)
        server.kill()
        go_on.set()
        server.start()
        [conversation] = get("conversations")["conversations"]
        [turn] = until(lambda: get(f"conversations/{conversation['id']}")["turns"])
        assert turn["tool_calls"][0]["arguments"] == {"note": "wording 0"}
        assert [run["output"] for run in get("runs")["runs"]] == [1]
    assert len(model.requests) == 3

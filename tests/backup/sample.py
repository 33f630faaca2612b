"""A project with something of every kind that format 1 stores, and the proof that it is whole."""

import asyncio
import json
import shutil
import threading
import time
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from deskhand import Project
from deskhand.channels.widget.entries import entries
from deskhand.channels.widget.visitors import Visitor
from deskhand.conversations.conversation import Thread
from deskhand.conversations.inbox import Incoming
from tests.support.model_server import Call, ModelServer, echo_result
from tests.support.projects import refused
from tests.support.site import Site
from tests.support.waiting import eventually

FORMATS = Path(__file__).parent / "formats"
FOLDER = FORMATS / "1/folder"
NOW = datetime(2026, 1, 1, tzinfo=UTC)
ORDER = {"z": "Ünï 🍵 \0\t\\N", "a": [2**63, 0.1, None]}
GIFT = Call("datastore_claim", {"collection": "promo_used", "key": "gift", "value_json": "1"})
PASSWORD = "seven green teapots"
_NOTHING_ADDED = {"collections": {}, "bytes": 0, "writes": 0}


async def accept_fixed_answer(shop):
    context = shop.messaging.channels["widget"].context
    incoming = Incoming("m1", Thread("widget", "anna"), "Open today?", time.time(), "Until six.")
    return await context.inbox.accept(
        incoming, "support", await context.settings(), can_refuse=True
    )


def open_shop(folder, **env):
    """Its clock stands still, so that nothing in a kept fixture ever expires."""
    return Project.open(folder, published=True, env=env, clock=NOW.timestamp)


@asynccontextmanager
async def running_shop(folder, source=FOLDER, fill_more=None, **env):
    """Gives what `assert_whole` must know, while one run waits and one is halfway through."""
    shutil.copytree(source, folder, dirs_exist_ok=True)
    halfway, go_on = threading.Event(), threading.Event()

    def held(request):
        halfway.set()
        go_on.wait()
        return "Too late."

    with ModelServer("Hello, Anna.", "A note.", GIFT, held) as model, Site() as site:
        env |= {"MODEL_URL": model.base_url, "DESKHAND_ALLOW_HOSTS": site.host, "SITE": site.origin}
        async with open_shop(folder, **env) as shop:
            known = await _fill(shop, folder, site)
            waiting = await shop.runs.start("refund", {"amount": 21}, idempotency_key="r1")
            await shop.runs.settle(waiting.id)
            running = await shop.runs.start("gift")
            await eventually(halfway.is_set)
            try:
                known |= await fill_more(shop, site) if fill_more else {}
                yield known | {"waiting": waiting.id, "running": running.id}
            finally:
                go_on.set()
                await shop.runs.settle(running.id)


async def _fill(shop, folder, site):
    (folder / "files/logo.bin").write_bytes(bytes(range(256)))
    await shop.publish("With a logo", by="olga")
    (folder / "files/logo.bin").unlink()
    await shop.publish("Without")
    await shop.rollback(1)

    records = shop.records
    await records.set("orders", "1001", "new", customer="anna")
    await records.set("orders", "1001", ORDER, ttl="90d", customer="anna")
    await records.set("orders", "gone", 1)
    await records.delete("orders", "gone")
    await records.claim("promo_used", "tea10", {}, owner="till 1")
    await records.increment("counters", "visits", operation_id="visit 1")
    await records.set("leads", "555", {"name": "Oleg"})

    await shop.memory.save("support", "anna", "Likes oolong.")
    await shop.chat("support", "Hi!", customer="anna", conversation="talk")
    page = site.page("/faq", "<h1>Returns</h1><p>Unopened tea can be returned for 30 days.</p>")
    await (await shop.web()).browse(page, "returns")
    await accept_fixed_answer(shop)
    code, _ = await shop.messaging.channels["telegram"].links.new_code("anna")
    await shop.messaging.channels["telegram"].links.redeem(code, str(2**40))
    token, _ = await shop.tokens.create("chat", customer="anna")
    session = await shop.accounts.accept(await shop.accounts.invite("olga", "manager"), PASSWORD)
    return {"token": token, "session": session, "page": page, "host": site.host}


async def assert_whole(folder, known, **env):
    """This uses the project up: its runs go on to their ends."""
    with ModelServer(echo_result) as model:
        env |= {"MODEL_URL": model.base_url, "DESKHAND_ALLOW_HOSTS": known["host"]}
        env |= {"SITE": f"http://{known['host']}"}
        async with open_shop(folder, **env) as shop:
            await _assert_records(shop.records, known.get("added", _NOTHING_ADDED))
            await _assert_publications(shop)
            await _assert_runs_go_on(shop, known)
            # No step that had asked the model asks again.
            assert len(model.requests) == 1
            await _assert_the_rest(shop, known)
            await shop.chat("support", "Again", customer="anna", conversation="talk")
            assert model.texts("assistant") == ["Hello, Anna."]
            await _assert_quota_is_exact(shop.records)


async def _assert_records(records, added):
    """`added` counts the records that a later format has besides these."""
    order = await records.get("orders", "1001")
    assert list(order.value.items()) == list(ORDER.items())
    assert (order.version, order.customer) == (2, "anna")
    assert (order.created_at, order.expires_at) == (NOW, NOW + timedelta(days=90))
    assert [change.value for change in await records.history("orders", "1001")] == [ORDER, "new"]
    assert [c.operation for c in await records.history("orders", "gone")] == ["delete", "set"]
    assert (await records.get("promo_used", "tea10")).expires_at is None
    assert (await records.claim("promo_used", "TEA10", {}, owner="till 1")).claimed
    assert not (await records.claim("promo_used", "TEA10", {}, owner="till 2")).claimed
    assert (await records.increment("counters", "visits", operation_id="visit 1")).value == 1
    counts = {"counters": 2, "leads": 1, "orders": 1, "promo_used": 2} | added["collections"]
    assert await records.collections() == counts
    usage = await records.usage()
    order_text = json.dumps(ORDER, ensure_ascii=False, separators=(",", ":"))
    stored = [f"1001{order_text}", "TEA10{}", "GIFT1", "visits1", "asked1", '555{"name":"Oleg"}']
    assert usage.records == sum(counts.values())
    assert usage.bytes == len("".join(stored).encode()) + added["bytes"]
    assert (await records.set("orders", "1002", 1)).version == 10 + added["writes"]


async def _assert_quota_is_exact(records):
    for n in range(20 - sum((await records.collections()).values())):
        await records.set("filler", str(n), 1)
    with refused("quota_exceeded"):
        await records.set("filler", "one too many", 1)


async def _assert_publications(shop):
    listed = [(each.note, each.author, each.live) for each in await shop.publications()]
    assert listed == [("Without", None, False), ("With a logo", "olga", True)]
    assert [(c.path, c.change) for c in await shop.compare(1, 2)] == [("files/logo.bin", "removed")]
    assert await shop.compare(2) == []
    assert "70 °C" in (await shop.call("support", "read_file", {"path": "чай.txt"})).text


async def _assert_runs_go_on(shop, known):
    runs = shop.runs
    repeated = await runs.start("refund", {"amount": 21}, idempotency_key="r1")
    assert (repeated.id, repeated.waiting["question"]) == (known["waiting"], "Refund 21?")
    await runs.answer(known["waiting"], True, by="olga")
    assert (await runs.settle(known["waiting"])).output == {"note": "A note.", "by": "olga"}
    for key, value in {"asked": 1, "paid": 42}.items():
        assert (await shop.records.get("counters", key)).value == value

    worker = asyncio.create_task(shop.work())
    try:
        await eventually(lambda: runs.latest(process="gift", status="succeeded"))
        await eventually(lambda: runs.latest(process="new-lead", status="succeeded"))
    finally:
        worker.cancel()
        await asyncio.wait([worker])
    assert (await runs.get(known["running"])).output == '{"claimed": true}'
    assert (await shop.records.list_keys("callbacks")).keys == ["555"]


async def _assert_the_rest(shop, known):
    assert [fact.text for fact in await shop.memory.facts("support", "anna")] == ["Likes oolong."]
    assert "30 days" in await (await shop.web()).recall(known["page"], "returns")
    assert [
        (m["text"], m["reply"]) for m in await entries(shop.messaging.log, Visitor("anna"), 0)
    ] == [("Open today?", "Until six.")]
    assert not await accept_fixed_answer(shop)
    assert await shop.messaging.channels["telegram"].links.customer_of(str(2**40)) == "anna"
    assert (await shop.accounts.signed_in(known["session"])).role == "manager"
    assert await shop.accounts.sign_in("olga", PASSWORD, "127.0.0.1")
    token = await shop.tokens.find(known["token"])
    assert (token.project, token.role, token.customer) == (shop.tokens.project, "chat", "anna")

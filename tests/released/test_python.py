"""Every public Python name, with every documented argument."""

import asyncio
from datetime import datetime, timedelta

import pydantic_ai
import pytest
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from deskhand import DeskhandError, Project
from deskhand.agents import Event, OnEvent, Reply, TextDelta, ToolCall, ToolStarted
from deskhand.processes import Run
from deskhand.publications import FileChange, Publication
from deskhand.records import Change, Claim, Increment, KeyPage, Record, RecordPage, Usage
from deskhand.text import sample_coverage, summarize
from deskhand.transfer import Imported, Preview, export, import_file, preview
from deskhand.web import html_to_markdown
from tests.released.shop import ORDER, PAGE
from tests.support.subset import assert_has
from tests.support.waiting import eventually


@pytest.fixture
async def shop(folder):
    async with Project.open(folder) as project:
        yield project


def assert_is(thing, kind, **expected):
    assert isinstance(thing, kind)
    assert_has({name: getattr(thing, name) for name in expected}, expected)


async def test_writing_records(shop):
    records, day = shop.records, timedelta(days=1)
    options = {"ttl": "90d", "customer": "c7", "if_version": 0, "operation_id": "one"}
    first = await records.set("a", "k", {"n": 1}, **options)
    assert_is(first, Record, collection="a", key="k", value={"n": 1}, customer="c7", version=int)
    assert_is(first, Record, created_at=datetime, updated_at=datetime, expires_at=datetime)
    assert (await records.set("a", "k", {"n": 1}, **options)).version == first.version
    edited = await records.edit("a", "k", {"n": 2}, if_version=first.version, ttl=3600)
    await records.merge("a", "k", {"m": 3}, ttl=day, if_version=edited.version)
    merged = await records.get("a", "k")
    assert merged.value == {"n": 2, "m": 3}
    changes = await records.history("a", "k")
    assert len(changes) == 3
    assert_is(changes[0], Change, operation="merge", value=merged.value, time=datetime, version=int)
    with pytest.raises(DeskhandError) as refusal:
        await records.delete("a", "k", if_version=first.version)
    error = {"code": "version_conflict", "message": refusal.value.message}
    assert_has(refusal.value.to_json(), {"error": error})
    assert refusal.value.code == "version_conflict"
    assert await records.delete("a", "k", if_version=merged.version) is True
    assert await records.get("a", "k") is None
    for owner, claimed, created in [("me", True, True), ("me", True, False), ("you", False, False)]:
        claim = await records.claim("a", "c", 1, ttl=day, customer="c7", owner=owner)
        assert_is(claim, Claim, claimed=claimed, created=created)
    for incremented in (True, False):
        step = await records.increment("a", "n", by=2, maximum=3, ttl="1d")
        assert_is(step, Increment, incremented=incremented, value=2)


async def test_reading_and_transferring_records(shop, tmp_path):
    records, path = shop.records, tmp_path / "orders.csv"
    path.write_text("id,total,buyer\na1,9,c1\na2,10,c2\n")
    seen = await preview(path)
    assert_is(seen, Preview, format="csv", columns=["id", "total", "buyer"], total=2, key="id")
    assert (len(seen.rows), list(seen.notes)) == (2, [])
    await import_file(records, "a", path, key="id", dry_run=True)
    done = await import_file(records, "a", path, key=seen.key, customer_column="buyer", ttl="180d")
    assert_is(done, Imported, created=2, replaced=0, unchanged=0, expires_at=datetime)
    assert list(done.notes) == []
    for format in ("csv", "tsv", "xlsx", "json", "jsonl"):
        path.write_bytes(b"".join([chunk async for chunk in export(records, "a", format)]))
        assert (await import_file(records, "a", str(path), key="_key")).unchanged == 2
    keys = await records.list_keys("a", prefix="a", limit=1)
    assert_is(keys, KeyPage, keys=["a1"], truncated=True, cursor=str)
    assert_is(await records.list_keys("a", cursor=keys.cursor), KeyPage, keys=["a2"], cursor=None)
    where = [("total", "gte", 9), ("id", "eq", "none")]
    options = {"match": "any", "prefix": "a", "order_by": "total", "descending": True, "limit": 1}
    page = await records.query("a", where, numeric_text=True, **options)
    rest = await records.query("a", where, numeric_text=True, cursor=page.cursor, **options)
    assert_is(rest, RecordPage, cursor=None)
    assert [each.key for each in page.records + rest.records] == ["a2", "a1"]
    operands = {"eq": "a1", "ne": "a1", "lt": "a2", "lte": "a1", "gt": "a1", "gte": "a2"}
    for op, value in {**operands, "in": ["a1"], "contains": "2", "starts_with": "a2"}.items():
        assert await records.count("a", [("id", op, value)], match="all", prefix="a") == 1
    assert await records.count("a", [("id", "exists", True)]) == 2
    assert await records.collections() == {"a": 2}
    assert_is(await records.usage(), Usage, records=2, bytes=int)
    assert await records.sweep() == 0


async def test_chat_transcripts_memory_and_erasure(shop, model):
    events: list[Event] = []
    on_event: OnEvent = events.append
    options = {"customer": "c7", "conversation": "one", "idempotency_key": "k"}
    reply = await shop.chat("support", "Order?", on_event=on_event, **options)
    assert_is(reply, Reply, text="Done.", conversation="one", error=None)
    assert_is(reply, Reply, input_tokens=20, output_tokens=10)
    assert_is(reply.tool_calls[0], ToolCall, name="datastore_get", arguments=ORDER, result=str)
    [started] = [event for event in events if isinstance(event, ToolStarted)]
    assert_is(started, ToolStarted, name="datastore_get", arguments=ORDER)
    assert [event for event in events if isinstance(event, ToolCall)] == reply.tool_calls
    assert "".join(event.text for event in events if isinstance(event, TextDelta)) == "Done."
    asked = len(model.requests)
    assert (await shop.chat("support", "Order?", **options)).text == "Done."
    assert len(model.requests) == asked
    history = [("user", "Earlier"), ("assistant", "Yes")]
    second = await shop.chat("support", "Remember", customer="c7", history=history, draft=True)
    assert model.texts("user") == ["Earlier", "Remember"]
    failed = await shop.chat("support", "Fail")
    assert (failed.text, failed.error.code) == ("Sorry, not now.", "model_unavailable")

    latest = await shop.transcripts.latest(agent="support", customer="c7", limit=1)
    assert_has(latest, [{"id": second.conversation, "agent": "support", "turn_count": 1}])
    assert_has(await shop.transcripts.latest(before=second.conversation), [{"id": "one"}])
    assert_has(await shop.transcripts.get("one"), {"turns": [{"text": "Order?", "reply": "Done."}]})
    [fact] = await shop.memory.facts("support", "c7")
    assert fact.text == "Likes tea"
    assert await shop.memory.forget("support", "c7", fact.id) is True
    erased = {"runs": 0, "records": 0, "conversations": 2, "facts": 0}
    assert_has(await shop.erase_customer("c7"), erased)


async def test_tools_with_no_model_and_in_an_agent_of_ones_own(shop, model, site):
    await shop.records.set("orders", "1001", "shipped", customer="c7")
    note, url = {"collection": "notes", "key": "n", "value_json": "1"}, site.url("/delivery")
    for tool, arguments, value in [
        ("datastore_get", ORDER, {"found": True, "value": "shipped"}),
        ("datastore_set", note, {"saved": True}),
        ("datastore_claim", note, {"claimed": False, "message": str}),
        ("datastore_list_keys", {"collection": "notes", "prefix": "n"}, {"keys": ["n"]}),
        ("memory_save", {"fact": "Likes tea"}, {"saved": True, "id": int}),
        ("memory_forget", {"id": 99}, {"forgotten": False}),
    ]:
        result = await shop.call("support", tool, arguments, customer="c7")
        assert_is(result, object, value=value, text=str, is_error=False)
    page = await shop.call("support", "browse_url", {"url": url, "query": "cost", "refresh": True})
    assert page.text.startswith(f"[web:{url}]")
    assert "nine euros" in (await shop.call("support", "recall_web", {"url": url})).text
    assert "at nine" in (await shop.call("support", "read_file", {"path": "hours.txt"})).text
    assert (await shop.call("support", "datastore_get", {})).is_error
    provider = OpenAIProvider(base_url=model.base_url, api_key="none")
    toolsets = [shop.toolset("support", customer="c7")]
    own = pydantic_ai.Agent(OpenAIChatModel("scripted", provider=provider), toolsets=toolsets)
    assert (await own.run("Order?")).output == "Done."
    assert "shipped" in model.texts("tool")[0]


async def test_runs_and_every_kind_of_node(shop):
    run = await shop.run("everything", {}, customer="c1")
    assert_is(run, Run, id=str, error=None, status="succeeded", waiting=None)
    results = {
        "set": {"saved": True, "value": {"n": 1}, "version": int},
        "merge": {"saved": True, "value": {"n": 1, "m": 2}},
        "get": {"found": True, "customer": "c1", "version": int, "expires_at": str},
        "claim": {"claimed": True, "created": True},
        "increment": {"incremented": True, "value": 3},
        "list": {"keys": ["a"], "truncated": True, "cursor": str},
        "query": {"records": [{"key": "a"}], "truncated": False, "cursor": None},
        "count": {"count": 2},
        "delete": {"deleted": True},
        "agent": {"text": "Re: Hi", "tool_calls": []},
        "typed": {"value": {"count": 3}},
        "function": 4,
        "web": {"text": str},
        "http": {"status": 200, "headers": dict, "body": {"ok": True}},
        "loop": {"count": 2, "results": [{"got": {"i": 5}}, {"got": {"i": 6}}]},
        "failed": {"error": {"code": "process_failed", "message": str}},
        "wait": {"until": str},
    }
    assert_has(run.output, results)

    runs = shop.runs
    asked, dropped = await shop.run("ask"), await shop.run("ask")
    assert_is(asked, Run, status="waiting", waiting={"question": "May I?"})
    await runs.answer(asked.id, True, by="boss")
    assert (await runs.settle(asked.id)).output == {"approved": True, "by": "boss"}
    node = {"id": "manager", "kind": "approval", "input": dict, "result": {"timed_out": False}}
    assert_has(await runs.nodes(asked.id), [node, {"id": "output", "finished_at": str}])
    assert (await runs.cancel(dropped.id)).status == "cancelled"
    earlier = await runs.latest(process="ask", status="succeeded", limit=5, before=dropped.id)
    assert [each.id for each in earlier] == [asked.id]
    failed = await shop.run("need", {"code": "TEA"})
    assert_is(failed, Run, status="failed", error={"code": "unknown_key", "node": str})
    await shop.records.set("codes", "tea", 1)
    await runs.retry(failed.id)
    assert (await runs.settle(failed.id)).output == "claimed"

    id = await runs.enqueue("echo", {"a": 1}, customer="c7", idempotency_key="k")
    assert await runs.enqueue("echo", {"a": 1}, customer="c7", idempotency_key="k") == id
    working = asyncio.create_task(shop.work())
    try:
        await eventually(lambda: runs.latest(process="echo", status="succeeded"))
    finally:
        working.cancel()
        await asyncio.wait([working])
    assert (await runs.get(id)).output == {"got": {"a": 1}, "for": "c7"}


async def test_publications_and_opening_them(folder):
    env = {"DESKHAND_DATABASE_URL": f"sqlite:///{folder}/own.db"}
    async with Project.open(str(folder), env=env) as shop:
        first = await shop.publish("First")
        assert_is(first, Publication, number=1, note="First", live=True)
        (folder / "files/hours.txt").write_text("We open at ten.")
        await shop.publish(note="Second")
        [change] = await shop.compare(1, 2)
        assert_is(change, FileChange, path="files/hours.txt", change="changed", diff=str)
        assert_is(await shop.rollback(1), Publication, number=1, live=True)
        assert [each.number for each in await shop.publications()] == [2, 1]
    for opening in (
        Project.open(folder, published=True, env=env),
        Project.connect("shop", env=env),
    ):
        async with opening as live:
            assert live.name == "shop"
            assert [each.live for each in await live.publications()] == [False, True]
    async with Project.open(folder, env={"DESKHAND_DATASTORE": "off"}) as shop:
        with pytest.raises(DeskhandError) as refusal:
            await shop.records.get("a", "b")
        assert refusal.value.code == "storage_unavailable"


def test_text_and_pages():
    text = "We sell green tea. " * 200 + "Express delivery costs nine euros. " + "Be well. " * 200
    for shorten in (sample_coverage, summarize):
        short = shorten(text=text, query="express delivery", budget=600)
        assert "nine euros" in short and len(short) <= 600
    assert "nine euros" in html_to_markdown(html=PAGE, url="https://shop.example.com/")

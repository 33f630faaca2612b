"""What format 2 stores besides the sample of format 1, and the proof that it is whole."""

from contextlib import asynccontextmanager
from tempfile import NamedTemporaryFile

from deskhand import transfer
from deskhand.conversations import attachments
from deskhand.records import indexes, indexing
from tests.backup import sample
from tests.support.model_server import Call, ModelServer
from tests.support.providers.retrieval import KEY, RetrievalServer

FOLDER = sample.FORMATS / "2/folder"
RECEIPT = b"Paid 12 for sencha."
_SCRIPT = (
    *(Call("hand_off", {"reason": "A wrong receipt"}), "A person will answer."),
    *(Call("search_knowledge", {"query": "bicycle repairs"}), "I do not know."),
    *(Call("prove", {}), "Hello, Vera."),
    *(Call("reserve", {}), "One question first."),
)


def _variables(model, embedder):
    embedding = {"EMBEDDINGS_URL": embedder.url("/v1"), "EMBEDDINGS_KEY": KEY}
    return {"CLERK_MODEL_URL": model.base_url, **embedding}


@asynccontextmanager
async def running_shop(folder):
    with ModelServer(*_SCRIPT) as model, RetrievalServer() as embedder:
        env = _variables(model, embedder)
        async with sample.running_shop(folder, FOLDER, _fill, **env) as known:
            yield known


async def _fill(shop, site):
    before = await shop.records.usage()
    await _fill_records(shop)
    packing = await shop.run("pack")
    await shop.runs.answer(packing.id, True, by="olga")
    await shop.runs.settle(packing.id)
    added = {"collections": {"stock": 2, "teas": 2}, "writes": 6}
    added["bytes"] = (await shop.records.usage()).bytes - before.bytes

    site.page("/help/", "<title>Delivery</title><main><p>A courier brings your parcel.</p></main>")
    await shop.knowledge.sync()
    return {"added": added, "packing": packing.id} | await _fill_conversations(shop)


async def _fill_records(shop):
    with NamedTemporaryFile(suffix=".csv") as file:
        file.write(b"name,price\nsencha,12\npuer,9\n")
        file.flush()
        await transfer.import_file(shop.records, "teas", file.name, key="name", name="teas.csv")
    await shop.records.set("teas", "puer", {"name": "puer", "price": "100"})
    await shop.records.transact(_sell, operation_id="sale 1")
    await indexing.catch_up(shop._store)


async def _sell(records):
    return (await records.increment("stock", "sold")).value


async def _fill_conversations(shop):
    receipt = {"name": "receipt.txt", "type": "text/plain", "data": RECEIPT}
    await shop.chat(
        "clerk", "Is this right?", customer="boris", conversation="desk", attachments=[receipt]
    )
    await shop.handoffs.reply("desk", "olga", "Let me look.")
    await shop.handoffs.note("desk", "olga", "He is a regular.")
    for text in ("Do you repair bicycles?", "I am Vera.", "Reserve the sencha."):
        reply = await shop.chat("clerk", text, conversation="visit")
    return {"question": reply.question.id}


async def assert_whole(folder, known):
    """This uses the project up, as the check of format 1 does."""
    with ModelServer("It is reserved.") as model, RetrievalServer() as embedder:
        env = _variables(model, embedder) | {"SITE": f"http://{known['host']}"}
        await sample.assert_whole(folder, known, **env)
        async with sample.open_shop(folder, **env) as shop:
            await _assert_records(shop)
            await _assert_knowledge(shop, env["SITE"])
            # Only the query was embedded, so the document's vector was the stored one.
            assert embedder.embedded == ["возврат"]
            await _assert_publications(shop)
            await _assert_handoff(shop)
            await _assert_loop_goes_on(shop, known["packing"])
            await _assert_question_is_answered(shop, known["question"])
            assert "Hello, Vera." in model.texts("assistant")


async def _assert_records(shop):
    records, store = shop.records, shop._store
    [index] = await indexes.load(store.database.fetch, store.project)
    assert index.state == "ready"
    # The price of puer is a text, which only the declared type makes a number.
    page = await records.query("teas", order_by="price")
    assert [record.key for record in page.records] == ["sencha", "puer"]
    assert await records.count("teas", [("price", "gt", 20)]) == 1
    assert [c.value["price"] for c in await records.history("teas", "puer")] == ["100", 9]
    assert await records.key_column("teas") == "name"
    assert await records.transact(_sell, operation_id="sale 1") == 1
    assert (await records.get("stock", "sold")).value == 1


async def _assert_knowledge(shop, site):
    """The site is long gone, so its page can only come from the stored copy."""
    for query, source in {"courier": f"{site}/help/", "70": "чай.txt"}.items():
        assert [found.source for found in await shop.knowledge.search("help", query)] == [source]
    assert [found.source for found in await shop.knowledge.search("rules", "возврат")] == [
        "returns.md"
    ]
    [question] = await shop.knowledge.unanswered("help")
    assert (question.query, question.conversation) == ("bicycle repairs", "visit")


async def _assert_publications(shop):
    assert [(each.replaced, each.number) for each in await shop.rollbacks()] == [(2, 1)]
    assert [each.tests["passed"] for each in await shop.publications()] == [1, 1]
    [scenario], _ = await shop.scenarios.listing()
    assert (scenario.name, scenario.last.result.passed) == ("new-lead", True)


async def _assert_handoff(shop):
    assert (await shop.transcripts.get("desk"))["state"] == "person"
    public = (await shop.transcripts.messages("desk"))["messages"]
    texts = ["Is this right?", "A person will answer.", "Let me look."]
    assert [message["text"] for message in public] == texts
    internal = (await shop.transcripts.messages("desk", internal=True))["messages"]
    assert {"A wrong receipt", "He is a regular."} <= {message["text"] for message in internal}
    [listed] = public[0]["attachments"]
    attachment, data = await attachments.load(shop.messaging.log, "desk", listed["id"])
    assert (attachment.name, data) == ("receipt.txt", RECEIPT)
    assert await shop.handoffs.release("desk", "olga") == "agent"


async def _assert_loop_goes_on(shop, id):
    for tea in ("puer", "assam"):
        assert (await shop.runs.get(id)).waiting["question"] == f"Send the {tea}?"
        await shop.runs.answer(id, True, by="ivan")
        run = await shop.runs.settle(id)
    assert run.output == ["olga", "ivan", "ivan"]
    assert [event["by"] for event in (await shop.runs.describe(id))["events"]] == run.output
    assert (await shop.records.get("stock", "packed")).value == 3


async def _assert_question_is_answered(shop, question):
    """A yes counts only while the visitor is still identified."""
    await shop.chat("clerk", "Yes", conversation="visit", answers=question)
    [run] = await shop.runs.latest(process="reserve")
    assert run.output == {"customer": "vera", "confirmed": True}

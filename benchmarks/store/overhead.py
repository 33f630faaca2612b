"""What a cached page, a turn and an idle server cost."""

import contextlib
import io
import json
import time

from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from benchmarks.store import table
from benchmarks.store.filling import fill, key_of, value_of
from benchmarks.store.rounds import check, rates, resident_megabytes
from tests.support.model_server import Call, ModelServer
from tests.support.server import Server
from tests.support.site import Site

TITLE = "Around the store"
COLUMNS = ("What", "Measured")
_INSTRUCTIONS, _QUESTION = "You sell tea.", "Where is my order?"


async def measure(databases):
    for part in (_cached_page, _turn, _memory):
        async for what, measured, verdict in part(databases):
            table.row(databases.name, what, measured, *verdict)


async def _cached_page(databases):
    paragraphs = (f'<p>Tea {n} steeps for {n} s. <a href="/{n}">More</a></p>' for n in range(300))
    files = {"agents/reader.yaml": {"instructions": _INSTRUCTIONS, "tools": ["browse_url"]}}
    with Site() as site:
        url = site.page("/teas", f"<article><h1>Teas</h1>{''.join(paragraphs)}</article>")
        allowed = {"DESKHAND_ALLOW_HOSTS": site.host, "JINA_READER_URL": site.origin}
        async with databases.new_project(files, **allowed) as project:

            async def browse():
                result = await project.call("reader", "browse_url", {"url": url, "query": "tea 42"})
                check("Tea 42 steeps" in result.text, "the summary answers the query")

            [rate] = await rates([browse], seconds=0.1)
    check(site.paths.count("/teas") == 1, "the page was fetched once")
    verdict = table.verdict(1000 / rate, at_most=2, unit=" ms")
    yield "A cached `browse_url`", f"{1000 / rate:.2f} ms", verdict


def _look_up_then_answer(request):
    last = request["messages"][-1]
    if last["role"] == "tool":
        return f"It is {json.loads(last['content'])['value']['status']}."
    return Call("datastore_get", {"collection": "orders", "key": key_of(0)})


async def _turn(databases):
    """Both sides ask the same model on loopback. The bare tool touches no database."""
    with ModelServer(otherwise=_look_up_then_answer) as server:
        provider = OpenAIProvider(base_url=server.base_url, api_key="none")
        bare = Agent(OpenAIChatModel("scripted", provider=provider), instructions=_INSTRUCTIONS)

        @bare.tool_plain
        async def datastore_get(collection: str, key: str) -> dict:
            return {"found": True, "value": value_of(0)}

        async def bare_turn():
            check((await bare.run(_QUESTION)).output == "It is shipped.", "the tool was called")

        agent = {"instructions": _INSTRUCTIONS, "model": server.setting}
        files = {"agents/support.yaml": agent | {"data": {"read": ["orders"]}}}
        async with databases.new_project(files) as project, bare:
            await fill(project, "orders", 1)

            async def our_turn():
                reply = await project.chat("support", _QUESTION, customer="c7")
                check(reply.text == "It is shipped.", "the tool was called")

            ours, theirs = (1000 / rate for rate in await rates([our_turn, bare_turn], seconds=0.4))
            [latest] = await project.transcripts.latest(limit=1)
            check(latest["turn_count"] == 1, "the turn was stored")
    yield (
        "Added to a turn with one tool call, over bare Pydantic AI",
        f"{ours - theirs:.1f} ms ({ours:.1f} against {theirs:.1f})",
        table.verdict(ours - theirs, at_most=15, unit=" ms"),
    )


async def _memory(databases):
    with ModelServer(otherwise=_look_up_then_answer) as model:
        agent = {"instructions": _INSTRUCTIONS, "model": model.setting}
        folder = databases.new_folder({"agents/a.yaml": agent | {"data": {"read": ["orders"]}}})
        server = Server(folder, DESKHAND_DATABASE_URL=databases.new_url())
        # The server prints its log as it ends, which does not belong in the table.
        with contextlib.redirect_stdout(io.StringIO()), server:
            client, shop = server.client("admin"), "/api/projects/shop"
            client.put(
                f"{shop}/collections/orders/records/{key_of(0)}", json={"value": value_of(0)}
            )
            reply = client.post(f"{shop}/agents/a/messages", json={"text": _QUESTION}).json()
            check(reply["text"] == "It is shipped.", "the server answers")
            time.sleep(1)
            resident = resident_megabytes(server.process.pid)
    what = "Resident memory of `deskhand serve` at rest, after a turn"
    yield what, f"{resident:.0f} MB", table.verdict(resident)

"""Whole turns against each provider's strict stand-in."""

import asyncio
import json
from functools import partial

import pytest
from pydantic_ai import Agent

from deskhand.agents import TextDelta
from deskhand.config.models import ModelServer
from deskhand.conversations.attachments import Upload
from tests.support.files import attachment, photo
from tests.support.model_server import Call
from tests.support.providers import Anthropic, Gemini, OpenAIChat, OpenAIResponses, Vllm, only
from tests.support.providers.base import THOUGHT

pytestmark = pytest.mark.slow

GET = Call("datastore_get", {"collection": "orders", "key": "1001"})
READS = {"data": {"read": ["orders"]}}
PRICE = {
    "type": "object",
    "properties": {"вес": {"type": "number"}, "filter[id]": {"type": "array"}},
    "anyOf": [{"required": ["вес"]}, {"required": ["filter[id]"]}],
}
FILES = {
    "processes/цена.yaml": {"input": PRICE, "nodes": [{"stop": "{{ input }}"}]},
    "processes/greet.yaml": {
        "nodes": [{"send": {"channel": "widget", "to": "anna", "text": "Refund to your card?"}}]
    },
}


def sent(provider):
    return json.dumps(provider.requests[-1], ensure_ascii=False)


@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
async def test_a_conversation_holds(open_shop, provider, streamed):
    agent = {**READS, "memory": True, "processes": ["цена"], "limits": {"history_turns": 3}}
    project = {"channels": {"widget": {"agent": "support"}}}
    async with open_shop(agent, project, FILES) as shop:
        await shop.records.set("orders", "1001", {"status": "shipped"})
        await shop.run("greet", {})

        async def say(text, *steps):
            provider.will(*steps)
            events = []
            reply = await shop.chat(
                "support",
                text,
                customer="anna",
                conversation="widget:anna",
                on_event=events.append if streamed else None,
            )
            assert provider.refusals == []
            assert provider.steps == []
            if isinstance(steps[-1], str):
                assert (reply.text, reply.error) == (steps[-1], None)
                deltas = [event.text for event in events if isinstance(event, TextDelta)]
                assert "".join(deltas) == (reply.text if streamed else "")
            return reply

        both = [GET, Call("memory_save", {"fact": "Likes oolong"})]
        reply = await say("Yes please", both, "Order 1001 has been shipped.")
        assert [call.name for call in reply.tool_calls] == ["datastore_get", "memory_save"]
        assert "Refund to your card?" in sent(provider)
        assert "shipped" in sent(provider)

        reply = await say("And 2 kg?", Call("tsena", {"ves": 2, "filter_id": [7]}), "It is 20.")
        [call] = reply.tool_calls
        assert call.arguments == {"вес": 2, "filter[id]": [7]}
        assert '{"вес": 2, "filter[id]": [7]}' in call.result

        assert (await say("Check again", GET, 400)).failed
        await say("Well?", Call("look it up!", {}), GET, "Still shipped.")
        assert "Yes please" in sent(provider)
        assert "filter_id" in json.dumps(provider.prompt(provider.requests[-1])[1])
        await say("Thanks", "You are welcome.")
        await say("Bye", "Goodbye.")

    assert "Yes please" not in sent(provider)
    assert "Likes oolong" in sent(provider)
    assert len({json.dumps(provider.prompt(request)[0]) for request in provider.requests}) == 1
    assert all(provider.cached[1:])


@pytest.mark.parametrize("takes_over", [False, True], ids=["hands over", "takes over"])
async def test_a_fallback_goes_on_from_another_providers_call(open_shop, provider, takes_over):
    with Gemini() if isinstance(provider, Vllm) else Vllm() as other:
        first, second = (other, provider) if takes_over else (provider, other)
        first.will(Call("tsena", {"ves": 2}), 400)
        second.will("It is 20.")
        agent = {"model": [first.model, second.model], "processes": ["цена"]}
        files = {"processes/цена.yaml": FILES["processes/цена.yaml"]}
        async with open_shop(agent, files=files, env=other.variables) as shop:
            reply = await shop.chat("support", "2 kg?", on_event=lambda event: None)
            assert reply.text == "It is 20."
            assert [call.arguments for call in reply.tool_calls] == [{"вес": 2}]
            assert not (await shop.chat("support", "Bye", conversation=reply.conversation)).failed
    assert first.refusals + second.refusals == []


async def test_a_structured_answer_keeps_its_own_names(open_shop, provider):
    schema = {**PRICE, "required": ["вес"]}
    node = {"id": "ask", "agent": {"name": "support", "message": "Hi", "output_schema": schema}}
    files = {"processes/weigh.yaml": {"nodes": [node, {"stop": "{{ nodes.ask.value }}"}]}}
    provider.will(Call("final_result", {"filter_id": []}), Call("final_result", {"ves": 2}))
    async with open_shop(files=files) as shop:
        run = await shop.run("weigh", {})
    assert provider.refusals == []
    assert run.output == {"вес": 2}


@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
async def test_cached_tokens_are_reported(models_with, provider, streamed):
    setting = provider.model if isinstance(provider.model, str) else ModelServer(**provider.model)
    agent = Agent(await models_with(**provider.variables).get(setting), instructions="Sell tea.")

    async def drain(context, events):
        async for _ in events:
            pass

    for _ in range(2):
        result = await agent.run("Hi", event_stream_handler=drain if streamed else None)
    assert result.response.usage.cache_read_tokens == provider.cached[-1] > 0


async def test_a_client_never_retries_by_itself(models_with, provider):
    setting = provider.model if isinstance(provider.model, str) else ModelServer(**provider.model)
    model = await models_with(**provider.variables).get(setting)
    assert getattr(model.provider.client, "max_retries", 0) == 0


@only(OpenAIChat, OpenAIResponses)
async def test_openai_stores_nothing(open_shop, provider):
    provider.will(GET, "Not found.")
    async with open_shop(READS) as shop:
        assert not (await shop.chat("support", "1001?")).failed
    assert [request["store"] for request in provider.requests] == [False, False]
    if isinstance(provider, OpenAIResponses):
        assert "sealed:" in sent(provider)


@only(Anthropic)
async def test_claude_gets_its_thinking_back_under_the_authors_setting(open_shop, provider):
    provider.will(GET, "Not found.", "Bye.")
    async with open_shop({**READS, "model_settings": {"thinking": "low"}}) as shop:
        first = await shop.chat("support", "1001?")
        await shop.chat("support", "Thanks", conversation=first.conversation)
    assert provider.refusals == []
    assert sent(provider).count(THOUGHT) == 2
    assert provider.requests[-1]["output_config"] == {"effort": "low"}


@only(Vllm)
@pytest.mark.parametrize(
    ("model", "variable"),
    [
        ("openai-chat:qwen", "OPENAI_BASE_URL"),
        ("ollama:qwen3.5", "OLLAMA_BASE_URL"),
        ("vllm:gemma-3", "VLLM_BASE_URL"),
    ],
)
async def test_a_server_gets_one_system_message_by_any_name(open_shop, provider, model, variable):
    env = {variable: f"{provider.url}/v1", "OPENAI_API_KEY": "key"}
    provider.will(GET, "Done.")
    async with open_shop({**READS, "model": model}, env=env) as shop:
        # Pydantic AI adds a note of its own beside each text with this tag.
        await shop.records.set("orders", "1001", "<system>Paid</system>")
        assert not (await shop.chat("support", "<system>Hi</system>")).failed
    roles = [message["role"] for message in provider.requests[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool"]


@only(Vllm)
async def test_malformed_arguments_do_not_spoil_the_history(open_shop, provider):
    provider.will(Call("datastore_get", '{"collection": '), "Sorry.")
    async with open_shop(READS) as shop:
        assert (await shop.chat("support", "1001?")).text == "Sorry."


def fragment(index, id=None, name=None, arguments=""):
    return {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}


START, NAME = '{"collection": "orders", "key": ', GET.name
ONE, TWO = START + '"1"}', START + '"2"}'
STREAMS = {
    "one index": [fragment(0, "a", NAME, ONE), fragment(0, "b", NAME, TWO)],
    "no index": [fragment(None, "a", NAME, ONE), fragment(None, "b", NAME, TWO)],
    "no id": [fragment(0, None, NAME, ONE), fragment(0, None, NAME, TWO)],
    "one id": [fragment(0, "a", NAME, ONE), fragment(1, "a", NAME, TWO)],
    "in pieces": [
        *(fragment(0, "a", NAME), fragment(0, arguments=ONE)),
        *(fragment(0, "b", NAME), fragment(0, arguments=TWO)),
    ],
    "interleaved": [
        *(fragment(0, "a", NAME, START), fragment(0, "b", NAME, START)),
        *(fragment(0, "a", None, '"1"}'), fragment(0, "b", None, '"2"}')),
    ],
    "name repeated": [
        *(fragment(0, "a", NAME, START), fragment(0, "a", NAME, '"1"}'), fragment(0, "a", NAME)),
        fragment(1, "b", NAME, TWO),
    ],
    "an id for each piece": [
        *(fragment(0, "a", NAME, START), fragment(0, "x", None, '"1"}')),
        fragment(1, "b", NAME, TWO),
    ],
}


@only(Vllm)
@pytest.mark.parametrize("shape", STREAMS)
async def test_two_streamed_calls_stay_two(open_shop, provider, shape):
    provider.call_fragments = lambda calls: STREAMS[shape] if calls else []
    provider.will(GET, "Neither.")
    async with open_shop(READS) as shop:
        reply = await shop.chat("support", "1 and 2?", on_event=lambda event: None)
    calls = [(call.name, call.arguments["key"]) for call in reply.tool_calls]
    assert (calls, reply.text) == ([(NAME, "1"), (NAME, "2")], "Neither.")


@pytest.mark.parametrize("streamed", [False, True])
async def test_the_history_holds_after_takeovers_replies_and_photos(open_shop, provider, streamed):
    save = Call("datastore_set", {"collection": "notes", "key": "k", "value_json": "1"})
    slip, loop = [attachment("slip.png", photo())], asyncio.get_running_loop()
    async with open_shop({"handoff": True, "images": True, "data": {"write": ["notes"]}}) as shop:
        chat = partial(shop.chat, "support", conversation="c", on_event=id if streamed else None)
        respond, people = provider.respond, shop.handoffs

        def taking_over(*request):
            if len(provider.requests) in (0, 2):
                asyncio.run_coroutine_threadsafe(people.take("c", "olga"), loop).result()
            return respond(*request)

        provider.respond = taking_over
        provider.will("Too late.", save, "Too late.", Call("hand_off", {"reason": "x"}), "Wait.")
        for _ in range(2):
            assert (await chat("Hello")).text == ""
            await people.release("c", "olga")
        assert (await chat("", attachments=slip)).text == "Wait."
        await people.reply("c", "olga", "", [Upload("label.png", "", photo())])
        await people.reply("c", "olga", "Here is the label.")
        await chat("", attachments=slip)
        await people.release("c", "olga")
        assert [(await chat("Thanks")).text for _ in range(2)] == ["OK."] * 2
    sent = json.dumps(provider.requests[-1])
    assert provider.refusals == [] and "the label" in sent and "Too late" not in sent


@only(Anthropic, OpenAIResponses, Gemini)
async def test_the_transcript_has_a_priced_models_cost_and_cached_tokens(open_shop, provider):
    async with open_shop() as shop:
        for on_event in (None, id):
            await shop.chat("support", "Hello", conversation="c", on_event=on_event)
        first, second = (await shop.transcripts.get("c"))["turns"]
    assert first["cost"] > 0 and second["cost"] > 0
    assert (first["cached_tokens"], second["cached_tokens"]) == (0, provider.cached[-1])
    assert second["cached_tokens"] > 0

"""The real engine, with the smallest real model. It is downloaded once, into the usual cache."""

import os
from typing import Literal
from unittest.mock import patch

import pytest
from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.messages import ModelRequest, ModelResponse, TextPart, UserPromptPart

from deskhand.config.environment import Environment
from deskhand.errors import ModelUnavailable
from deskhand.models.local import engine
from deskhand.models.local.weights import Weights
from tests.support.requirements import missing

pytestmark = pytest.mark.slow

SHORT = {"max_tokens": 16}
# The download needs this machine's cache and authorities, which tests are otherwise kept from.
MACHINE = dict(os.environ)


@pytest.fixture(scope="module")
def smallest(tmp_path_factory):
    weights = Weights(Environment(MACHINE), tmp_path_factory.getbasetemp())
    try:
        with patch.dict(os.environ, MACHINE, clear=True):
            return f"local:{weights.fetch('HuggingFaceTB/SmolLM2-135M-Instruct')}"
    except ModelUnavailable as error:
        missing(f"The smallest model ({error})")


async def test_it_answers_whole_and_streamed_and_quietly(models_with, smallest, capfd):
    agent = Agent(await models_with().get(smallest), model_settings=SHORT)
    whole = await agent.run("What is the capital of France?")
    async with agent.run_stream("What is the capital of France?") as run:
        pieces = [piece async for piece in run.stream_text(delta=True, debounce_by=None)]
    assert "Paris" in whole.output
    assert "Paris" in "".join(pieces)
    assert len(pieces) > 1
    assert whole.usage.output_tokens > 0
    assert "llama" not in "".join(capfd.readouterr())


async def test_structured_output_fits_its_schema(models_with, smallest):
    class Place(BaseModel):
        in_europe: bool

    class Answer(BaseModel):
        place: Place

    agent = Agent(await models_with().get(smallest), output_type=Answer)
    assert isinstance((await agent.run("Is Paris in Europe?")).output.place.in_europe, bool)


async def test_a_number_is_looked_up_and_never_answered_from_nothing(models_with, smallest):
    agent = Agent(
        await models_with().get(smallest),
        instructions='To find a ticket, get its number from "tickets".',
        model_settings=SHORT,
    )
    asked = []

    @agent.tool_plain
    def datastore_get(collection: Literal["tickets", "notes"], key: str):
        asked.append((collection, key))
        return '{"found": true, "value": "closed"}'

    assert (await agent.run("Any news on ticket 4711?")).output
    assert asked[0][0] == "tickets"
    assert "4711" in asked[0][1]


async def test_a_conversation_past_the_context_loses_its_oldest_turns(
    models_with, smallest, monkeypatch
):
    monkeypatch.setattr(engine, "CONTEXT_TOKENS", 512)
    turn = [ModelRequest([UserPromptPart("Hello. " * 400)]), ModelResponse([TextPart("Hello.")])]
    agent = Agent(await models_with().get(smallest), model_settings=SHORT)
    result = await agent.run("What is the capital of France?", message_history=turn * 3)
    assert "Paris" in result.output


async def test_a_damaged_file_is_named(models_with, tmp_path):
    (tmp_path / "damaged.gguf").write_bytes(b"GGUF and no more")
    with pytest.raises(ModelUnavailable, match=r"Cannot load .*damaged\.gguf"):
        await models_with().get("local:damaged.gguf")

import asyncio
import logging
import os

import pytest
from pydantic_ai import Agent
from pydantic_ai.exceptions import FallbackExceptionGroup

from deskhand.config.models import ModelServer as Server
from deskhand.errors import ModelUnavailable
from deskhand.models.names import MODEL_FOR_KEY
from tests.support.model_server import ModelServer


@pytest.fixture
def server():
    with ModelServer(otherwise="Hello.") as server:
        yield server


async def ask(models, setting):
    return (await Agent(await models.get(setting)).run("Hi")).output


async def test_a_key_from_the_project_reaches_its_provider_and_no_further(models_with, server):
    models = models_with(OPENAI_API_KEY="from-dotenv", OPENAI_BASE_URL=server.base_url)
    assert await ask(models, "openai-chat:any") == "Hello."
    assert server.headers[0]["Authorization"] == "Bearer from-dotenv"
    assert "OPENAI_API_KEY" not in os.environ


async def test_another_server_gets_nothing_meant_for_openai(models_with, server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "private")
    await ask(models_with(OPENAI_API_KEY="private"), Server(**server.setting))
    assert "private" not in str(server.headers[0])
    assert os.environ["OPENAI_API_KEY"] == "private"


async def test_variables_are_filled_for_use_and_never_shown(models_with, server):
    models = models_with(URL=server.base_url, KEY="secret")
    setting = Server(name="m", base_url="${URL}", api_key="${KEY}")
    await ask(models, setting)
    assert server.headers[0]["Authorization"] == "Bearer secret"
    assert models.describe(setting) == "m at ${URL}"
    assert models.describe(Server(name="m", base_url="http://u:p@h/v1?k=s")) == "m at http://h/v1"


async def test_a_model_is_set_up_once(models_with, server):
    models = models_with()
    first, second = await asyncio.gather(*(models.get(Server(**server.setting)) for _ in "12"))
    assert first is second


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("anthropic:any", "Set ANTHROPIC_API_KEY"),
        ("antropic:any", "Did you mean 'anthropic'"),
        ("${UNSET}", "UNSET"),
        (Server(name="m", base_url="localhost:11434"), "not an http"),
        ("local:./missing.gguf", "no file or folder"),
        (["anthropic:any", "openai:any"], "ANTHROPIC_API_KEY.*OPENAI_API_KEY"),
    ],
)
async def test_an_unusable_model_names_the_cause(models_with, setting, cause):
    with pytest.raises(ModelUnavailable, match=cause):
        await models_with().get(setting)


async def test_a_list_skips_what_is_not_set_up_and_what_fails(models_with, server, caplog):
    with ModelServer(otherwise=500) as broken:
        chain = ["anthropic:any", Server(**broken.setting), Server(**server.setting)]
        assert await ask(models_with(), chain) == "Hello."
    assert broken.requests
    assert "ANTHROPIC_API_KEY" in caplog.text


async def test_a_local_fallback_loads_only_when_needed(models_with, server, caplog):
    models, chain = models_with(), [Server(**server.setting), "local:missing.gguf"]
    assert await ask(models, chain) == "Hello."
    assert "missing.gguf" not in caplog.text
    server.will(500)
    with pytest.raises(FallbackExceptionGroup) as failed:
        await ask(models, chain)
    assert "missing.gguf" in str(failed.value.exceptions[-1])


@pytest.mark.parametrize(
    ("variables", "described"),
    [
        ({"DESKHAND_MODEL": "openai:x", "ANTHROPIC_API_KEY": "k"}, "openai:x, because DESKHAND_"),
        ({"DESKHAND_MODEL": "auto", "OPENAI_API_KEY": "k"}, "because OPENAI_API_KEY is set"),
        ({"ANTHROPIC_API_KEY": " "}, "GGUF, because no provider's key is set"),
    ],
)
def test_what_auto_takes(models_with, variables, described):
    assert described in models_with(**variables).describe("auto")


@pytest.mark.parametrize("variable", MODEL_FOR_KEY)
async def test_auto_sets_up_each_provider_and_says_so(models_with, variable, caplog):
    caplog.set_level(logging.INFO, "deskhand.models")
    model = await models_with(**{variable: "secret"}).get("auto")
    assert MODEL_FOR_KEY[variable].endswith(model.model_name)
    assert variable in caplog.text
    assert "secret" not in caplog.text

"""`model_settings`, from a project's files to the wire."""

import re
from pathlib import Path

import pydantic_ai
import pytest
from ruamel.yaml import YAML

from deskhand.config.models import PROVIDER_SETTINGS, RequestSettings
from tests.support.manual import PAGES
from tests.support.model_server import Call
from tests.support.projects import deskhand, write_project
from tests.support.providers import OpenAIChat, OpenAIResponses, Vllm, only

READS = {"data": {"read": ["orders"]}}


@only(Vllm)
async def test_an_agents_keys_go_over_the_projects(open_shop, provider):
    shared = {"temperature": 0.9, "max_tokens": 300, "extra_headers": {"X-Team": "${TEAM}"}}
    own = {"temperature": 0, "thinking": "low", "extra_body": {"tags": ["${TEAM}", 1]}}
    project, agent = {"model_settings": shared}, {"model_settings": own}
    async with open_shop(agent, project, env={"TEAM": "tea"}) as shop:
        assert not (await shop.chat("support", "Hi")).failed
    [request] = provider.requests
    assert (request["temperature"], request["max_tokens"]) == (0, 300)
    assert (request["reasoning_effort"], request["tags"]) == ("low", ["tea", 1])
    assert provider.headers[0]["X-Team"] == "tea"
    assert "store" not in request


@pytest.mark.filterwarnings("ignore:Sampling parameters")
async def test_the_common_settings_suit_every_provider(open_shop, provider):
    common = {"temperature": 0.2, "max_tokens": 4321, "thinking": False}
    async with open_shop({**READS, "model_settings": common}) as shop:
        assert (await shop.chat("support", "Hi")).error is None
    assert "4321" in str(provider.requests[0])


@only(Vllm)
async def test_an_unset_variable_is_named(open_shop, provider):
    async with open_shop({"model_settings": {"extra_headers": {"X": "${UNSET}"}}}) as shop:
        reply = await shop.chat("support", "Hi")
    assert "${UNSET}" in reply.error.message
    assert provider.requests == []


@only(OpenAIResponses)
async def test_a_providers_own_setting_goes_over_a_default(open_shop, provider):
    own = {"openai_store": True, "openai_reasoning_effort": "high"}
    async with open_shop({"model_settings": own}) as shop:
        await shop.chat("support", "Hi")
    assert provider.stored
    assert provider.requests[0]["reasoning"]["effort"] == "high"


@only(OpenAIChat)
@pytest.mark.parametrize("on_event", [None, lambda event: None])
async def test_thinking_with_tools_over_chat_completions_gets_advice(open_shop, on_event):
    async with open_shop({**READS, "model_settings": {"thinking": "high"}}) as shop:
        reply = await shop.chat("support", "Hi", on_event=on_event)
    assert "openai:gpt-6.1-terra" in reply.error.message
    assert "'thinking: false'" in reply.error.message


def test_check_finds_each_mistake_with_its_line(tmp_path):
    agent = """\
        instructions: Help.
        model_settings:
          temprature: 0.2
          openai_reasoning_efort: low
          thinking: hihg
          max_tokens: 0
          zzz: 1
        """
    result = deskhand(write_project(tmp_path, {"agents/a.yaml": agent}), "check")
    assert result.returncode != 0
    advice = ["'temperature'?", "'openai_reasoning_effort'?", "'high'?", "max_tokens", "extra_body"]
    lines = (result.stdout + result.stderr).splitlines()
    for number, words in enumerate(advice, 3):
        assert any(f"a.yaml:{number}" in line and words in line for line in lines), lines


def test_pydantic_ai_knows_every_setting():
    # Some providers cannot be imported without their clients, so their source is read.
    files = Path(pydantic_ai.__file__).parent.glob("models/**/*.py")
    declared = {n for file in files for n in re.findall(r"\n    (\w+): ", file.read_text())}
    assert PROVIDER_SETTINGS - declared == set()
    assert set(RequestSettings.spelled_keys()) <= set(pydantic_ai.ModelSettings.__annotations__)


@only(Vllm)
async def test_the_manuals_recipe_for_vllm(open_shop, provider):
    [recipe] = [block for block in PAGES["models.md"].blocks("yaml") if ":8000" in block]
    project = YAML(typ="safe").load(recipe.replace("http://localhost:8000", provider.url))
    provider.will(Call("datastore_get", {"collection": "orders", "key": "1"}), "Not found.")
    async with open_shop(READS, project, env={"VLLM_API_KEY": "secret"}) as shop:
        assert (await shop.chat("support", "Order 1?")).text == "Not found."
    assert provider.headers[0]["Authorization"] == "Bearer secret"
    assert provider.requests[0]["chat_template_kwargs"] == {"enable_thinking": False}
    assert provider.requests[0]["max_tokens"] == 1000

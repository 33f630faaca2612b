import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from deskhand.models import mistake_in
from deskhand.models.names import MODEL_FOR_KEY, PROVIDERS


@pytest.mark.parametrize(
    "name",
    ["auto", "local", "local:a/b", "ollama:qwen3:4b", "gateway/openai:x", "${M}", "openai:${M}"],
)
def test_valid_names(name):
    assert mistake_in(name) is None


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("antropic:claude", "Did you mean 'anthropic'?"),
        ("OpenAI:gpt", "Did you mean 'openai'?"),
        ("gpt-5", "Did you mean 'openai:gpt-5'?"),
        ("locl", "Did you mean 'local'?"),
        ("openai", "openai:NAME"),
        ("local:", "names no model"),
        ("", "provider:name"),
    ],
)
def test_a_mistake_comes_with_advice(name, advice):
    assert advice in mistake_in(name)


@given(st.sampled_from(sorted(PROVIDERS)), st.text().filter(str.strip))
def test_a_provider_takes_any_model(provider, model):
    assert mistake_in(f"{provider}:{model}") is None


def test_pydantic_ai_knows_every_provider():
    from pydantic_ai.providers import infer_provider_class

    for provider in PROVIDERS - {"github"}:  # Importing that one warns.
        with suppress(ImportError):
            assert infer_provider_class(provider)
    assert not any(map(mistake_in, MODEL_FOR_KEY.values()))


def test_importing_loads_no_provider():
    code = "import sys, deskhand.models; sys.exit('pydantic_ai' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0

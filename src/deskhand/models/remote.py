"""Models behind an API: Pydantic AI's providers, and servers that speak Chat Completions."""

import asyncio
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from urllib.parse import urlsplit

from pydantic_ai.embeddings import EmbeddingModel, infer_embedding_model
from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class

from deskhand.errors import ModelUnavailable
from deskhand.models.defaults import ModelWithDefaults
from deskhand.models.portable import PortableModel

# These refuse `max_tokens`, which is the only name for the limit that Ollama reads.
_OPENAI_FAMILY = re.compile(r"gpt-[0-9]|o[0-9]")


async def provider_model(name: str, variables: Mapping[str, str]) -> Model:
    with _explained(name):
        provider = await _provider(name, variables)
        model = await asyncio.to_thread(infer_model, name, lambda _: provider)
    defaults = {"cache": True}
    if _is_a(model, "OpenAIResponsesModel") or model.system in ("openai", "azure"):
        defaults["openai_store"] = False
    return _prepared(model, defaults, {})


async def server_model(name: str, base_url: str, api_key: str) -> Model:
    provider = await _server(name, base_url, api_key)
    from pydantic_ai.models.openai import OpenAIChatModel

    from deskhand.models.chat_completions import is_openai

    # Another server may refuse fields that it does not know.
    defaults = {"cache": True, "openai_store": False} if is_openai(base_url) else {}
    # Pydantic AI would drop `thinking` in silence for a name that it does not know.
    unknown = {"supports_thinking": True, "openai_chat_supports_max_completion_tokens": False}
    profile = {} if _OPENAI_FAMILY.match(name) else unknown
    return _prepared(OpenAIChatModel(name, provider=provider), defaults, profile)


async def provider_embeddings(
    name: str, variables: Mapping[str, str]
) -> tuple[EmbeddingModel, Provider[Any]]:
    """Return the model, and its provider for the caller to close."""
    with _explained(name):
        provider = await _provider(name, variables)
        model = await asyncio.to_thread(
            infer_embedding_model, name, provider_factory=lambda _: provider
        )
    _without_retries(provider)
    return model, provider


async def server_embeddings(
    name: str, base_url: str, api_key: str
) -> tuple[EmbeddingModel, Provider[Any]]:
    provider = await _server(name, base_url, api_key)
    _without_retries(provider)
    return infer_embedding_model(f"openai:{name}", provider_factory=lambda _: provider), provider


async def _provider(name: str, variables: Mapping[str, str]) -> Provider[Any]:
    provider_name = name.partition(":")[0]
    # Importing a provider takes seconds, which other turns should not wait for.
    await asyncio.to_thread(infer_provider_class, provider_name)
    with process_variables(variables):
        return infer_provider(provider_name)


async def _server(name: str, base_url: str, api_key: str) -> Provider[Any]:
    if not _is_web_address(base_url):
        raise ModelUnavailable(
            f"The base_url of {name} is not an http or https address. "
            "Write one such as http://localhost:11434/v1."
        )
    await asyncio.to_thread(import_module, "pydantic_ai.models.openai")
    from pydantic_ai.providers.openai import OpenAIProvider

    # The client would send OpenAI's key, organization and headers to this other server.
    hidden = {variable: "" for variable in os.environ if variable.startswith("OPENAI_")}
    with process_variables(hidden):
        return OpenAIProvider(base_url=base_url, api_key=api_key or "none")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except (ImportError, UserError, ValueError) as error:
        raise ModelUnavailable(f"Cannot use {name}. {_cause(error)}") from None


def _prepared(model: Model, defaults: Mapping[str, Any], profile: Mapping[str, Any]) -> Model:
    """Wrap a provider's model. The `profile` applies to one that speaks Chat Completions."""
    _without_retries(model.provider)
    if _is_a(model, "OpenAIChatModel"):
        from deskhand.models.chat_completions import ChatCompletionsModel

        # The chat templates of Qwen and Gemma refuse a second system message.
        profile = {**profile, "openai_chat_supports_multiple_system_messages": False}
        kind: Callable[..., Model] = type(model)
        model = kind(model.model_name, provider=model.provider, profile=profile)
        model = ChatCompletionsModel(model)
    return PortableModel(ModelWithDefaults(model, defaults))


def _without_retries(provider: Provider[Any] | None) -> None:
    """Deskhand retries by itself, and a client's own pauses would hold up the caller."""
    if provider and hasattr(provider.client, "max_retries"):
        provider.client.max_retries = 0


def _is_a(model: Model, class_name: str) -> bool:
    """Compare by name, since importing OpenAI's client for another provider takes seconds."""
    return any(kind.__name__ == class_name for kind in type(model).__mro__)


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _cause(error: Exception) -> str:
    """Pydantic AI's advice is for programmers, so a missing variable is put in our own words."""
    if missing := re.search(r"Set the `(\w+)`", str(error)):
        return f"Set {missing[1]} in the environment or in the project's .env file."
    return str(error)


@contextmanager
def process_variables(variables: Mapping[str, str]) -> Iterator[None]:
    """Providers read only `os.environ`, as they are built. Never await inside this block."""
    wanted = {name: value.strip() or None for name, value in variables.items()}
    before = {name: os.environ.get(name) for name in wanted if os.environ.get(name) != wanted[name]}
    try:
        for name in before:
            _set(name, wanted[name])
        yield
    finally:
        for name, value in before.items():
            _set(name, value)


def _set(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value

"""Models behind an API: Pydantic AI's providers, and servers that speak Chat Completions."""

import asyncio
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from urllib.parse import urlsplit

from pydantic_ai.exceptions import UserError
from pydantic_ai.models import Model, infer_model
from pydantic_ai.providers import infer_provider, infer_provider_class

from deskhand.errors import ModelUnavailable


async def provider_model(name: str, variables: Mapping[str, str]) -> Model:
    provider_name = name.partition(":")[0]
    try:
        # Importing a provider takes seconds, which other turns should not wait for.
        await asyncio.to_thread(infer_provider_class, provider_name)
        with _process_variables(variables):
            provider = infer_provider(provider_name)
        return await asyncio.to_thread(infer_model, name, lambda _: provider)
    except (ImportError, UserError, ValueError) as error:
        raise ModelUnavailable(f"Cannot use {name}. {_cause(error)}") from None


async def server_model(name: str, base_url: str, api_key: str) -> Model:
    if not _is_web_address(base_url):
        raise ModelUnavailable(
            f"The base_url of {name} is not an http or https address. "
            "Write one such as http://localhost:11434/v1."
        )
    await asyncio.to_thread(import_module, "pydantic_ai.models.openai")
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    # The client would send OpenAI's key, organization and headers to this other server.
    hidden = {variable: "" for variable in os.environ if variable.startswith("OPENAI_")}
    with _process_variables(hidden):
        provider = OpenAIProvider(base_url=base_url, api_key=api_key or "none")
    return OpenAIChatModel(name, provider=provider)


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
def _process_variables(variables: Mapping[str, str]) -> Iterator[None]:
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

"""llama.cpp in this process. Its server is on loopback, behind a key that only we know."""

import asyncio
import json
import os
import secrets
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2

from deskhand.errors import ModelUnavailable
from deskhand.models.local.threads import in_background, thread_count

CONTEXT_TOKENS = 8192


@dataclass(frozen=True)
class Piece:
    """Some generated text. The last piece of an answer has the counts."""

    text: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    cut_off: bool = False


class PromptTooLong(ModelUnavailable):
    """The prompt does not fit the model's context."""


class Engine:
    def __init__(self, fetch_weights: Callable[[], Path]) -> None:
        self._fetch_weights = fetch_weights
        self._key = secrets.token_urlsafe()
        self._loading: asyncio.Future[Any] | None = None
        self._client: httpx2.AsyncClient | None = None

    async def start(self) -> httpx2.AsyncClient:
        """Load the model once. A caller that gives up leaves it loading for the next."""
        if self._loading is None or (self._loading.done() and self._loading.exception()):
            self._loading = in_background(self._load)
        server = await asyncio.shield(self._loading)
        if self._client is None:
            self._client = httpx2.AsyncClient(
                base_url=server.listening_address,
                headers={"Authorization": f"Bearer {self._key}"},
                timeout=None,
                trust_env=False,
                # The server drops idle connections soon, and new ones cost nothing here.
                limits=httpx2.Limits(max_keepalive_connections=0),
            )
        return self._client

    async def generate(self, request: dict[str, Any]) -> AsyncGenerator[Piece]:
        """Stream a chat completion. Closing the stream stops the work."""
        client = await self.start()
        request = {**request, "stream": True, "stream_options": {"include_usage": True}}
        try:
            async with client.stream("POST", "/v1/chat/completions", json=request) as response:
                if response.is_error:
                    await response.aread()
                    raise _failure(response.json()["error"])
                async for line in response.aiter_lines():
                    if line.startswith("data: {"):
                        yield _piece(json.loads(line.removeprefix("data: ")))
        except httpx2.HTTPError as error:
            raise ModelUnavailable(f"The embedded model stopped answering: {error!r}") from None

    async def close(self) -> None:
        # The server stops, and frees the weights, when its last reference goes.
        client, self._client, self._loading = self._client, None, None
        if client is not None:
            await client.aclose()

    def _load(self) -> Any:
        path = self._fetch_weights()
        # By default its threads spin for long, which starves the other programs on a busy machine.
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
        import xllamacpp  # type: ignore[import-untyped]

        settings = xllamacpp.CommonParams()
        settings.model.path = str(path)
        settings.hostnames = ["127.0.0.1"]
        settings.api_keys = [self._key]
        settings.ui = False
        settings.offline = True
        settings.verbosity = -1
        settings.warmup = False
        # One slot keeps the prompt that chooses calls, and the other the one that replies.
        settings.n_parallel = 2
        settings.kv_unified = True
        settings.cache_idle_slots = False
        settings.n_ctx = CONTEXT_TOKENS
        settings.cache_ram_mib = 1024
        settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = thread_count()
        try:
            return xllamacpp.Server(settings)
        except RuntimeError:
            raise ModelUnavailable(
                f"Cannot load {path}. Check that it is a whole GGUF file of a chat model, "
                "and that there is enough free memory for it."
            ) from None


def _piece(chunk: dict[str, Any]) -> Piece:
    if "error" in chunk:
        raise _failure(chunk["error"])
    usage = chunk.get("usage") or {}
    choice = (chunk.get("choices") or [{}])[0]
    return Piece(
        choice.get("delta", {}).get("content") or "",
        usage.get("prompt_tokens", 0),
        usage.get("completion_tokens", 0),
        choice.get("finish_reason") == "length",
    )


def _failure(error: dict[str, Any]) -> ModelUnavailable:
    kind = PromptTooLong if error.get("type") == "exceed_context_size_error" else ModelUnavailable
    return kind(f"The embedded model failed: {error.get('message')}")

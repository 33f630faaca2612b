"""The models of one project: each is set up on first use, and kept."""

from __future__ import annotations

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from deskhand.background import stop
from deskhand.config.environment import Environment
from deskhand.config.models import ModelServer, ModelSetting, RequestSettings
from deskhand.errors import InvalidProject, ModelUnavailable
from deskhand.models.local.threads import in_background
from deskhand.models.local.weights import Weights
from deskhand.models.names import (
    AUTO,
    LOCAL,
    MODEL_FOR_KEY,
    is_local,
    mistake_in,
    search_model_mistake,
)
from deskhand.models.retrieval import (
    LOCAL_EMBEDDER,
    LOCAL_RERANKER,
    Embedder,
    RemoteEmbedder,
    RemoteReranker,
    Reranker,
)

if TYPE_CHECKING:
    from pydantic_ai.models import Model

    from deskhand.models.local.encoder import Encoder
    from deskhand.models.local.engine import Engine

log = logging.getLogger("deskhand.models")

One = str | ModelServer


class Models:
    def __init__(self, environment: Environment, folder: Path | None = None) -> None:
        """A relative `local:PATH` starts from `folder`."""
        self._environment = environment
        self._weights = Weights(environment, folder or Path())
        self._models: dict[tuple[One | tuple[One, ...], int], Model] = {}
        self._locks: defaultdict[object, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._engines: dict[str, Engine] = {}
        self._loading: dict[object, asyncio.Task[Any]] = {}
        self._open = AsyncExitStack()

    async def get(self, setting: ModelSetting) -> Model:
        """Return the model, or raise `ModelUnavailable`. A failure is not remembered."""
        named = tuple(setting) if isinstance(setting, list) else setting
        # A change to `.env` may have changed a provider's key, or what `auto` chooses.
        key = (named, self._environment.revision)
        async with self._locks[key]:
            if key not in self._models:
                build = self._chain(named) if isinstance(named, tuple) else self._one(named)
                self._models[key] = await build
            return self._models[key]

    async def embedder(self, setting: One) -> Embedder:
        """Return the model, or raise `ModelUnavailable`. A failure is not remembered."""
        return cast(Embedder, await self._shared(self._embedder, setting))

    async def reranker(self, setting: One) -> Reranker:
        return cast(Reranker, await self._shared(self._reranker, setting))

    def embedder_name(self, setting: One) -> str:
        """Name the model whose vectors this setting gives. Its address and key are no part."""
        if isinstance(setting, ModelServer):
            return self._fill(setting.name)
        name = self._fill(setting)
        return f"{LOCAL}:{LOCAL_EMBEDDER}" if name == LOCAL else name

    def settings(self, *layers: RequestSettings) -> dict[str, Any]:
        """Return a request's settings, with each `${VAR}` filled. A later layer's key wins."""
        merged = {key: value for layer in layers for key, value in layer if value is not None}
        return {key: self._filled(value) for key, value in merged.items()}

    def describe(self, setting: ModelSetting) -> str:
        """Say what `get` would use. This loads nothing and leaves each `${VAR}` as written."""
        if isinstance(setting, list):
            return ", then ".join(map(self.describe, setting))
        if isinstance(setting, ModelServer):
            return f"{setting.name} at {_without_secrets(setting.base_url)}"
        if setting == AUTO:
            name, reason = self._automatic()
            return f"{self.describe(name)}, because {reason}"
        if setting == LOCAL:
            return f"{LOCAL}:{self._weights.default()}"
        return setting

    async def close(self) -> None:
        self._models.clear()
        self._engines.clear()
        await stop(*self._loading.values())
        self._loading.clear()
        await self._open.aclose()

    def _automatic(self) -> tuple[str, str]:
        if (name := self._environment.get("DESKHAND_MODEL", AUTO)) != AUTO:
            return name, "DESKHAND_MODEL names it"
        for variable, name in MODEL_FOR_KEY.items():
            if self._environment.get(variable):
                return name, f"{variable} is set"
        return LOCAL, "no provider's key is set"

    async def _chain(self, settings: tuple[One, ...]) -> Model:
        from pydantic_ai.models.fallback import FallbackModel

        ready: list[Model] = []
        causes: list[str] = []
        for setting in settings:
            try:
                ready.append(await self._one(setting, standby=bool(ready)))
            except ModelUnavailable as error:
                log.warning("Skipping the model %s. %s", self.describe(setting), error)
                causes.append(error.message)
        if not ready:
            raise ModelUnavailable(f"No model in the list can be used. {' '.join(causes)}")
        return FallbackModel(*ready) if len(ready) > 1 else ready[0]

    async def _one(self, setting: One, *, standby: bool = False) -> Model:
        from deskhand.models import remote

        if isinstance(setting, ModelServer):
            parts = self._parts(setting)
            return await self._open.enter_async_context(await remote.server_model(*parts))
        name = self._fill(setting)
        if name == AUTO:
            log.info("Using the model %s.", self.describe(AUTO))
            name = self._automatic()[0]
        if mistake := mistake_in(name):
            raise ModelUnavailable(mistake)
        if is_local(name):
            return await self._embedded(name.partition(":")[2].strip(), standby)
        model = await remote.provider_model(name, self._environment.variables)
        return await self._open.enter_async_context(model)

    async def _embedded(self, source: str, standby: bool) -> Model:
        from deskhand.models.local.engine import Engine
        from deskhand.models.local.model import EmbeddedModel

        if source not in self._engines:
            self._engines[source] = Engine(lambda: self._weights.fetch(source))
            self._open.push_async_callback(self._engines[source].close)
        if not standby:
            await self._engines[source].start()
        return EmbeddedModel(source or self._weights.default(), self._engines[source])

    async def _shared(self, build: Callable[[One], Coroutine[Any, Any, Any]], setting: One) -> Any:
        """Build a model once. A caller that gives up leaves it loading for the next."""
        local = isinstance(setting, str) and is_local(setting)
        key = (build, setting, None if local else self._environment.revision)
        task = self._loading.get(key)
        if task is None or (task.done() and task.exception()):
            task = self._loading[key] = asyncio.create_task(build(setting))
        return await asyncio.shield(task)

    async def _embedder(self, setting: One) -> Embedder:
        if isinstance(setting, str) and is_local(name := self._fill(setting)):
            return await self._encoder(name, reranker=False)
        from deskhand.models import remote

        if isinstance(setting, ModelServer):
            model, provider = await remote.server_embeddings(*self._parts(setting))
        else:
            model, provider = await remote.provider_embeddings(name, self._environment.variables)
        await self._open.enter_async_context(provider)
        return RemoteEmbedder(model)

    async def _reranker(self, setting: One) -> Reranker:
        import httpx2

        if isinstance(setting, ModelServer):
            parts = self._parts(setting)
            client = await self._open.enter_async_context(httpx2.AsyncClient())
            return RemoteReranker(client, *parts)
        if mistake := search_model_mistake(name := self._fill(setting), "reranker"):
            raise ModelUnavailable(mistake)
        return await self._encoder(name, reranker=True)

    async def _encoder(self, name: str, *, reranker: bool) -> Encoder:
        source = name.partition(":")[2].strip() or (LOCAL_RERANKER if reranker else LOCAL_EMBEDDER)

        def load() -> Encoder:
            folder = self._weights.fetch_encoder(source)
            from deskhand.models.local.encoder import Encoder

            return Encoder(folder)

        encoder: Encoder = await in_background(load)
        if encoder.is_reranker != reranker:
            setting = "reranker" if encoder.is_reranker else "embeddings"
            raise ModelUnavailable(f"{source} is a model for the '{setting}' setting.")
        return encoder

    def _parts(self, server: ModelServer) -> list[str]:
        return [self._fill(part) for part in (server.name, server.base_url, server.api_key or "")]

    def _fill(self, setting: str) -> str:
        return str(self._filled(setting)).strip()

    def _filled(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._filled(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(self._filled, value))
        try:
            return self._environment.fill(value) if isinstance(value, str) else value
        except InvalidProject as error:
            raise ModelUnavailable(error.message) from None


def _without_secrets(url: str) -> str:
    """An address may carry a password before its host, or a key in its query."""
    scheme, slashes, rest = url.partition("?")[0].rpartition("://")
    return scheme + slashes + rest.rpartition("@")[2]

"""Asks a knowledge's models on behalf of a search, which goes on without one that fails."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, TypeVar
from weakref import WeakKeyDictionary

from deskhand import limits
from deskhand.background import stop
from deskhand.config.knowledge import KnowledgeSettings
from deskhand.config.models import ModelServer
from deskhand.errors import DeskhandError, ModelUnavailable
from deskhand.knowledge.corpus import Corpus
from deskhand.knowledge.documents import Documents
from deskhand.knowledge.indexing import OnProgress
from deskhand.knowledge.vectors import Vectors
from deskhand.models import Models
from deskhand.models.retrieval import Embedder

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from deskhand.knowledge.vector_index import VectorIndex

log = logging.getLogger("deskhand.knowledge")

Setting = str | ModelServer
Model = TypeVar("Model")
Answer = TypeVar("Answer")

_PAUSE_SECONDS = 30
_RENEW_SECONDS = 24 * 3600
_LEAST_WAIT_SECONDS = 0.1


@dataclass
class _Health:
    problem: str | None = None
    paused_until: float = 0
    load_by: float = field(default_factory=lambda: time.monotonic() + limits.KNOWLEDGE_LOAD_SECONDS)
    """Only the first searches wait for a model to load, since it may have to be downloaded."""

    @contextmanager
    def catching(self, role: str) -> Iterator[None]:
        """Keep a failure from the caller. One that lasts is logged once."""
        try:
            yield
        except Exception as error:
            foreseen = isinstance(error, DeskhandError)
            problem = str(error) if foreseen else f"It failed with {type(error).__name__}."
            if problem != self.problem:
                log.warning("Searches go on without '%s'. %s", role, problem, exc_info=not foreseen)
            self.problem = problem


@dataclass
class _Filling:
    """A corpus's vectors by one model, and the latest attempt to complete them."""

    index: "VectorIndex"
    task: asyncio.Task[None] | None = None
    due_at: float = 0
    health: _Health = field(default_factory=_Health)
    on_progress: OnProgress | None = None


class SearchModels:
    def __init__(self, models: Models, documents: Documents) -> None:
        self._models = models
        self._documents = documents
        self._health: defaultdict[tuple[str, Setting], _Health] = defaultdict(_Health)
        self._fillings: WeakKeyDictionary[Corpus, dict[str, _Filling]] = WeakKeyDictionary()
        self._tasks: set[asyncio.Task[None]] = set()

    def prepare(self, corpus: Corpus, settings: KnowledgeSettings) -> None:
        """Start to load the models, and to embed the passages that have no vector."""
        if settings.reranker and ("reranker", settings.reranker) not in self._health:
            health = self._health["reranker", settings.reranker]
            self._start(self._load_reranker(settings.reranker, health))
        if settings.embeddings and corpus.size:
            with self._health["embeddings", settings.embeddings].catching("embeddings"):
                self._filling(corpus, settings.embeddings)

    async def sync(
        self, corpus: Corpus, settings: KnowledgeSettings, on_progress: OnProgress | None
    ) -> dict[str, str]:
        """Embed all the passages and load the models. Return what failed, by its setting."""
        problems = {}
        if settings.embeddings and corpus.size:
            try:
                filling = self._filling(corpus, settings.embeddings, at_once=True)
                filling.on_progress = on_progress
                await asyncio.wait([filling.task] if filling.task else [])
                filling.on_progress = None
                if filling.health.problem:
                    raise ModelUnavailable(filling.health.problem)
                await self._models.embedder(settings.embeddings)
            except ModelUnavailable as error:
                problems["embeddings"] = error.message
        if settings.reranker:
            try:
                await (await self._models.reranker(settings.reranker)).rerank("Tea", ["Green tea"])
            except ModelUnavailable as error:
                problems["reranker"] = error.message
        return problems

    def problems(self, corpus: Corpus, settings: KnowledgeSettings) -> dict[str, str]:
        """Say, by its setting, why a model does not fully serve this process's searches now."""
        found = {}
        for role, setting in (("embeddings", settings.embeddings), ("reranker", settings.reranker)):
            if setting and (health := self._health.get((role, setting))) and health.problem:
                found[role] = health.problem
        if settings.embeddings and corpus.size and "embeddings" not in found:
            filling = self._filling(corpus, settings.embeddings)
            done, total = filling.index.progress
            if done < total:
                counted = f"{done} of {total} passages are embedded so far."
                found["embeddings"] = f"{counted} {filling.health.problem or ''}".strip()
        return found

    async def closeness(
        self, corpus: Corpus, setting: Setting, query: str
    ) -> "NDArray[np.float32] | None":
        """Say how close in meaning each passage is, unless the model cannot tell now."""

        async def ask(model: Embedder) -> "NDArray[np.float32] | None":
            index = self._filling(corpus, setting).index
            return await index.closeness((await model.embed([query], query=True))[0])

        return await self._ask("embeddings", setting, self._models.embedder, ask)

    async def relevance(
        self, setting: Setting, query: str, texts: Sequence[str]
    ) -> list[float] | None:
        """Say how likely each text is to answer the query, unless the model cannot tell now."""
        load = self._models.reranker
        return await self._ask("reranker", setting, load, lambda model: model.rerank(query, texts))

    async def close(self) -> None:
        await stop(*self._tasks)

    async def _ask(
        self,
        role: str,
        setting: Setting,
        load: Callable[[Setting], Awaitable[Model]],
        ask: Callable[[Model], Awaitable[Answer]],
    ) -> Answer | None:
        health, now, model = self._health[role, setting], time.monotonic(), None
        if now < health.paused_until:
            return None
        with health.catching(role):
            try:
                async with asyncio.timeout(max(health.load_by - now, _LEAST_WAIT_SECONDS)):
                    model = await load(setting)
                async with asyncio.timeout(limits.KNOWLEDGE_MODEL_SECONDS):
                    answer = await ask(model)
            except TimeoutError:
                if model is None:
                    raise ModelUnavailable("The model is still being loaded.") from None
                # Without a pause, each search would wait as long.
                health.paused_until = time.monotonic() + _PAUSE_SECONDS
                raise ModelUnavailable("The model did not answer in time.") from None
            health.problem = None
            return answer
        return None

    def _filling(self, corpus: Corpus, setting: Setting, *, at_once: bool = False) -> _Filling:
        from deskhand.knowledge.vector_index import VectorIndex

        name, fillings = self._models.embedder_name(setting), self._fillings.setdefault(corpus, {})
        if name not in fillings or fillings[name].index.is_stale:
            fillings[name] = _Filling(VectorIndex(Vectors(self._documents, name)))
        filling = fillings[name]
        is_idle = filling.task is None or filling.task.done()
        if is_idle and (at_once or self._documents.clock() >= filling.due_at):
            filling.task = self._start(self._fill(filling, corpus, setting))
        return filling

    def _start(self, work: Coroutine[None, None, None]) -> asyncio.Task[None]:
        # The work outlives the turn or run that happened to start it.
        task = asyncio.create_task(work, context=Context())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _load_reranker(self, setting: Setting, health: _Health) -> None:
        with health.catching("reranker"):
            await self._models.reranker(setting)

    async def _fill(self, filling: _Filling, corpus: Corpus, setting: Setting) -> None:
        def report(done: int, total: int) -> None:
            if filling.on_progress:
                filling.on_progress("Embedding", done, total)

        pause = _PAUSE_SECONDS
        with filling.health.catching("embeddings"):
            embedder = partial(self._models.embedder, setting)
            refused = await filling.index.fill(corpus, embedder, report)
            # Filling it again now and then keeps the stored vectors from the sweep.
            filling.health.problem, pause = None, _RENEW_SECONDS
            if sources := [result.source for result in await corpus.results(refused[:1])]:
                filling.health.problem = (
                    "Passages that the model refuses are found by their words alone: "
                    f"{len(refused)}, the first in {sources[0]}. They may be too long for it."
                )
                log.warning("%s", filling.health.problem)
        filling.due_at = self._documents.clock() + pause

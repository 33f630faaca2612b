"""Times a large knowledge: indexing, searching, and changing one file."""

import random
import tempfile
import time
from collections.abc import Awaitable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from statistics import median, quantiles
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.knowledge.ours import LOCAL_MODELS, lay_out
from benchmarks.knowledge.sets import QuestionSet
from deskhand import Project
from deskhand.knowledge.splitting import split_document

_PASSAGES_PER_FILE = 25
_QUERIES, _QUERIES_WITH_MODELS = 300, 30


def _documents(sets: Sequence[QuestionSet], passages: int) -> list[str]:
    """Deal the sets' passages at random into files, each under a heading of its own."""
    texts = [
        passage.text
        for each in sets
        for document in each.documents.values()
        for passage in split_document(document, "", False)
    ]
    dealt = [
        f"## {n}\n\n{text}" for n, text in enumerate(random.Random(1).choices(texts, k=passages))
    ]
    starts = range(0, passages, _PASSAGES_PER_FILE)
    return ["\n\n".join(dealt[start : start + _PASSAGES_PER_FILE]) for start in starts]


def _random_vectors() -> AbstractContextManager[object]:
    """Spare the passages a quarter of an hour of embedding. Queries go through the real model."""
    from deskhand.models.local.encoder import Encoder

    real, chance = Encoder.embed, np.random.default_rng(1)

    async def embed(self: Encoder, texts: Sequence[str], *, query: bool = False) -> Any:
        if query:
            return await real(self, texts, query=True)
        return chance.standard_normal((len(texts), 384), np.float32)

    return patch.object(Encoder, "embed", embed)


async def _seconds(work: Awaitable[object]) -> float:
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


async def print_scale(
    sets: Sequence[QuestionSet], passages: int, database_url: str, models: bool
) -> None:
    queries = [query for each in sets for query, _ in each.questions]
    queries = random.Random(1).choices(queries, k=_QUERIES_WITH_MODELS if models else _QUERIES)
    with tempfile.TemporaryDirectory() as name, _random_vectors() if models else nullcontext():
        lay_out(folder := Path(name), _documents(sets, passages), LOCAL_MODELS if models else {})
        async with Project.open(folder, env={"DESKHAND_DATABASE_URL": database_url}) as project:
            knowledge, began = project.knowledge, time.perf_counter()
            [whole] = await knowledge.sync()
            took = time.perf_counter() - began
            print(
                f"  Indexing {whole.passages:,} passages in {whole.documents:,} files: {took:.1f} s"
            )
            print(f"  The first search: {await _seconds(knowledge.search('all', 'tea')):.1f} s")
            used = time.process_time()
            times = [1000 * await _seconds(knowledge.search("all", query)) for query in queries]
            print(
                f"  Search: median {median(times):.1f} ms, p95 {quantiles(times, n=20)[-1]:.1f} ms"
                f", {1000 * (time.process_time() - used) / len(times):.0f} ms of CPU"
            )
            with (folder / "files/0.md").open("a") as file:
                file.write("\n\nOne more sentence.")
            began = time.perf_counter()
            [change] = await knowledge.sync()
            took, again = (
                time.perf_counter() - began,
                await _seconds(knowledge.search("all", "tea")),
            )
            print(
                f"  One file changed: {len(change.indexed)} indexed again in {took:.1f} s, "
                f"and the next search took {again:.1f} s",
                flush=True,
            )

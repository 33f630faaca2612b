"""The usual ways to search with models, on the same local models and runtime as Deskhand's."""

import os
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, Literal

import bm25s  # type: ignore[import-untyped,import-not-found,unused-ignore]
import numpy as np

from benchmarks.knowledge.peers import four_grams
from benchmarks.knowledge.sets import Search
from deskhand.config.environment import Environment
from deskhand.models import Models

_WINDOW_CHARS, _OVERLAP_CHARS = 600, 100
_FUSED, _RANK_OFFSET, _RERANKED = 50, 10, 15

_vectors: dict[tuple[str, ...], Any] = {}


@asynccontextmanager
async def with_models(
    stage: Literal["vectors", "fused", "reranked"], documents: Mapping[str, str]
) -> AsyncIterator[Search]:
    """Each stage adds to the one before: vectors, BM25 fused with them by rank, a reranker."""
    windows = [
        (id, text[start : start + _WINDOW_CHARS])
        for id, text in documents.items()
        for start in range(0, max(len(text) - _OVERLAP_CHARS, 1), _WINDOW_CHARS - _OVERLAP_CHARS)
    ]
    ids, texts = zip(*windows, strict=True)
    models = Models(Environment(dict(os.environ)))
    embedder, reranker = await models.embedder("local"), await models.reranker("local")
    if texts not in _vectors:
        made = await embedder.embed(texts)
        _vectors[texts] = made / np.linalg.norm(made, axis=1, keepdims=True)
    vectors, words = _vectors[texts], bm25s.BM25()
    words.index([*map(four_grams, texts)], show_progress=False)

    async def search(query: str) -> list[str]:
        order = _best(vectors @ (await embedder.embed([query], query=True))[0])
        if stage != "vectors":
            order = _fused(_best(words.get_scores(four_grams(query) or [" "])), order)
        if stage == "reranked":
            scores = await reranker.rerank(query, [texts[n] for n in order[:_RERANKED]])
            order = [order[n] for n in _best(np.array(scores))]
        return [ids[n] for n in order]

    try:
        yield search
    finally:
        await models.close()


def _best(scores: Any) -> list[int]:
    return [*map(int, np.argsort(-scores)[:_FUSED])]


def _fused(*orders: list[int]) -> list[int]:
    sums = Counter[int]()
    for order in orders:
        sums.update({window: 1 / (_RANK_OFFSET + rank) for rank, window in enumerate(order)})
    return [window for window, _ in sums.most_common()]

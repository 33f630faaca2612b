"""BM25 over whole documents, by the bm25s library, on two kinds of terms."""

import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager

import bm25s  # type: ignore[import-untyped,import-not-found,unused-ignore]
import numpy as np
import Stemmer  # type: ignore[import-not-found]

from benchmarks.knowledge.sets import Search

_STEMMERS = Stemmer.Stemmer("english"), Stemmer.Stemmer("russian")


def stems(text: str) -> list[str]:
    words: list[str] = re.findall(r"\w{2,}", text.lower())
    for stemmer in _STEMMERS:
        words = stemmer.stemWords(words)
    return words


def four_grams(text: str) -> list[str]:
    padded = (f" {word} " for word in re.findall(r"[\w\u0e31-\u0e4e]+", text.lower()))
    return [word[at : at + 4] for word in padded for at in range(max(1, len(word) - 3))]


@asynccontextmanager
async def bm25(
    terms: Callable[[str], list[str]], documents: Mapping[str, str]
) -> AsyncIterator[Search]:
    ids, index = list(documents), bm25s.BM25()
    index.index([*map(terms, documents.values())], show_progress=False)

    async def search(query: str) -> list[str]:
        scores = index.get_scores(terms(query) or [" "])
        return [ids[n] for n in np.argsort(-scores)[:3] if scores[n]]

    yield search

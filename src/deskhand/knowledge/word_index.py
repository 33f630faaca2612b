"""Ranks passages by the words of a query, with BM25."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deskhand.knowledge.terms import terms_of

_K1, _B = 1.2, 0.75


class WordMatch(NamedTuple):
    position: int
    """This is the passage's place in its corpus."""
    score: float
    relevant: bool
    """The passage shares enough with the query to be given on the strength of words alone."""


def postings_of(texts: Sequence[str]) -> bytes:
    """Return what `WordIndex` needs of one document's passages."""
    pairs = [term << 32 | n << 8 for n, text in enumerate(texts) for term in terms_of(text)]
    found, counts = np.unique(np.array(pairs, np.uint64), return_counts=True)
    return (found | np.minimum(counts, 255).astype(np.uint64)).astype("<u8").tobytes()


class WordIndex:
    def __init__(self, documents: Sequence[tuple[str, int, bytes]]) -> None:
        """Each document is its source, its number of passages and its postings."""
        parts, self._size = [np.empty(0, np.uint64)], 0
        for _, passages, postings in documents:
            parts.append(np.frombuffer(postings, "<u8") + np.uint64(self._size << 8))
            self._size += passages
        self._postings = np.sort(np.concatenate(parts))
        low = (self._postings & np.uint64(0xFFFFFFFF)).astype(np.int64)
        self._lengths = np.bincount(low >> 8, low & 255, self._size)

    def search(self, query: str, most: int) -> list[WordMatch]:
        """Return the passages that share anything with the query, best first."""
        scores = np.zeros(self._size)
        for term in set(terms_of(query)) if self._size else ():
            bounds = np.array([term << 32, term << 32 | 0xFFFFFFFF], np.uint64)
            start, end = self._postings.searchsorted(bounds)
            low = (self._postings[start:end] & np.uint64(0xFFFFFFFF)).astype(np.int64)
            at, count = low >> 8, low & 255
            rarity = np.log(1 + (self._size - len(at) + 0.5) / (len(at) + 0.5))
            damping = _K1 * (1 - _B + _B * self._lengths[at] / self._lengths.mean())
            scores[at] += rarity * count / (count + damping)
        best = np.argsort(-scores, kind="stable")[:most]
        return [WordMatch(int(n), float(scores[n]), True) for n in best if scores[n]]

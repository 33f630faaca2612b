"""Ranks passages by the words of a query: BM25 of the passage, and of its whole document.

A posting is 64 bits: a term, then a passage's number, then how often the term occurs in it. So one
sort turns the postings of any set of documents into an inverted index.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from deskhand.knowledge.terms import Keyword, Term, parse_query, terms_of

_K1, _B = 1.2, 0.75
_COUNT_BITS, _MOST_COUNT = 8, 255
# Terms are taken rarest first, so a long query loses only those that tell least.
_POSTINGS_PER_SEARCH = 600_000
_KEYWORDS = 100
_CANDIDATES = 200
# Each further passage of a document counts for less, so that one document seldom fills an answer.
_REPEAT_DAMPING = 0.9
_LEAST_COVERAGE = 0.2
_LEAST_SHARE_OF_GRAMS = 0.5


class WordMatch(NamedTuple):
    position: int
    """This is the passage's place in its corpus."""
    score: float
    relevant: bool
    """The passage shares enough with the query to be given on the strength of words alone."""


def postings_of(texts: Sequence[str]) -> bytes:
    """Return what `WordIndex` needs of one document's passages."""
    parts = []
    for number, text in enumerate(texts):
        terms, counts = np.unique(np.array(terms_of(text), np.uint64), return_counts=True)
        counts = np.minimum(counts, _MOST_COUNT).astype(np.uint64)
        parts.append((terms << 32 | number << _COUNT_BITS | counts).astype("<u8").tobytes())
    return b"".join(parts)


class WordIndex:
    def __init__(self, documents: Sequence[tuple[str, int, bytes]]) -> None:
        """Each document is its source, its number of passages and its postings."""
        sizes = [passages for _, passages, _ in documents]
        self._size = sum(sizes)
        self._document_of = np.repeat(np.arange(len(sizes)), sizes)
        postings, lengths = _merged(documents)
        halves = postings.view("<u4")
        terms, self._postings = halves[1::2], halves[::2].copy()
        starts = np.flatnonzero(np.append(len(terms) > 0, terms[1:] != terms[:-1]))
        self._terms, self._starts = terms[starts], np.append(starts, len(terms))
        self._damping = _damping(lengths)
        self._document_damping = _damping(np.bincount(self._document_of, lengths))

    def search(self, query: str, most: int) -> list[WordMatch]:
        """Return the passages that share anything with the query, best first."""
        parsed = parse_query(query)
        scores = self._scores(parsed.terms)
        found = np.flatnonzero(scores)
        if len(found) > (kept := max(most, _CANDIDATES)):
            found = found[np.argpartition(-scores[found], kept)[:kept]]
        found = found[np.lexsort((found, -scores[found]))]
        coverages = self._coverages(list(parsed.keywords.values())[:_KEYWORDS], found)
        matches, taken = [], Counter[int]()
        for position, coverage in zip(found.tolist(), coverages.tolist(), strict=True):
            document = int(self._document_of[position])
            score = float(scores[position]) * _REPEAT_DAMPING ** taken[document]
            taken[document] += 1
            matches.append(WordMatch(position, score, coverage >= _LEAST_COVERAGE))
        return sorted(matches, key=lambda match: -match.score)[:most]

    def _postings_of(self, term: Term) -> NDArray[np.uint32]:
        """Return the term's postings without the term itself, in the order of their passages."""
        first = self._terms.searchsorted(np.uint32(term.first))
        end = self._terms.searchsorted(np.uint32(term.last), "right")
        found = self._postings[self._starts[first] : self._starts[end]]
        return np.sort(found) if end > first + 1 else found

    def _scores(self, terms: dict[Term, float]) -> NDArray[np.float64]:
        own, of_documents = np.zeros(self._size), np.zeros(len(self._document_damping))
        weighted = [(self._postings_of(term), weight) for term, weight in terms.items()]
        room = _POSTINGS_PER_SEARCH
        for postings, weight in sorted(weighted, key=lambda each: len(each[0])):
            if len(postings) and room > 0:
                room -= len(postings)
                passages = (postings >> _COUNT_BITS).astype(np.intp)
                counts = (postings & _MOST_COUNT).astype(np.float64)
                _add_bm25(own, passages, counts, self._damping, weight)
                documents = self._document_of[passages]
                _add_bm25(of_documents, documents, counts, self._document_damping, weight)
        return np.where(own > 0, own + of_documents[self._document_of], 0)

    def _coverages(self, keywords: list[Keyword], passages: NDArray[np.intp]) -> NDArray[Any]:
        """Say what share of the query's subject each passage has. Rare words count for more."""
        covered, total = np.zeros(len(passages)), 0.0
        for keyword in keywords:
            # No passage can be expected to have a word in a script that the corpus lacks.
            if not len(self._postings_of(keyword.script)):
                continue
            exact = self._postings_of(keyword.exact)
            share = _holding(exact, passages).astype(np.float64)
            if keyword.grams:
                held = [_holding(self._postings_of(gram), passages) for gram in keyword.grams]
                # Another form of a word starts as the word does.
                near = np.mean(held, axis=0) * held[0]
                share = np.maximum(share, near * (near >= _LEAST_SHARE_OF_GRAMS))
            # A word that every passage has is still what a short query is about.
            weight = keyword.weight * (1 + _rarity(len(exact), self._size))
            covered += weight * share
            total += weight
        return covered / total if total else covered


def _merged(documents: Sequence[tuple[str, int, bytes]]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the postings of all the documents, sorted, and the length of each passage."""
    named = [postings_of([_name_in(source)]) for source, _, _ in documents]
    size = sum(len(postings) for _, _, postings in documents) + sum(map(len, named))
    merged, end, first = np.empty(size // 8, "<u8"), 0, 0
    lengths: list[NDArray[Any]] = [np.zeros(0)]
    for (_, passages, postings), name in zip(documents, named, strict=True):
        own = np.frombuffer(postings + name, "<u8")
        low = own.view("<u4")[::2]
        lengths.append(np.bincount(low >> _COUNT_BITS, low & _MOST_COUNT, passages))
        merged[end : end + len(own)] = own + (first << _COUNT_BITS)
        end, first = end + len(own), first + passages
    merged.sort()
    return merged, np.concatenate(lengths)


def _name_in(source: str) -> str:
    """Return the words of a file's name, which count as part of its first passage."""
    name = source.rstrip("/").rpartition("/")[2]
    return re.sub(r"\.\w{1,5}$|\d+", " ", name)


def _damping(lengths: NDArray[Any]) -> NDArray[Any]:
    average = max(float(lengths.sum()), 1) / max(len(lengths), 1)
    return np.asarray(_K1 * (1 - _B + _B * lengths / average))


def _rarity(holders: int, of: int) -> float:
    return math.log(1 + (max(of - holders, 0) + 0.5) / (holders + 0.5))


def _add_bm25(
    scores: NDArray[Any],
    at: NDArray[Any],
    counts: NDArray[Any],
    damping: NDArray[Any],
    weight: float,
) -> None:
    """Add one term's part to the scores. `at` is sorted, and may name a place several times."""
    starts = np.flatnonzero(np.append(True, at[1:] != at[:-1]))
    if len(starts) < len(at):
        at, counts = at[starts], np.add.reduceat(counts, starts)
    scores[at] += weight * _rarity(len(at), len(scores)) * counts / (counts + damping[at])


def _holding(postings: NDArray[np.uint32], passages: NDArray[np.intp]) -> NDArray[np.bool_]:
    """Say of each passage whether it is among the postings."""
    lowest = passages.astype(np.uint32) << _COUNT_BITS
    return np.asarray(
        postings.searchsorted(lowest + _MOST_COUNT, "right") > postings.searchsorted(lowest)
    )

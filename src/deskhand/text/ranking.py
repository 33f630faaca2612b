"""Score passages against a query: BM25 by sentence, by paragraph and by heading."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate

from deskhand.text.passages import Kind, Passage
from deskhand.text.terms import query_terms, searchable

_SATURATION = 0.9
_LENGTH_PENALTY = 0.4
_PARAGRAPH_WEIGHT = 1.0
_HEADING_WEIGHT = 0.6
_NEIGHBOUR_WEIGHT = 0.15
_OPENING_BONUS = 0.15


def score_passages(passages: Sequence[Passage], query: str) -> list[float]:
    """A score for each passage: 0 where nothing in or around it matches the query."""
    terms = query_terms(query)
    if not terms or not passages:
        return [0.0] * len(passages)
    own, by_paragraph = _match(passages, terms)
    padded = [0.0, *own, 0.0]
    scores = []
    for index, passage in enumerate(passages):
        score = own[index] + _PARAGRAPH_WEIGHT * by_paragraph[passage.paragraph]
        score += _NEIGHBOUR_WEIGHT * max(padded[index], padded[index + 2])
        if passage.headings and passage.kind is not Kind.HEADING:
            *outer, nearest = passage.headings
            score += _HEADING_WEIGHT * max([own[nearest], *(own[i] / 2 for i in outer)])
            # A section tends to open with its main fact.
            score *= 1 + _OPENING_BONUS / (index - nearest)
        scores.append(score)
    return scores


def best_first(scores: Sequence[float], share_of_best: float) -> list[int]:
    """The passages that score over that share of the best score, the earlier first among equals."""
    floor = share_of_best * max(scores, default=0.0)
    return sorted((i for i, score in enumerate(scores) if score > floor), key=lambda i: -scores[i])


def _match(
    passages: Sequence[Passage], terms: Mapping[str, float]
) -> tuple[list[float], list[float]]:
    """The scores of passages and of paragraphs. One query needs no index: a scan is faster."""
    texts = [searchable(passage.text) for passage in passages]
    document = f" {''.join(texts)} "
    ends = list(accumulate(map(len, texts), initial=1))[1:]
    paragraph_lengths = [0] * (passages[-1].paragraph + 1)
    for passage, text in zip(passages, texts, strict=True):
        paragraph_lengths[passage.paragraph] += len(text)
    sentences, paragraphs = _Bm25(list(map(len, texts))), _Bm25(paragraph_lengths)
    for term, weight in terms.items():
        counts = _occurrences(term, document, ends)
        paragraph_counts: Counter[int] = Counter()
        for index, count in counts.items():
            paragraph_counts[passages[index].paragraph] += count
        sentences.add(counts, weight)
        paragraphs.add(paragraph_counts, weight)
    return sentences.scores, paragraphs.scores


def _occurrences(term: str, document: str, ends: Sequence[int]) -> dict[int, int]:
    """How often the term starts in each passage that has it."""
    counts = {}
    lead = term.startswith(" ")
    found = document.find(term)
    while found >= 0 and (index := bisect_right(ends, found + lead)) < len(ends):
        end = ends[index] - lead
        counts[index] = document.count(term, found, end + len(term) - 1)
        found = document.find(term, end)
    return counts


class _Bm25:
    def __init__(self, lengths: Sequence[int]) -> None:
        self._units = sum(map(bool, lengths))
        mean = sum(lengths) / self._units if self._units else 1
        self._damping = [
            _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * length / mean)
            for length in lengths
        ]
        self.scores = [0.0] * len(lengths)

    def add(self, counts: Mapping[int, int], weight: float) -> None:
        weight *= math.log(1 + (self._units - len(counts) + 0.5) / (len(counts) + 0.5))
        for unit, count in counts.items():
            self.scores[unit] += weight * count / (count + self._damping[unit])

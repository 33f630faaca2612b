"""Puts passages in order by their words, their meaning and a reranker, as far as each is there.

Scores are added, since fusing by rank would let a model's vague guess outvote an exact match.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from deskhand.config.knowledge import KnowledgeSettings
from deskhand.knowledge.corpus import Corpus
from deskhand.knowledge.search_models import SearchModels
from deskhand.knowledge.word_index import WordMatch

_CANDIDATES = 200
_RERANKED = 20
_KEPT_WITHIN = 3
# The best match by words scores 1, unless all the matches are by chance.
_STRAY_WORDS_WEIGHT = 0.25
_MEANING_WEIGHT = 1.5
_RERANKER_WEIGHT = 0.5
# A passage that words do not vouch for needs this much support from one model, or from both.
_LEAST_SUPPORT, _LEAST_JOINT_SUPPORT = 0.3, 0.5


class Candidate(NamedTuple):
    position: int
    score: float
    has_words: bool
    support: float = 0
    """This is its closeness in meaning, and the root of the reranker's chance that it answers."""


async def rank(
    corpus: Corpus, settings: KnowledgeSettings, models: SearchModels, query: str, limit: int
) -> list[int]:
    """Return the positions of the relevant passages, best first."""
    if not corpus.size:
        return []
    closeness, least_support = None, _LEAST_SUPPORT
    if settings.embeddings:
        closeness = await models.closeness(corpus, settings.embeddings, query)
    matches = corpus.words.search(query, _CANDIDATES)
    found = _fused(matches, closeness)
    if settings.reranker:
        passages = await corpus.passages([each.position for each in found[:_RERANKED]])
        texts = [passage.in_context for passage in passages.values()]
        if texts and (chances := await models.relevance(settings.reranker, query, texts)):
            first = [each for each in found if each.position in passages]
            found = _reranked(first, chances) + found[_RERANKED:]
            least_support = _LEAST_JOINT_SUPPORT
    positions = [each.position for each in found if each.has_words or each.support >= least_support]
    # However wrong a model is, the best match by words is given.
    best = next((match.position for match in matches if match.relevant), None)
    if best is not None and best not in positions[:_KEPT_WITHIN]:
        positions.insert(_KEPT_WITHIN - 1, best)
    return list(dict.fromkeys(positions))[:limit]


def _fused(matches: Sequence[WordMatch], closeness: NDArray[np.float32] | None) -> list[Candidate]:
    weight = 1 if any(match.relevant for match in matches) else _STRAY_WORDS_WEIGHT
    scale = weight / max((match.score for match in matches), default=1)
    found = {m.position: Candidate(m.position, m.score * scale, m.relevant) for m in matches}
    if closeness is None:
        return list(found.values())
    for position in map(int, np.argsort(-closeness)[:_CANDIDATES]):
        found.setdefault(position, Candidate(position, 0, False))
    fused = [
        each._replace(score=each.score + _MEANING_WEIGHT * close, support=close)
        for each, close in zip(found.values(), closeness[list(found)].tolist(), strict=True)
    ]
    return sorted(fused, key=lambda each: -each.score)


def _reranked(candidates: Sequence[Candidate], chances: Sequence[float]) -> list[Candidate]:
    judged = [
        each._replace(
            score=each.score + _RERANKER_WEIGHT * math.log((chance + 1e-5) / (1 - chance + 1e-5)),
            support=each.support + math.sqrt(chance),
        )
        for each, chance in zip(candidates, chances, strict=True)
    ]
    return sorted(judged, key=lambda each: -each.score)

"""Puts passages in order by their words, their meaning and a reranker, as far as each is there."""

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
# The best match by words scores 1, unless all the matches are by chance.
_STRAY_WORDS_WEIGHT = 0.25
_MEANING_WEIGHT = 1.5
_RERANKER_WEIGHT = 0.3
_KEPT_WITHIN = 3
_CLOSE = 0.3
_LIKELY = 0.05


class Candidate(NamedTuple):
    position: int
    score: float
    relevant: bool


async def rank(
    corpus: Corpus, settings: KnowledgeSettings, models: SearchModels, query: str, limit: int
) -> list[int]:
    """Return the positions of the relevant passages, best first."""
    if not corpus.size:
        return []
    closeness = None
    if settings.embeddings:
        closeness = await models.closeness(corpus, settings.embeddings, query)
    matches = corpus.words.search(query, _CANDIDATES)
    found = fuse(matches, closeness)
    if settings.reranker and found:
        passages = await corpus.passages([each.position for each in found[:_RERANKED]])
        first = [each for each in found if each.position in passages]
        texts = [passage.in_context for passage in passages.values()]
        if relevance := await models.relevance(settings.reranker, query, texts):
            found = rerank(first, relevance) + found[_RERANKED:]
    positions = [each.position for each in found if each.relevant]
    # However wrong a model is, the best match by words is given.
    best = next((match.position for match in matches if match.relevant), None)
    if best is not None and best not in positions[:_KEPT_WITHIN]:
        positions.insert(_KEPT_WITHIN - 1, best)
    return list(dict.fromkeys(positions))[:limit]


def fuse(matches: Sequence[WordMatch], closeness: NDArray[np.float32] | None) -> list[Candidate]:
    """Add scores, where ranks would let a model's vague guess outvote an exact match."""
    weight = 1 if any(match.relevant for match in matches) else _STRAY_WORDS_WEIGHT
    scale = weight / max((match.score for match in matches), default=1)
    found = {m.position: Candidate(m.position, m.score * scale, m.relevant) for m in matches}
    if closeness is None:
        return list(found.values())
    for position in map(int, np.argsort(-closeness)[:_CANDIDATES]):
        found.setdefault(position, Candidate(position, 0, False))
    fused = [
        Candidate(at, score + _MEANING_WEIGHT * close, relevant or close >= _CLOSE)
        for at, score, relevant in found.values()
        for close in [float(closeness[at])]
    ]
    return sorted(fused, key=lambda each: -each.score)


def rerank(candidates: Sequence[Candidate], relevance: Sequence[float]) -> list[Candidate]:
    """Add the reranker's judgement to the others. It may admit a passage, but removes none."""
    judged = [
        Candidate(at, score + _RERANKER_WEIGHT * _log_odds(chance), relevant or chance >= _LIKELY)
        for (at, score, relevant), chance in zip(candidates, relevance, strict=True)
    ]
    return sorted(judged, key=lambda each: -each.score)


def _log_odds(chance: float) -> float:
    return math.log((chance + 1e-5) / (1 - chance + 1e-5))

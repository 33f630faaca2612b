"""What other tools do with a long text. These follow their approach and are not their code."""

import math
import re
from collections import Counter
from functools import lru_cache

_SATURATION, _LENGTH_PENALTY = 1.5, 0.75
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|\n+")
_PUNCTUATION = ".,;:!?()[]\"'«»“”؟،"


def head(text: str, query: str, budget: int) -> str:
    return text[:budget]


def plain_bm25(text: str, query: str, budget: int) -> str:
    """The best sentences that fit, by BM25 on unstemmed words."""
    sentences, bags = _index(text)
    mean = sum(bag.total() for bag in bags) / len(bags)
    scores = [0.0] * len(bags)
    for word in _words(query).keys() - {""}:
        holders = [index for index, bag in enumerate(bags) if word in bag]
        rarity = math.log((len(bags) + 1) / (len(holders) + 0.5))
        for index in holders:
            count, length = bags[index][word], bags[index].total() / mean
            damping = _SATURATION * (1 + _LENGTH_PENALTY * (length - 1))
            scores[index] += rarity * count / (count + damping)
    kept: dict[int, str] = {}
    used = 0
    for index in sorted(range(len(bags)), key=lambda index: -scores[index]):
        if used + len(sentences[index]) <= budget:
            kept[index] = sentences[index]
            used += len(sentences[index]) + len("\n")
    return "\n".join(sentence for _, sentence in sorted(kept.items()))


@lru_cache(maxsize=1)
def _index(text: str) -> tuple[list[str], list[Counter[str]]]:
    sentences = list(filter(str.strip, _SENTENCE_BREAK.split(text)))
    return sentences, list(map(_words, sentences))


def _words(text: str) -> Counter[str]:
    return Counter(word.strip(_PUNCTUATION) for word in text.lower().split())

"""Find a query's terms in the passages, and weigh them by how rare they are, as BM25 does."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import accumulate

from deskhand.text.passages import Passage
from deskhand.text.terms import searchable

_SATURATION = 0.9
_LENGTH_PENALTY = 0.4


class Matches:
    """Each list has an item for each passage. One query needs no index: a scan is faster."""

    def __init__(self, passages: Sequence[Passage], terms: Mapping[str, float]) -> None:
        self.held = [0] * len(passages)
        """The terms that it holds, a bit for each."""
        self._weights: list[float] = []
        self._worth = {0: 0.0}

        texts = [searchable(passage.text) for passage in passages]
        document = f" {''.join(texts)} "
        ends = list(accumulate(map(len, texts), initial=1))[1:]
        paragraphs = [passage.paragraph for passage in passages]
        paragraph_count = len(set(paragraphs))
        sections = [passage.headings[-1] if passage.headings else -1 for passage in passages]
        section_sizes = Counter(sections)
        section_lengths = dict.fromkeys(section_sizes, 0)
        for section, text in zip(sections, texts, strict=True):
            section_lengths[section] += len(text)
        damping = _damping(dict(enumerate(map(len, texts))))
        section_damping = _damping(section_lengths)

        plain, own = [0.0] * len(passages), [0.0] * len(passages)
        by_section = dict.fromkeys(section_sizes, 0.0)
        for term, weight in terms.items():
            counts = _occurrences(term, document, ends)
            weight *= _rarity(len(counts), len(passages))
            weight *= _rarity(len({paragraphs[index] for index in counts}), paragraph_count) ** 0.5
            bit = 1 << len(self._weights)
            self._weights.append(weight)
            holders: dict[int, list[int]] = {}
            for index in counts:
                holders.setdefault(sections[index], []).append(index)
            for section, indexes in holders.items():
                # A section's topic is all over it, and does not tell its passages apart.
                telling = 1 - math.log(len(indexes), section_sizes[section] + 2)
                total = 0
                for index in indexes:
                    count = counts[index]
                    score = weight * count / (count + damping[index])
                    plain[index] += score
                    own[index] += score * telling
                    self.held[index] |= bit
                    total += count
                by_section[section] += weight * total / (total + section_damping[section])

        best, best_section = max(plain) or 1.0, max(by_section.values()) or 1.0
        self.own = [score / best for score in own]
        """How well its own words match, from 0 to 1."""
        self.section = [by_section[section] / best_section for section in sections]
        """How well its section matches, from 0 to 1."""

    def worth(self, terms: int) -> float:
        """The weights of a set of terms, added up."""
        if terms not in self._worth:
            total, rest = 0.0, terms
            while rest:
                last = rest.bit_length() - 1
                total += self._weights[last]
                rest ^= 1 << last
            self._worth[terms] = total
        return self._worth[terms]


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


def _rarity(holders: int, units: int) -> float:
    return math.log(1 + (units - holders + 0.5) / (holders + 0.5))


def _damping(lengths: Mapping[int, int]) -> dict[int, float]:
    mean = sum(lengths.values()) / len(lengths) or 1
    return {
        unit: _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * length / mean)
        for unit, length in lengths.items()
    }

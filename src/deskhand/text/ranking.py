"""Score passages against a query, by their own words and by the words around them."""

import math
import re
from collections.abc import Sequence

from deskhand.text.layout import find_lead, find_pointers, find_title
from deskhand.text.matching import Matches
from deskhand.text.passages import Kind, Passage, without_link_targets
from deskhand.text.questions import asks_for_number, question_terms
from deskhand.text.terms import searchable

# A score adds up like the log of the odds that the passage holds the answer.
# What matches, each measure from 0 to 1:
_OWN_WEIGHT = 4.0
_NEIGHBOURS_WEIGHT = 3.3
_PARAGRAPH_WEIGHT = 2.0
_SECTION_WEIGHT = 4.0
_HEADING_WEIGHT = 6.5
_OUTER_HEADING_SHARE = 0.8
_TITLE_TERM_SHARE = 0.5
# Where answers tend to stand, whatever the query:
_OPENING_BONUS = 0.7
_LEAD_BONUS = 2.0
_NUMBER_BONUS = 0.6
_ASKED_NUMBER_BONUS = 2.0
_POINTER_PENALTY = 6.0
_HEADING_PENALTY = 4.5
_LENGTH_PENALTY = 0.5
_SHORT_CHARS = 60

_NUMBER = re.compile(r"\d(?<![\[\dA-Za-z]\d)")  # but not a footnote mark or the end of a name


def best_first(passages: Sequence[Passage], query: str, share_of_best: float) -> list[int]:
    """The passages that match over that share of the best match, the likeliest answer first."""
    terms = question_terms(query)
    if not terms or not passages:
        return []
    lead = range(0)
    if (title := find_title(passages)) is not None:
        lead = find_lead(passages, title)
        # The title's words chose the page. The query's other words choose the place in it.
        named = f" {searchable(passages[title].text)} "
        terms |= {term: terms[term] * _TITLE_TERM_SHARE for term in terms if term in named}
    relevance = _relevance(passages, Matches(passages, terms))
    floor = share_of_best * max(relevance)
    number_bonus = _ASKED_NUMBER_BONUS if asks_for_number(query) else _NUMBER_BONUS
    scores = {
        index: score + _promise(passages, index, number_bonus)
        for index, score in enumerate(relevance)
        if score > floor
    }
    for index in scores.keys() & find_pointers(passages):
        scores[index] -= _POINTER_PENALTY
    # The lead sums up the page, and its first sentences do so most.
    for index in scores.keys() & lead:
        scores[index] += _LEAD_BONUS * (1 + 1 / (1 + index - lead.start))
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _relevance(passages: Sequence[Passage], matches: Matches) -> list[float]:
    """A passage need not repeat what its headings, its table's header or its neighbours say."""
    held, worth = matches.held, matches.worth
    in_paragraph = [0] * (passages[-1].paragraph + 1)
    for passage, terms in zip(passages, held, strict=True):
        in_paragraph[passage.paragraph] |= terms

    nearby, paragraph, heading = [], [], []
    headings: tuple[int, ...] = ()
    in_headings, headings_worth = 0, 0.0
    for index, passage in enumerate(passages):
        if passage.headings is not headings:
            headings, in_headings = passage.headings, 0
            for outer in headings:
                in_headings |= held[outer]
            nearest = worth(held[headings[-1]])
            headings_worth = nearest + _OUTER_HEADING_SHARE * (worth(in_headings) - nearest)
        above = in_headings | (held[passage.frame[0]] if passage.frame else 0)
        around = above | held[index]
        for near in (index - 1, index + 1):
            if 0 <= near < len(passages) and passages[near].paragraph == passage.paragraph:
                around |= held[near]
        nearby.append(worth(around))
        paragraph.append(worth(above | in_paragraph[passage.paragraph]))
        heading.append(headings_worth)

    best_nearby, best_paragraph = max(nearby), max(paragraph)
    if not best_nearby:
        return nearby
    return [
        _OWN_WEIGHT * own
        + _SECTION_WEIGHT * section
        + _PARAGRAPH_WEIGHT * paragraph[index] / best_paragraph
        + (_NEIGHBOURS_WEIGHT * nearby[index] + _HEADING_WEIGHT * heading[index]) / best_nearby
        for index, (own, section) in enumerate(zip(matches.own, matches.section, strict=True))
    ]


def _promise(passages: Sequence[Passage], index: int, number_bonus: float) -> float:
    """Sections and paragraphs open with their main fact, and many facts are prices or dates."""
    passage = passages[index]
    score = -_LENGTH_PENALTY * math.log(max(len(passage.text), _SHORT_CHARS))
    # These come with the passages under them, and say little alone.
    if passage.kind in (Kind.HEADING, Kind.TABLE_HEADER, Kind.FENCE):
        return score - _HEADING_PENALTY
    if passage.headings:
        score += _OPENING_BONUS / max(1, index - passage.headings[-1])
    if index == 0 or passages[index - 1].paragraph != passage.paragraph:
        score += _OPENING_BONUS
    if _NUMBER.search(without_link_targets(passage.text)):
        score += number_bonus
    return score

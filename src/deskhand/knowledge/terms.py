"""The terms by which a text is indexed and a query is looked up.

A word gives its stem, the pair that it makes with the word before it, and its runs of four letters.
The runs find other forms and misspellings in any language. Scripts with no spaces give runs alone.
A term is a number of 32 bits, of which the first two tell its kind.
"""

import unicodedata
from array import array
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from zlib import crc32

import Stemmer  # type: ignore[import-not-found]

from deskhand.knowledge.stop_words import STOP_WORDS, THAI_STOP_WORDS
from deskhand.text.terms import word_runs

_STEM, _GRAM, _PAIR, _UNSPACED = (kind << 30 for kind in range(4))
_HASH = (1 << 30) - 1
_GRAM_WEIGHT, _PAIR_WEIGHT, _UNSPACED_WEIGHT = 0.35, 0.4, 0.5
_WORD_CHARS = 40
_LETTER_BITS = 10
_LETTER = (1 << _LETTER_BITS) - 1
# No letter of an unspaced script has these last bits.
_END_OF_RUN = 0x1FF


class Term(NamedTuple):
    """A query's term stands for a range, since a short Thai word is the start of many runs."""

    first: int
    last: int


class Keyword(NamedTuple):
    """A part of a query's subject, which a relevant passage is expected to have."""

    exact: Term
    grams: list[Term]
    weight: float
    script: Term


@dataclass
class Query:
    terms: dict[Term, float] = field(default_factory=dict)
    """Each has its weight."""
    keywords: dict[Term, Keyword] = field(default_factory=dict)

    def add(self, terms: list[Term], weight: float) -> None:
        self.terms |= dict.fromkeys(terms, weight)

    def expect(self, exact: Term, grams: list[Term], weight: float, word: str) -> None:
        self.keywords[exact] = Keyword(exact, grams, weight, _only(_script(word[0])))


def terms_of(text: str) -> "array[int]":
    """Return each term of a text, as often as it occurs."""
    terms, stems, first_letters = array("I"), [], set()
    for ideographs, unspaced, word in word_runs(text):
        if word:
            terms += (of_word := _word_terms(word[:_WORD_CHARS]))
            stems.append(of_word[0])
        elif unspaced:
            terms.extend(_unspaced_terms(unspaced))
        else:
            terms.extend(_hashed(_STEM, each) for each in [*ideographs, *_runs(ideographs, 2)])
        first_letters.add((word or unspaced or ideographs)[0])
    terms.extend(_pairs(stems))
    terms.extend(set(map(_script, first_letters)))
    return terms


def parse_query(text: str) -> Query:
    query, runs = Query(), word_runs(text)
    words = [word[:_WORD_CHARS] for _, _, word in runs if word]
    query.add([*map(_only, _pairs([_word_terms(word)[0] for word in words]))], _PAIR_WEIGHT)
    has_subject = any(word not in STOP_WORDS for _, _, word in runs)
    for word in words:
        if not (has_subject and word in STOP_WORDS):
            stem, *grams = map(_only, _word_terms(word))
            query.add([stem], 1)
            query.add(grams, _GRAM_WEIGHT)
            query.expect(stem, grams, 1, word)
    for ideographs, unspaced, _ in runs:
        if ideographs:
            query.add([_only(_hashed(_STEM, each)) for each in ideographs], 0.5)
            for pair in _runs(ideographs, 2) or [ideographs]:
                query.add([term := _only(_hashed(_STEM, pair))], 1)
                query.expect(term, [], 0.5, pair)
        elif unspaced:
            query.add(_unspaced_query(unspaced), _UNSPACED_WEIGHT)
            for part in THAI_STOP_WORDS.split(unspaced):
                query.add(terms := _unspaced_query(part), _UNSPACED_WEIGHT)
                for term in terms:
                    query.expect(term, [], max(1 / 3, 1 / len(terms)), part)
    return query


def _only(term: int) -> Term:
    return Term(term, term)


def _hashed(kind: int, text: str) -> int:
    return kind | crc32(text.encode()) & _HASH


def _runs(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(len(text) - size + 1)]


@lru_cache(maxsize=100_000)
def _word_terms(word: str) -> "array[int]":
    """Return the stem's term, and then those of the runs."""
    # A stemmer must not be shared between threads, and making one costs less than a lock.
    stem = Stemmer.Stemmer("english" if word.isascii() else "russian", 0).stemWord(word)
    grams = [] if word in STOP_WORDS else _runs(f" {word} ", 4)
    return array("I", [_hashed(_STEM, stem), *(_hashed(_GRAM, gram) for gram in grams)])


def _pairs(stems: list[int]) -> list[int]:
    return [_PAIR | (first * 40_503 + second) & _HASH for first, second in pairwise(stems)]


def _unspaced_terms(run: str) -> list[int]:
    """Each term is three letters' own bits, so terms that start alike sort together."""
    letters = [*(ord(letter) & _LETTER for letter in run), _END_OF_RUN]
    return [
        _UNSPACED | a << 2 * _LETTER_BITS | b << _LETTER_BITS | c
        for a, b, c in zip(letters, letters[1:], letters[2:], strict=False)
    ]


def _unspaced_query(run: str) -> list[Term]:
    terms = _unspaced_terms(run)
    if len(terms) == 1:
        return [Term(terms[0] & ~_LETTER, terms[0] | _LETTER)]
    return [*map(_only, terms[:-1])]


@lru_cache(maxsize=10_000)
def _script(letter: str) -> int:
    """Return a term for the letter's script. Digits count as Latin."""
    name = "LATIN" if letter.isascii() else unicodedata.name(letter, "").partition(" ")[0]
    return _hashed(_PAIR, name)

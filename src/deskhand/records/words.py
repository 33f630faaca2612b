"""The words of a cell, as the op `matches` finds them and as an index holds them."""

from collections.abc import Iterator, Sequence
from typing import Any

from deskhand.records.fields import MISSING, is_number
from deskhand.text.terms import FIRST_IDEOGRAPH, search_words

Words = Sequence[tuple[str, bool]]
"""Each word comes with whether its script puts spaces between words."""

_TERM_CHARS = 40


def words_of(cell: Any) -> Words:
    return search_words(" ".join(_texts(cell)))


def _texts(cell: Any) -> Iterator[str]:
    if isinstance(cell, str) or is_number(cell):
        yield str(cell)
    elif isinstance(cell, list | dict):
        for item in cell.values() if isinstance(cell, dict) else cell:
            yield from _texts(item)


def has_words(cell: Any, wanted: Words) -> bool:
    """A word of a script without spaces, such as Thai, may be anywhere in a run of its letters."""
    text = f" {' '.join(word for word, _ in words_of(cell))} "
    return cell is not MISSING and all(
        (f" {word} " if spaced else word) in text for word, spaced in wanted
    )


def terms(words: Words) -> set[str]:
    """Return what an index holds for these words. A cell that has them has all of these terms."""
    found = set()
    for word, spaced in words:
        if spaced:
            found.add(word[:_TERM_CHARS])
        else:
            found.update(word[start : start + 2] for start in range(len(word) - 1))
            found.update(letter for letter in word if letter >= FIRST_IDEOGRAPH)
    return found


def terms_decide(words: Words) -> bool:
    """Say whether a cell that has the terms of these words is sure to have the words."""
    return bool(words) and all(spaced and len(word) < _TERM_CHARS for word, spaced in words)

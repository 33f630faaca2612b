"""A Bloom filter of a text's words, which rules most texts out of a search without reading them.

Signatures are stored, so a change to how they are made needs a migration.
"""

from collections.abc import Iterable, Iterator
from zlib import crc32

from deskhand.text.terms import FIRST_IDEOGRAPH

PARTS = 16
_PART_BITS = 63  # A part fits a signed 64-bit column.
_PREFIX_LENGTHS = (1, 2, 3, 4, 5, 6, 8, 10)


def signature(words: Iterable[tuple[str, bool]]) -> list[int]:
    """Return the parts for `search_words`. Whatever finds one of them sets no other bit."""
    parts = [0] * PARTS
    for piece in {piece for word, spaced in words for piece in _pieces(word, spaced)}:
        part, bit = divmod(crc32(piece.encode()) % (PARTS * _PART_BITS), _PART_BITS)
        parts[part] |= 1 << bit
    return parts


def _pieces(word: str, spaced: bool) -> Iterator[str]:
    if spaced:
        yield from (word[:length] for length in _PREFIX_LENGTHS if length <= len(word))
    else:
        yield from (word[start : start + 3] for start in range(len(word) - 2))
        yield from (letter for letter in word if letter >= FIRST_IDEOGRAPH)

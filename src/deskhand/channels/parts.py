"""Cuts a long text into messages that a channel takes."""

import unicodedata

_BREAKS = ("\n\n", "\n", ". ", "。", " ")
_JOINER = "\u200d"


def split(text: str, units: int) -> list[str]:
    """Return parts of at most so many UTF-16 units, and no blank ones, which channels refuse.

    How far a delivery has come is stored as a count of these parts.
    """
    parts, start = [], 0
    while start < len(text):
        end = end_of_part(text, start, units)
        parts.append(text[start:end])
        start = end
    return [part for part in parts if part.strip()]


def length(text: str) -> int:
    """Count UTF-16 units, as messengers do."""
    return len(text.encode("utf-16-le")) // 2


def end_of_part(text: str, start: int, units: int) -> int:
    encoded = text[start : start + units].encode("utf-16-le")
    fits = encoded[: 2 * units].decode("utf-16-le", errors="ignore")
    end = start + len(fits)
    return end if end == len(text) else _cut(text, start + len(fits) // 2, end)


def _cut(text: str, earliest: int, latest: int) -> int:
    for mark in _BREAKS:
        if (found := text.rfind(mark, earliest, latest)) >= 0:
            return found + len(mark)
    between_signs = (at for at in range(latest, earliest, -1) if not _is_within_a_sign(text, at))
    return next(between_signs, latest)


def _is_within_a_sign(text: str, at: int) -> bool:
    """Say whether this place is before an accent or a skin tone, or beside what joins emoji."""
    return _JOINER in text[at - 1 : at + 1] or unicodedata.category(text[at]) in ("Mn", "Mc", "Sk")

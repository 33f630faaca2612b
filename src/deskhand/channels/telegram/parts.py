"""A long text as messages that Telegram takes."""

import unicodedata

from deskhand import limits

_BREAKS = ("\n\n", "\n", ". ", "。", " ")
_JOINER = "\u200d"


def split(text: str, units: int = limits.TELEGRAM_PART_UNITS) -> list[str]:
    """Each part has at most so many UTF-16 units. Blank ones, which Telegram refuses, are left out.

    How far a delivery has come is stored as a count of these parts.
    """
    parts, start = [], 0
    while start < len(text):
        encoded = text[start : start + units].encode("utf-16-le")
        fits = encoded[: 2 * units].decode("utf-16-le", errors="ignore")
        end = start + len(fits)
        end = end if end == len(text) else _cut(text, start + len(fits) // 2, end)
        parts.append(text[start:end])
        start = end
    return [part for part in parts if part.strip()]


def _cut(text: str, earliest: int, latest: int) -> int:
    for mark in _BREAKS:
        if (found := text.rfind(mark, earliest, latest)) >= 0:
            return found + len(mark)
    between_signs = (at for at in range(latest, earliest, -1) if not _is_within_a_sign(text, at))
    return next(between_signs, latest)


def _is_within_a_sign(text: str, at: int) -> bool:
    """Before an accent or a skin tone, or beside what joins emoji."""
    return _JOINER in text[at - 1 : at + 1] or unicodedata.category(text[at]) in ("Mn", "Mc", "Sk")

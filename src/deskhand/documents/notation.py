"""Writes what plain text has no form for, alike for every kind of document."""

from collections import Counter
from collections.abc import Iterable

SYMBOL_FONT_SIGNS = {
    **dict.fromkeys((0xF0B7, 0xF0A7, 0xF0D8, 0xF076, 0xF06E), "•"),
    **{0xF000 + ord(sign): sign for sign in " °±"},
    0xF0A3: "≤",
    0xF0B3: "≥",
    0xF0B4: "×",
    0xF02D: "−",
    0xF0FC: "✓",
    0xF0FB: "✗",
    0xF0FE: "☑",
    0xF0FD: "☒",
    0xF0A8: "☐",
}
"""The fonts Symbol and Wingdings keep their signs at private code points."""
_RAISABLE = "0123456789+-−=()"
_RAISED = str.maketrans(_RAISABLE, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_RAISABLE, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
_PLAIN_WHEN_RAISED = ("st", "nd", "rd", "th")


def raised(text: str) -> str:
    """Write raised text so that it cannot be taken for more digits: 9⁹⁹ is not 999."""
    return text if text.strip() in _PLAIN_WHEN_RAISED else _shifted(text, _RAISED, "^")


def lowered(text: str) -> str:
    return _shifted(text, _LOWERED, "_")


def _shifted(text: str, forms: dict[int, int], sign: str) -> str:
    core = text.strip()
    if not any(character in _RAISABLE or character.isalpha() for character in core):
        return text
    has_forms = all(character in _RAISABLE + ", " for character in core)
    return text.replace(core, core.translate(forms) if has_forms else f"{sign}({core})")


def struck(text: str) -> str:
    core = text.strip()
    return text.replace(core, f"~~{core}~~") if core else text


def not_read(*things: str) -> str:
    """Return the mark that stands for what a person sees and the text lacks."""
    return f"[Not read: {', '.join(things)}]"


def counted(things: Iterable[str]) -> list[str]:
    return [thing if n == 1 else f"{n} {thing}s" for thing, n in Counter(things).items()]

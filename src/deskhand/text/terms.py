"""Turn a query into character n-grams, which need neither word breaks nor a stemmer."""

import re
import unicodedata
from hashlib import sha256

from deskhand import limits
from deskhand.text.passages import without_link_targets

FIRST_IDEOGRAPH = "\u3000"
_QUERY_TERMS = 200

# `\w` leaves out the vowel and tone marks of Thai and the Indic scripts.
_MARKS = "".join(
    mark for mark in map(chr, range(0x900, 0x1B00)) if unicodedata.category(mark).startswith("M")
)
_SEPARATORS = re.compile(rf"[^\w{_MARKS}]+")
# Accents, Hebrew and Arabic vowel points and invisible joiners: people type with or without them.
_OPTIONAL = re.compile("[\u00ad\u0300-\u036f\u0591-\u05bd\u0640\u064b-\u065f\u200b-\u200d]+")
_BARE_ADDRESS = re.compile(r"https?://[!-~]+")
_IDEOGRAPHS = "\u1100-\u11ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003134f"
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
_RUNS = re.compile(rf"([{_IDEOGRAPHS}]+)|([{_UNSPACED}]+)|([^ {_IDEOGRAPHS}{_UNSPACED}]+)")


def searchable(text: str) -> str:
    """The words that a reader sees, in one case, with single spaces for all punctuation."""
    text = without_link_targets(text)
    if "://" in text:
        text = _BARE_ADDRESS.sub(" ", text)
    return _folded(text)


def word_runs(text: str) -> list[tuple[str, str, str]]:
    """Return the searchable words in order. Each is ideographs, an unspaced script, or any other,
    and stands in that place of its three."""
    return _RUNS.findall(searchable(text))


def search_words(text: str) -> list[tuple[str, bool]]:
    """Return each distinct word in one case, and whether its script puts spaces between words."""
    runs = _RUNS.findall(_folded(text))
    return sorted(
        {(ideographs or unspaced or word, bool(word)) for ideographs, unspaced, word in runs}
    )


def _folded(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", _OPTIONAL.sub("", unicodedata.normalize("NFKD", text)))
    return _SEPARATORS.sub(" ", text.casefold().replace("_", " "))


def query_terms(query: str) -> dict[str, float]:
    """The n-grams to look for in searchable text, each with its weight."""
    terms: dict[str, float] = {}
    for ideographs, unspaced, word in _RUNS.findall(searchable(query[: limits.QUERY_CHARS])):
        if ideographs:
            terms |= dict.fromkeys(ideographs, 0.5) | dict.fromkeys(_grams(ideographs, 2), 1.0)
        elif unspaced:
            terms |= dict.fromkeys(_grams(unspaced, 3), 0.5)
        else:
            # A long word has more n-grams, but does not matter that many times more.
            grams = _grams(f" {word} ", 4)
            terms |= dict.fromkeys(grams, len(grams) ** -0.5)
            # Beside unspaced text, a number or a short word has no space to be found by.
            if len(word) < 4:
                terms.setdefault(word, 0.3)
    return dict(list(terms.items())[:_QUERY_TERMS])


def _grams(text: str, size: int) -> list[str]:
    return [text[start : start + size] for start in range(max(1, len(text) - size + 1))]


def phrase_key(text: str) -> str:
    """Return a short hash that is the same for texts that differ only in case and punctuation."""
    return sha256(_folded(text).strip().encode()).hexdigest()[:12]

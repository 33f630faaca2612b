"""Translate an error's message after it has been written in English.

Errors are raised with no reader in mind, and a failed run's is stored for later readers. So the
catalogues list messages with `{placeholders}`, under the context `error`, and a finished message
is matched against them.
"""

import re
from functools import cache

from deskhand.i18n.catalogs import PLACEHOLDER, entries, translations

MESSAGE_CONTEXT = "error"
# These entries are in no one string of the source: a library writes them, or they are put together.
DETAIL_CONTEXT = "error detail"
CODE_CONTEXT = "error code"
# These placeholders hold more of Deskhand's own words. Any other holds a value, which is kept.
_NESTED = ("cause", "advice", "what", "state", "place", "other_place")
_DEEPEST = 6
_COUNT = re.compile(r"([0-9][0-9,]{0,20})(?: [a-z]+)?")


def translated_message(message: str, language: str, depth: int = 0) -> str | None:
    """Return a message in a language, or None if the catalogues do not list it."""
    for parts, translation in _patterns(language) if depth < _DEEPEST else ():
        if (values := _match(parts, message)) is None or not (depth or _is_whole(parts)):
            continue
        nested = {
            name: found
            for name in _NESTED
            if name in values and (found := translated_message(values[name], language, depth + 1))
        }
        # A pattern with no words, such as "{place}: {cause}", would fit nearly anything.
        if "cause" in nested or re.search(r"\w", "".join(parts[::2])):
            return _filled(translation, values | nested, language)
    return None


def sentence_for_code(code: str, language: str) -> str | None:
    sentence = translations(language).pgettext(CODE_CONTEXT, code)
    return None if sentence == code else sentence


@cache
def _patterns(language: str) -> list[tuple[list[str], str]]:
    """Return each message as words and names by turns, with the most particular first."""
    found = [
        (PLACEHOLDER.split(str(entry.id)), str(entry.string))
        for entry in entries(language)
        if entry.context in (MESSAGE_CONTEXT, DETAIL_CONTEXT)
    ]
    return sorted(found, key=lambda each: (not each[0][0], -len("".join(each[0][::2]))))


def _is_whole(parts: list[str]) -> bool:
    """Say whether a pattern ends as a message does. Any other is only ever a part of one."""
    return parts[-1].endswith(".") or parts[-2:] in (["cause", ""], ["advice", ""])


def _match(parts: list[str], message: str) -> dict[str, str] | None:
    """Return the placeholders' values. A regular expression could take long over a user's text."""
    words, names = parts[::2], parts[1::2]
    if not names:
        return {} if message == words[0] else None
    if not (message.startswith(words[0]) and message[len(words[0]) :].endswith(words[-1])):
        return None
    rest, values = message.removeprefix(words[0]).removesuffix(words[-1]), {}
    for name, following in zip(names, words[1:-1], strict=False):
        if (end := rest.find(following)) < 0:
            return None
        values[name], rest = rest[:end], rest[end + len(following) :]
    values[names[-1]] = rest
    fits = values.get("number", "0").isdecimal() and _COUNT.fullmatch(values.get("count", "0"))
    return values if fits else None


def _filled(translation: str, values: dict[str, str], language: str) -> str:
    """Fill a translation. Its `{count}` is a number in the language's form, with no noun."""
    from babel.numbers import format_decimal

    if count := _COUNT.fullmatch(values.get("count", "")):
        values["count"] = format_decimal(int(count[1].replace(",", "")), locale=language)
    return PLACEHOLDER.sub(lambda found: values[found[1]], translation)

"""Collection names, keys and prefixes, in the one form in which they are stored."""

import re
import sys
import unicodedata
from functools import lru_cache

from deskhand import limits
from deskhand.config.names import parse_name
from deskhand.errors import InvalidCollection, InvalidKey
from deskhand.ids import CONTROL_CHARACTER

_LAST_CHARACTER = chr(sys.maxunicode)
_PAST_EVERY_KEY = _LAST_CHARACTER * (limits.KEY_BYTES // 4 + 1)
_PLAIN_KEY = re.compile(rf"[!-~]{{1,{limits.KEY_BYTES}}}").fullmatch
_known_name = lru_cache(maxsize=1024)(parse_name)


def collection_name(given: object) -> str:
    try:
        return _known_name(given) if isinstance(given, str) else parse_name(given)
    except ValueError as error:
        raise InvalidCollection(str(error)) from None


def fold(text: str, key_case: str | None) -> str:
    if key_case is None:
        return text
    # A final sigma depends on what follows it, which would part a prefix from its keys.
    folded = text.upper() if key_case == "upper" else text.lower().replace("ς", "σ")
    return unicodedata.normalize("NFC", folded)


def stored_key(given: object, key_case: str | None = None) -> str:
    # Most keys are plain ASCII and need no change, and every get comes through here.
    if key_case is None and type(given) is str and _PLAIN_KEY(given):
        return given
    key = fold(_text("key", given.strip() if isinstance(given, str) else given), key_case)
    if not key:
        raise InvalidKey("The key is empty. Use a stable id, such as an order number.")
    if len(key.encode()) > limits.KEY_BYTES:
        raise _too_long("key")
    return key


def key_range(prefix: object, key_case: str | None) -> tuple[str, str]:
    """Return the first key with this prefix and the first past them all. LIKE is not literal."""
    first = fold(_text("prefix", prefix), key_case)
    stem = first.rstrip(_LAST_CHARACTER)
    if not stem:
        return first, _PAST_EVERY_KEY
    following = ord(stem[-1]) + 1
    return first, stem[:-1] + chr(0xE000 if following == 0xD800 else following)


def _text(what: str, given: object) -> str:
    if not isinstance(given, str):
        raise InvalidKey(f"A {what} is text, not {type(given).__name__}. Pass it as a string.")
    if len(given) > 4 * limits.KEY_BYTES:
        raise _too_long(what)
    if found := CONTROL_CHARACTER.search(given):
        raise InvalidKey(f"The {what} holds the control character {found[0]!a}. Remove it.")
    return unicodedata.normalize("NFC", given)


def _too_long(what: str) -> InvalidKey:
    return InvalidKey(
        f"The {what} is over {limits.KEY_BYTES} bytes. Use a short, stable id and put the text "
        "in the value."
    )

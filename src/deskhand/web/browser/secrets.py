"""Looks up named secrets, and masks their values from a model."""

import re
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from functools import lru_cache
from html.entities import codepoint2name

from deskhand.config.browser import BrowserSecret
from deskhand.config.environment import Environment
from deskhand.errors import InvalidArguments, InvalidProject, suggestion

# A snapshot folds white space, and a page may add some, as in a card number.
_SPACE = r"(?:[\s\u200b\xad+]|%(?:25)?(?:20|09|0A|0D)|%2B|\\[tnr]){0,12}"
_SHORTEST_BASE64 = 8


class BrowserSecrets:
    def __init__(self, settings: Mapping[str, BrowserSecret], environment: Environment) -> None:
        self._settings = settings
        self._environment = environment
        self._names: dict[str, str] = {}
        """This names each value ever looked up, since a page may still show a replaced one."""

    def get(self, name: str) -> tuple[BrowserSecret, str]:
        """Return the secret's settings and its value."""
        if name not in self._settings:
            advice = suggestion(name, self._settings) if self._settings else "None is set up."
            raise InvalidArguments(f"There is no secret {name!r:.80}. {advice}")
        secret = self._settings[name]
        if not (value := self._environment.fill(secret.value)).strip():
            raise InvalidProject(f"{secret.value} is empty. Set it to the secret {name!r}.")
        self._names[value] = name
        return secret, value

    @property
    def usable(self) -> dict[str, tuple[BrowserSecret, str]]:
        """Return the secrets whose variable is set."""
        found = {}
        for name in self._settings:
            with suppress(InvalidProject):
                found[name] = self.get(name)
        return found

    def mask(self, text: str) -> str:
        """Call this before the text is cut, since a part of a secret is not recognised."""
        names = {value: name for name, (_, value) in self.usable.items()} | self._names
        if not names:
            return text
        # The longest come first, as one secret may begin with another.
        values = sorted(names, key=len, reverse=True)
        return _pattern(*values).sub(
            lambda found: f"[secret:{names[values[(found.lastindex or 1) - 1]]}]", text
        )


@lru_cache(maxsize=16)
def _pattern(*values: str) -> re.Pattern[str]:
    return re.compile("|".join(f"({_echoes(value)})" for value in values), re.IGNORECASE)


def _echoes(value: str) -> str:
    """Return a pattern for the ways in which sites repeat what they were sent."""
    forms = [value, *_in_base64(value.encode(errors="replace"))]
    return "|".join(_SPACE.join(map(_spellings, "".join(form.split()))) for form in forms)


def _in_base64(value: bytes) -> list[str]:
    """Return the letters that depend on the value alone, wherever in a longer text it begins."""
    forms = [b64encode(value).decode().rstrip("=")]
    for before in range(3):
        encoded = b64encode(bytes(before) + value).decode()
        forms.append(encoded[(before * 4 + 2) // 3 : (before + len(value)) * 4 // 3])
    forms += [form.replace("+", "-").replace("/", "_") for form in forms]
    return [form for form in dict.fromkeys(forms) if len(form) >= _SHORTEST_BASE64]


def _spellings(char: str) -> str:
    if char.isascii() and char.isalnum():
        return char
    code, units = ord(char), char.encode("utf-16-be", "replace").hex(" ", 2).split()
    spellings = [
        "".join(rf"\\u{unit}" for unit in units),
        f"(?:&|%26)(?:#|%23)(?:0*{code}|x0*{code:x})(?:;|%3B)",
        *([f"&{codepoint2name[code]};"] if code in codepoint2name else []),
    ]
    # A form is sent in its page's encoding.
    for encoding in ("utf-8", "cp1252", "cp1251", "cp874"):
        if encoded := char.encode(encoding, "ignore"):
            spellings.append("".join(f"%(?:25)?{byte:02x}" for byte in encoded))
    return f"(?:{'|'.join(dict.fromkeys(spellings))}|\\\\?{re.escape(char)})"

"""Tracks the addresses that have come up in a conversation, and so may be opened in it.

Each is kept as a short hash, its mark: a page may have thousands of links, and an address may hold
a secret.
"""

import json
import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import replace
from hashlib import blake2b
from itertools import islice

from deskhand import limits
from deskhand.errors import InvalidUrl
from deskhand.web.address import Address, parse_address

_MARK_BYTES = 9
_MARK_CHARS = 12

# Thai vowel and tone marks, and those of the Indic scripts, are not word characters.
_LETTER = r"\w\u0300-\u036f\u0900-\u0eff"
_START = re.compile(
    r"(?i:https?://)"
    # A name in Latin letters may follow Thai or Chinese with no space; others must stand apart.
    r"|(?<![A-Za-z0-9@._-])(?:"
    r"(?:[A-Za-z0-9-]{1,63}+\.){1,8}(?:xn--[a-z0-9-]+|[A-Za-z]{2,24})(?![A-Za-z0-9@])"
    r"|(?:[0-9]{1,3}\.){3}[0-9]{1,3}|localhost\b)"
    rf"|(?<![{_LETTER}@.-])(?=[A-Za-z0-9-]{{0,63}}+[^\x00-\x7f])"
    rf"(?P<foreign>(?:[{_LETTER}-]{{1,63}}+\.){{1,8}}[^\W\d_][{_LETTER}]{{1,23}})"
)
_STOP = re.compile(r'[()\[\]\s<>"`\x00-\x1f\u200b«»“”„（）「」『』【】，。、；！？]')
_ENCLOSED = re.compile(r'[<"](https?://[^<>"\n]{1,2000})[>"]', re.IGNORECASE)
# Where prose may have resumed, with no space before it.
_BREAK = re.compile(r"[)\]},;|#'*’…—]|(?<=[\x00-\x7f])[^\x00-\x7f]")
_BREAKS_TRIED = 8
_PACKED_URL_CHARS = 300
_TRAILING = ".,;:!?'*_~)]}’…\\"


class SeenUrls:
    def __init__(self) -> None:
        # Each has the oldest first. They are apart, so that links cannot push out what people gave.
        self._given: dict[str, None] = {}
        self._links: dict[str, None] = {}

    @classmethod
    def from_json(cls, text: str) -> "SeenUrls":
        seen = cls()
        seen.restore(text)
        return seen

    def restore(self, text: str) -> None:
        if text:
            stored = json.loads(text)
            self._given = dict.fromkeys(_split(stored["given"]))
            self._links = dict.fromkeys(_split(stored["links"]))

    def include(self, text: str) -> None:
        """Admit the addresses that `to_json` gave, as well as the present ones."""
        if text:
            stored = json.loads(text)
            _add(self._given, stored["given"], limits.SEEN_GIVEN_URLS)
            self.note_links(stored["links"])

    def to_json(self) -> str:
        return json.dumps({"given": "".join(self._given), "links": "".join(self._links)})

    def note(self, text: str) -> None:
        """Admit the addresses in a text that the model did not write."""
        _add(self._given, link_marks(text, limits.SEEN_GIVEN_URLS), limits.SEEN_GIVEN_URLS)

    def note_links(self, marks: str) -> None:
        """Admit the links of a page that was read, as `link_marks` gave them."""
        _add(self._links, marks, limits.SEEN_LINKS)

    def __contains__(self, url: Address | str) -> bool:
        mark = _mark(parse_address(url) if isinstance(url, str) else url)
        return mark in self._given or mark in self._links


def link_marks(text: str, most: int = limits.SEEN_LINKS) -> str:
    """Return the marks of the first `most` addresses in a text, joined."""
    marks: dict[str, None] = {}
    for written in islice(_written_addresses(text), 3 * most):
        try:
            address = parse_address(written)
        except InvalidUrl:
            continue
        marks[_mark(address)] = None
        if len(marks) == most:
            break
    return "".join(marks)


def _mark(address: Address) -> str:
    """The scheme and a final slash are left out, since people and models drop and add them."""
    path, question, query = address.target.partition("?")
    identity = replace(address, target=path.removesuffix("/") + question + query).identity
    return b64encode(blake2b(identity.encode(), digest_size=_MARK_BYTES).digest()).decode()


def _split(marks: str) -> Iterable[str]:
    return (marks[start : start + _MARK_CHARS] for start in range(0, len(marks), _MARK_CHARS))


def _add(known: dict[str, None], marks: str, most: int) -> None:
    for mark in _split(marks):
        known.pop(mark, None)
        known[mark] = None
    for mark in list(known)[:-most]:
        del known[mark]


def _written_addresses(text: str) -> Iterator[str]:
    """Prose does not show where an address ends, so this gives each likely reading."""
    yield from dict.fromkeys(_ENCLOSED.findall(text))
    shortest: dict[str, int] = {}
    covered = scanned = position = 0
    while start := _START.search(text, position):
        has_scheme = start[0].endswith("/")
        position = start.start() + 1 if start["foreign"] else start.end()
        if start.start() < covered:
            continue
        run = start[0]
        if has_scheme or text.startswith(("/", ":", "?", "#"), start.end()):
            # Addresses packed together with no spaces would each be scanned to the very end.
            reach = _PACKED_URL_CHARS if start.start() < scanned else limits.URL_CHARS
            run = text[start.start() : _end_of_run(text, start.end(), start.start() + reach)]
            scanned = max(scanned, start.start() + len(run))
        if run not in shortest:
            readings = _readings(run)
            shortest[run] = min(map(len, readings))
            yield from readings
        if not start["foreign"]:
            covered = start.start() + shortest[run]


def _readings(run: str) -> list[str]:
    ends = [found.start() for found in _BREAK.finditer(run, 1)]
    readings = [run]
    for cut in (run, *(run[:end] for end in ends[:_BREAKS_TRIED] + ends[-1:])):
        # A bracket that is left has its partner inside the address, as in /wiki/Tea_(meal).
        readings += [cut.rstrip(_TRAILING), cut.rstrip(_TRAILING.replace(")", ""))]
    if "\\" in run or "&amp;" in run:
        plain = re.sub(r"\\([^\w]|_)", r"\1", re.split(r"\\[nrt]", run)[0])
        readings.append(plain.replace("&amp;", "&").rstrip(_TRAILING))
    return list(dict.fromkeys(readings))


def _end_of_run(text: str, start: int, limit: int) -> int:
    """Find the first character that no address has, or a bracket that closes an earlier one."""
    depth = 0
    for found in _STOP.finditer(text, start, limit):
        depth += 1 if found[0] in "([" else -1
        if depth < 0 or found[0] not in "()[]":
            return found.start()
    return limit

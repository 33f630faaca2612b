"""Secrets that were written out in a YAML file, where `${NAME}` should stand."""

import re
from collections.abc import Iterator
from hashlib import sha256

from deskhand.config.document import Document, Place
from deskhand.config.environment import VARIABLE
from deskhand.config.folder import FILES_FOLDER
from deskhand.config.nodes import is_template
from deskhand.config.rewriting import scalar_spans
from deskhand.errors import InvalidProject

MASK = re.compile(r"hidden-secret-[0-9a-f]{6}")

_KEY = r"(?:api[_-]?key|secret|token|password|authorization)"
_SECRET_KEY = re.compile(rf"(?:.*[_-])?{_KEY}", re.IGNORECASE)
# A colon may be the very thing that a broken line lacks.
_IN_LINE = re.compile(
    rf"""{_KEY}(?:["']? *[:=] *(?:[|>][-+]?\s+)?| +(?=\S*\d))"""
    r"""("[^"\n]*"|'[^'\n]*'|[^\s#{\[][^\n,}#]*(?<! ))""",
    re.IGNORECASE,
)
_WITH_SECRETS = {"model", "trigger", "webhook", "http"}
_COMMENT = re.compile(r"(?:^| )#.*", re.MULTILINE)


def is_written_secret(place: Place, text: str) -> bool:
    named = place and _SECRET_KEY.fullmatch(str(place[-1]))
    return bool(named) and _is_written_out(text)


def _is_written_out(text: str) -> bool:
    return bool(text) and not VARIABLE.search(text) and not is_template(text)


def may_hold_secrets(file: str) -> bool:
    """Functions and scenarios reach no service, so a `token` in one is only an example."""
    return not file.startswith(("functions/", "scenarios/"))


def written_secrets(file: str, text: str) -> Iterator[tuple[Place, tuple[int, int]]]:
    """Yield each secret's place and span. A record's field may be named `token`, and is none."""
    document = Document(file, text)
    for place, span in scalar_spans(text).items():
        value = document.at(*place)
        is_setting = "/" not in file or len(place) == 1 or _WITH_SECRETS.intersection(place)
        if is_setting and type(value) in (str, int) and is_written_secret(place, str(value)):
            yield place, span


class Masks:
    """Hides a file's secrets from whoever edits its text, and puts them back when it is saved."""

    def __init__(self, file: str, text: str) -> None:
        self._secrets: dict[str, str] = {}
        self.text = text
        for start, end in sorted(
            _spans(file, text) if may_hold_secrets(file) else (), reverse=True
        ):
            # A mask follows from its secret, so it cannot come to stand for another one.
            mask = f"hidden-secret-{sha256((file + text[start:end]).encode()).hexdigest()[:6]}"
            self._secrets[mask] = text[start:end]
            self.text = self.text[:start] + mask + self.text[end:]

    def restored(self, text: str) -> str:
        return MASK.sub(lambda mask: self._secrets.get(mask[0], mask[0]), text)

    def hidden_in(self, message: str) -> str:
        for mask, secret in self._secrets.items():
            bare = re.escape(secret.strip("\"'"))
            message = re.sub(rf"(?<!\w){bare}(?!\w)", mask, message)
        return message


def masked(file: str, text: str) -> str:
    """Return the text of any file of a project, with the secrets in its settings masked."""
    return text if file.startswith(f"{FILES_FOLDER}/") else Masks(file, text).text


def _spans(file: str, text: str) -> list[tuple[int, int]]:
    """Where no parser can tell, as in a comment or a broken file, go by the look of a line."""
    try:
        spans = [span for _, span in written_secrets(file, text)]
        unparsed = [comment.span() for comment in _COMMENT.finditer(text)]
    except InvalidProject:
        spans, unparsed = [], [(0, len(text))]
    guessed = [
        found.span(1)
        for span in unparsed
        for found in _IN_LINE.finditer(text, *span)
        if "${" not in found[1] and _is_written_out(found[1].strip("\"'"))
    ]
    return spans + [(a, b) for a, b in guessed if not any(a < d and c < b for c, d in spans)]

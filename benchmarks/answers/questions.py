"""Read the questions, and deal them by article to a tuning part and a held-out part."""

import hashlib
import json
import lzma
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

TUNING, HELD_OUT = "tuning", "held-out"

# A document of these sources is many articles, each under its title.
_JOINED_SOURCES = ("xquad", "tydi", "nq")
_TITLE = re.compile(r"^## (.*)\n", re.MULTILINE)


@dataclass(frozen=True)
class Question:
    source: str
    language: str
    part: str
    text: str
    query: str
    evidence: tuple[str, ...]

    def is_answered_by(self, output: str) -> bool:
        flat = _flatten(output)
        return any(evidence in flat for evidence in self.evidence)


def read_questions(path: Path) -> Iterator[Question]:
    """From JSON lines packed with xz: `id`, `source`, `lang`, `text` and `questions`."""
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        for document in map(json.loads, lines):
            source, text = document["source"], document["text"]
            articles = _articles(text) if source in _JOINED_SOURCES else []
            for question in document["questions"]:
                evidence = tuple(map(_flatten, question["evidence"]))
                titles = (title for title, body in articles if evidence[0] in body)
                part = _part(next(titles, document["id"]))
                yield Question(source, document["lang"], part, text, question["query"], evidence)


def _articles(text: str) -> list[tuple[str, str]]:
    _, *pieces = _TITLE.split(text)
    return list(zip(pieces[::2], map(_flatten, pieces[1::2]), strict=True))


def _part(title: str) -> str:
    """XQuAD's titles are English in every language, so a question's translations stay together."""
    digest = hashlib.sha1(title.encode(), usedforsecurity=False).hexdigest()
    return TUNING if int(digest, 16) % 3 else HELD_OUT


def _flatten(text: str) -> str:
    return " ".join(text.split())

"""Takes an author's instructions apart, into what they ask of each collection and the rest."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from deskhand.models.local.mentions import URL

# The words with which an author asks for each data tool.
_VERBS = {
    "get": r"get|look|read|check|find|fetch",
    "list": r"list",
    "save": r"set|save|store|write|add|put|update",
    "claim": r"claim",
}
_VERB = re.compile(
    rf"(?i)(?<!\bthe )(?<!\ba )\b(?:{'|'.join(f'(?P<{v}>{w})' for v, w in _VERBS.items())})"
    r"\b(?! like)"
)
_FORBIDDING = re.compile(r"(?i)\b(?:never|not|don't)\b[^,;]*")
_BLOCK_END = re.compile(r"\n\s*(?:\n|(?:[-*•]|\d+[.)])\s)")
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+(?=[^a-z])|\n(?=[A-ZА-Я])")


@dataclass(frozen=True)
class Instructions:
    blocks: list[list[str]]
    """Each holds the sentences of a paragraph or of an item in a list."""

    @classmethod
    def read(cls, text: str) -> "Instructions":
        blocks = [
            [" ".join(part.split()) for part in _SENTENCE_END.split(block) if part.strip()]
            for block in _BLOCK_END.split(f"\n{text}")
        ]
        return cls(blocks)

    @property
    def sentences(self) -> list[str]:
        return [sentence for block in self.blocks for sentence in block]

    def naming(self, name: str) -> list[str]:
        pattern = self._pattern(name)
        return [sentence for sentence in self.sentences if re.search(pattern, sentence)]

    def asked_of(self, collection: str, collections: Collection[str]) -> dict[str, list[str]]:
        """Return the sentences that apply each verb to a collection."""
        asked: dict[str, list[str]] = {}
        for verb, target, sentence in self._requests(collections):
            if target == collection and sentence not in asked.setdefault(verb, []):
                asked[verb].append(sentence)
        return asked

    def _requests(self, collections: Collection[str]) -> Iterator[tuple[str, str, str]]:
        """A verb is about the next collection in its sentence, else the last one in its block."""
        patterns = {name: re.compile(self._pattern(name)) for name in collections}
        for block in self.blocks:
            last = None
            for sentence in block:
                text = _FORBIDDING.sub(_without_verbs, URL.sub(" ", sentence))
                named = sorted(
                    (found.start(), name)
                    for name, pattern in patterns.items()
                    for found in pattern.finditer(text)
                )
                last = named[-1][1] if named else None if URL.search(sentence) else last
                for verb in _VERB.finditer(text):
                    if target := next((name for at, name in named if at > verb.start()), last):
                        yield str(verb.lastgroup), target, sentence

    def _pattern(self, name: str) -> str:
        """An author who quotes a name means the plain word where there are no quotes."""
        quoted = f"[\"'`«“]{re.escape(name)}[\"'`»”]"
        is_quoted = any(re.search(quoted, sentence) for sentence in self.sentences)
        return quoted if is_quoted else rf"(?i)(?<![\w/]){re.escape(name)}\b"


def _without_verbs(clause: re.Match[str]) -> str:
    return _VERB.sub("", clause[0])

"""The project's `knowledge:` section."""

import re
import unicodedata
from collections.abc import Collection
from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from deskhand.config.base import Section, Url
from deskhand.config.folder import FILES_FOLDER
from deskhand.config.models import OneModel
from deskhand.config.short_forms import one_or_more
from deskhand.config.units import Lifetime, parse_duration

_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
_MOST_WILDCARDS = 6


def _pattern(written: str) -> str:
    pattern = written.strip().replace("\\", "/").removeprefix("./")
    if not pattern or pattern.startswith("/") or ".." in pattern.split("/"):
        raise ValueError(
            f"{written!r:.80} is not a path under {FILES_FOLDER}/. "
            'Write it like prices.pdf or "faq/**", or "**" for all the files.'
        )
    if len(re.findall(r"\*+", pattern)) > _MOST_WILDCARDS:
        raise ValueError(f"A pattern may have {_MOST_WILDCARDS} wildcards. Use several patterns.")
    return pattern


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> re.Pattern[str]:
    parts = re.split(r"(\*\*/|\*\*|\*|\?)", unicodedata.normalize("NFC", pattern).rstrip("/"))
    path = "".join(_WILDCARDS.get(part) or re.escape(part) for part in parts)
    # A folder's plain name stands for all that is in it.
    return re.compile(path if "*" in pattern else f"{path}(?:/.*)?", re.DOTALL)


def matches(pattern: str, path: str) -> bool:
    """Say whether a pattern covers a path under `files/`."""
    return bool(_compiled(pattern).fullmatch(unicodedata.normalize("NFC", path)))


class KnowledgeSettings(Section):
    files: Annotated[list[Annotated[str, AfterValidator(_pattern)]], one_or_more(str)] = Field(
        default_factory=list
    )
    """Paths or patterns under `files/`, such as faq/**."""
    sites: Annotated[list[Url], one_or_more(str)] = Field(default_factory=list)
    """The addresses of sites to read."""
    refresh: Lifetime = parse_duration("1d")
    """How often the sites are read again."""
    embeddings: OneModel | None = None
    """The model with which to search by meaning too."""
    reranker: OneModel | None = None
    """The model that puts what is found in order."""

    @model_validator(mode="after")
    def _has_a_source(self) -> Self:
        if not self.model_fields_set & {"files", "sites"}:
            raise ValueError("Say what it holds, under 'files' or 'sites'.")
        return self

    @property
    def has_models(self) -> bool:
        return bool(self.embeddings or self.reranker)

    def holds_file(self, path: str) -> bool:
        return any(matches(pattern, path) for pattern in self.files)

    def unmatched(self, paths: Collection[str]) -> dict[str, str]:
        """Return each pattern that covers none of the paths, with what to do about it."""
        return {
            pattern: f"Nothing under {FILES_FOLDER}/ matches it. {_advice(pattern, paths)}".strip()
            for pattern in self.files
            if not any(matches(pattern, path) for path in paths)
        }


def _advice(pattern: str, paths: Collection[str]) -> str:
    if pattern.startswith(f"{FILES_FOLDER}/"):
        return f"Leave out '{FILES_FOLDER}/'."
    near = get_close_matches(pattern, paths, 1)
    return f"Did you mean {near[0]!r}?" if near else ""

"""From a project's files to its definition, with the mistakes that span files or capabilities."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from deskhand.config.definition import Definition, Reading
from deskhand.config.document import Document
from deskhand.config.environment import VARIABLE
from deskhand.errors import Problem
from deskhand.models import mistake_in


def load(files: Mapping[str, bytes]) -> Definition:
    """Raises `InvalidProject` with every mistake."""
    reading = Reading(files)
    for document in reading.documents.values():
        reading.problems += [*_model_mistakes(document), *_own_only_typos(document)]
    return reading.definition()


def texts_at(document: Document, *place: str) -> Iterator[tuple[tuple[str | int, ...], str]]:
    """The text at a place, or each text of the list there, with its own place."""
    found = document.at(*place)
    if isinstance(found, str):
        yield place, found
    elif isinstance(found, list):
        for index, item in enumerate(found):
            if isinstance(item, str):
                yield (*place, index), item


def _model_mistakes(document: Document) -> Iterator[Problem]:
    for place, name in texts_at(document, "model"):
        if not VARIABLE.search(name) and (mistake := mistake_in(name)):
            yield document.problem(place, f"model: {mistake}")


def _own_only_typos(document: Document) -> Iterator[Problem]:
    """A typo here would leave the real collection open to every customer."""
    listed = {name for key in ("read", "write") for _, name in texts_at(document, "data", key)}
    own = list(texts_at(document, "data", "own_only"))
    unguarded = {name.lower(): name for name in listed - {name for _, name in own}}
    for place, name in own:
        if name not in listed and (near := get_close_matches(name.lower(), unguarded, 1, 0.75)):
            yield document.problem(
                place,
                f"data.own_only: {name!r} is in neither 'read' nor 'write'. "
                f"Did you mean {unguarded[near[0]]!r}?",
            )

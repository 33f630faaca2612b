"""Takes photos out of a request that a model has refused."""

from copy import copy
from dataclasses import replace
from typing import Any

from pydantic_ai import BinaryContent, ModelMessage, UserPromptPart

_NOT_SHOWN = (
    "[The photos could not be shown to you after all, so do not guess. The staff can see them.]"
)


def with_fewer_photos(messages: list[ModelMessage]) -> list[ModelMessage] | None:
    """Drop all but the latest message's photos, or else those. Return None if there are none."""
    places = [n for n, message in enumerate(messages) if any(map(_has_photo, message.parts))]
    fewer = list(messages)
    for place in places[:-1] or places:
        fewer[place] = message = copy(fewer[place])
        message.parts = list(map(_in_words, message.parts))
    return fewer if places else None


def _has_photo(part: object) -> bool:
    return isinstance(part, UserPromptPart) and any(
        isinstance(each, BinaryContent) for each in part.content
    )


def _in_words(part: Any) -> Any:
    if not _has_photo(part):
        return part
    texts = [each for each in part.content if isinstance(each, str)]
    return replace(part, content="\n\n".join([*texts, _NOT_SHOWN]))

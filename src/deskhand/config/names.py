"""The rules for the names of projects, agents, processes and collections."""

import unicodedata
from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

from deskhand import limits
from deskhand.config.short_forms import NUMBER_AS_TEXT


def parse_name(name: object) -> str:
    if isinstance(name, str) and 0 < len(name) <= 4 * limits.NAME_CHARS:
        name = unicodedata.normalize("NFC", name)
        if len(name) <= limits.NAME_CHARS and all(map(_fits_a_name, name)):
            return name
    raise ValueError(
        f"{name!r:.80} is not a valid name. Use 1 to {limits.NAME_CHARS} letters, digits, "
        "'_' or '-', with no spaces or wildcards."
    )


def _fits_a_name(char: str) -> bool:
    return char in "_-" or char.isdecimal() or unicodedata.category(char)[0] in "LM"


def _project_name(name: object) -> str:
    """It may also be several words, or a domain."""
    if (
        isinstance(name, str)
        and len(name := unicodedata.normalize("NFC", name)) <= limits.NAME_CHARS
    ):
        words = name.replace(".", " ").split(" ")
        if words[0] and words[-1] and all(map(_fits_a_name, "".join(words))):
            return name
    raise ValueError(
        f"{name!r:.80} is not a valid name. Use 1 to {limits.NAME_CHARS} letters, digits, "
        "'_' or '-', with spaces or dots only between them."
    )


_AS_NAME = WithJsonSchema({"type": ["string", "integer"]})

Name = Annotated[str, BeforeValidator(parse_name), NUMBER_AS_TEXT, _AS_NAME]
ProjectName = Annotated[str, BeforeValidator(_project_name), NUMBER_AS_TEXT, _AS_NAME]

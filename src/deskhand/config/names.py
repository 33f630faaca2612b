"""The one rule for the names of projects, agents, processes and collections."""

import unicodedata
from typing import Annotated

from pydantic import BeforeValidator

from deskhand import limits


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


def _from_yaml(given: object) -> str:
    """YAML reads a name like 2026 as a number."""
    return parse_name(str(given) if type(given) is int else given)


Name = Annotated[str, BeforeValidator(_from_yaml)]

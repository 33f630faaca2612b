"""What all settings models share."""

import re
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, model_validator


def _url(url: str) -> str:
    if not re.match(r"https?://[^\s/]|\$\{", url := url.strip(), re.IGNORECASE):
        raise ValueError("Write the whole address, starting with https:// or http://.")
    return url


Url = Annotated[str, AfterValidator(_url)]
"""One that begins with `${VAR}` is judged when it is used."""


class Section(BaseModel):
    """A mapping in a project file. Unknown keys are mistakes.

    The text under a field is its description in the file's JSON Schema, which editors show.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, given: Any) -> Any:
        """A key with nothing after its colon, as left by commenting out the lines below it."""
        if not isinstance(given, dict):
            return given
        # Where any JSON may stand, null is a value like another.
        known = [f.alias or name for name, f in cls.model_fields.items() if f.annotation is not Any]
        return {key: item for key, item in given.items() if item is not None or key not in known}

    @classmethod
    def with_short_forms(cls, schema: dict[str, Any]) -> dict[str, Any]:
        """Add to the section's JSON Schema whatever its validators accept beside its fields."""
        return schema

    @classmethod
    def spelled_keys(cls) -> list[str]:
        """Return the keys as a file spells them."""
        return [field.alias or name for name, field in cls.model_fields.items()]

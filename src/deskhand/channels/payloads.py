"""The base of the models that read a messenger's webhook."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Payload(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_empty_fields(cls, given: Any) -> Any:
        """Read a null or an empty text as a field that was left out, so it costs no message."""
        if not isinstance(given, dict):
            return given
        return {name: value for name, value in given.items() if value not in (None, "")}

"""What all settings models share."""

from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator


class Section(BaseModel):
    """A mapping in a project file. Unknown keys are mistakes."""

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
    def spelled_keys(cls) -> list[str]:
        """The keys as a file spells them."""
        return [field.alias or name for name, field in cls.model_fields.items()]

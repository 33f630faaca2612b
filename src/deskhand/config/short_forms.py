"""Shorter ways of writing a value, which several kinds of file accept."""

from typing import Any

from pydantic import BeforeValidator

# YAML reads a name or an id that is all digits as a number.
NUMBER_AS_TEXT = BeforeValidator(
    lambda given: str(given) if type(given) is int else given, json_schema_input_type=str | int
)


def one_or_more(item: Any) -> BeforeValidator:
    """Let a list of one item be written as that item."""
    return BeforeValidator(
        lambda given: [given] if isinstance(given, str | int | float) else given,
        json_schema_input_type=list[item] | item,
    )

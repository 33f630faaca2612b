"""An answer that fits a JSON Schema, in place of text."""

from typing import Any

from pydantic_ai import ModelRetry, StructuredDict, ToolOutput

from deskhand.config.schemas import violation


class Structured:
    def __init__(self, schema: dict[str, Any]) -> None:
        self._schema = schema
        # Providers take an answer as a tool's arguments, which must be an object.
        self._wrapped = schema.get("type") != "object"

    @property
    def output_type(self) -> Any:
        schema = self._schema
        if self._wrapped:
            inner = {key: part for key, part in schema.items() if key != "$defs"}
            shared = {key: part for key, part in schema.items() if key == "$defs"}
            schema = {"type": "object", "properties": {"value": inner}, "required": ["value"]}
            schema |= shared
        return ToolOutput(StructuredDict(schema))

    def checked(self, output: Any) -> Any:
        """Check the answer against the schema, which Pydantic AI only shows to the model."""
        value = output.get("value") if self._wrapped else output
        if cause := violation(self._schema, value):
            raise ModelRetry(f"The answer does not fit its schema: {cause}.")
        return value

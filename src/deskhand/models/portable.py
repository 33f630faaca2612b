"""Shows a provider only tools and calls that it takes. Everything above keeps the real names."""

import json
import re
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from copy import copy
from dataclasses import replace
from typing import Any

from pydantic_ai import (
    InstructionPart,
    ModelMessage,
    ModelResponse,
    ModelSettings,
    RunContext,
    ToolCallPart,
    ToolDefinition,
    ToolReturnPart,
)
from pydantic_ai.models import ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel

from deskhand.models.schemas import PortableSchema, portable


class PortableModel(WrapperModel):
    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        tools = _Tools(model_request_parameters)
        response = await super().request(tools.shown(messages), model_settings, tools.parameters)
        return tools.restored(response)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncIterator[StreamedResponse]:
        tools = _Tools(model_request_parameters)
        async with self.wrapped.request_stream(
            tools.shown(messages), model_settings, tools.parameters, run_context
        ) as stream:
            # Calls are made from the whole response, so the stream's fragments can stay as sent.
            as_sent = stream.get
            stream.get = lambda: tools.restored(as_sent())  # type: ignore[method-assign]
            yield stream


class _Tools:
    def __init__(self, given: ModelRequestParameters) -> None:
        self._schemas = {
            tool.name: portable(tool.parameters_json_schema)
            for tool in [*given.function_tools, *given.output_tools]
        }
        # Some clients send each part as a system message, and cache only the static ones.
        instructions = "\n\n".join(part.content for part in given.instruction_parts or [])
        self.parameters = replace(
            given,
            function_tools=list(map(self._definition, given.function_tools)),
            output_tools=list(map(self._definition, given.output_tools)),
            instruction_parts=[InstructionPart(instructions)] if instructions else None,
        )

    def shown(self, messages: list[ModelMessage]) -> list[ModelMessage]:
        copies = list(map(copy, messages))
        for message in copies:
            message.parts = [self._shown_part(part) for part in message.parts]
        return copies

    def restored(self, response: ModelResponse) -> ModelResponse:
        respell = PortableSchema.with_original_names
        parts = [_respelled(part, self._schemas, respell) for part in response.parts]
        return replace(response, parts=parts)

    def _definition(self, tool: ToolDefinition) -> ToolDefinition:
        shown = self._schemas[tool.name]
        return replace(
            tool,
            parameters_json_schema=shown.schema,
            description="\n\n".join(filter(None, [tool.description, shown.note])),
            # Strict mode takes fewer schemas, and Pydantic AI closes free-form objects for it.
            strict=False,
        )

    def _shown_part(self, part: Any) -> Any:
        if isinstance(part, ToolCallPart | ToolReturnPart) and part.tool_name not in self._schemas:
            # A name that a model made up stays in the history, where providers check it too.
            return replace(part, tool_name=re.sub(r"[^\w-]", "_", part.tool_name, flags=re.A)[:64])
        return _respelled(part, self._schemas, PortableSchema.with_aliases)


def _respelled(
    part: Any,
    schemas: Mapping[str, PortableSchema],
    respell: Callable[[PortableSchema, Any], Any],
) -> Any:
    schema = schemas.get(part.tool_name) if isinstance(part, ToolCallPart) else None
    if not schema or not schema.renames:
        return part
    try:
        arguments = part.args
        # Some models put their JSON text inside a JSON string.
        while isinstance(arguments, str):
            arguments = json.loads(arguments)
        if isinstance(arguments, dict):
            return replace(part, args=respell(schema, arguments))
    except (ValueError, RecursionError):
        pass  # The toolbox tells the model what is wrong with them.
    return part

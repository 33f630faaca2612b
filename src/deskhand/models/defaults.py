"""Gives each request the settings that are safe for its provider, under the author's own."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any, cast

from pydantic_ai import ModelMessage, ModelResponse, ModelSettings, RunContext
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel

# Shortening the history voids Claude's earlier thinking, for which it would refuse the request.
_DROP_VOID_THINKING = {
    "type": "adaptive",
    "block_binding": {"prefix_mismatch_behavior": "drop_block"},
}


class ModelWithDefaults(WrapperModel):
    def __init__(self, model: Model, defaults: Mapping[str, Any]) -> None:
        super().__init__(model)
        self._defaults = defaults

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        settings = self._completed(model_settings or {})
        return await super().request(messages, settings, model_request_parameters)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncIterator[StreamedResponse]:
        async with self.wrapped.request_stream(
            messages, self._completed(model_settings or {}), model_request_parameters, run_context
        ) as stream:
            yield stream

    def _completed(self, given: Mapping[str, Any]) -> ModelSettings:
        settings = {**self._defaults, **given}
        binds = self.system == "anthropic" and self.profile.get("anthropic_binds_thinking_blocks")
        # This setting would override the author's. With theirs, Pydantic AI asks a second time.
        if binds and not any("thinking" in key for key in given):
            settings["anthropic_thinking"] = _DROP_VOID_THINKING
        return cast("ModelSettings", settings)

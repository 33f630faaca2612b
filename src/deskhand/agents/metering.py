"""Counts the tokens of every request of a turn, the failed and the empty ones too."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from pydantic_ai import ModelMessage, ModelResponse, ModelSettings, RunContext
from pydantic_ai.models import Model, ModelRequestParameters, StreamedResponse
from pydantic_ai.models.wrapper import WrapperModel

from deskhand.agents.history import length
from deskhand.errors import TurnLimit

_CHARS_PER_TOKEN = 4


class Meter:
    def __init__(self, limit: int | None) -> None:
        self._limit = limit
        self.input_tokens = self.output_tokens = self._estimated_tokens = 0

    @property
    def charged_tokens(self) -> int:
        return self.input_tokens + self.output_tokens + self._estimated_tokens

    def check(self) -> None:
        if self._limit is not None and self.charged_tokens >= self._limit:
            raise TurnLimit(
                "The turn went far past the customer's tokens for the day, and was stopped. "
                "See 'channels.customer_daily_tokens'."
            )

    def count(self, messages: list[ModelMessage], response: ModelResponse | None) -> None:
        if response and response.usage.total_tokens:
            self.input_tokens += response.usage.input_tokens
            self.output_tokens += response.usage.output_tokens
        else:
            chars = length([*messages, *([response] if response else [])])
            chars += len(getattr(messages[-1], "instructions", None) or "")
            self._estimated_tokens += 1 + chars // _CHARS_PER_TOKEN


class MeteredModel(WrapperModel):
    def __init__(self, model: Model, meter: Meter) -> None:
        super().__init__(model)
        self._meter = meter

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        self._meter.check()
        response = None
        try:
            response = await super().request(messages, model_settings, model_request_parameters)
            return response
        finally:
            self._meter.count(messages, response)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncIterator[StreamedResponse]:
        self._meter.check()
        stream = None
        try:
            async with self.wrapped.request_stream(
                messages, model_settings, model_request_parameters, run_context
            ) as stream:
                yield stream
        finally:
            self._meter.count(messages, stream.get() if stream else None)

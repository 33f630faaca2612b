"""Allows for how servers that speak OpenAI Chat Completions differ from each other."""

import json
from collections.abc import AsyncIterable, AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from openai.types.chat import ChatCompletionChunk
from openai.types.chat.chat_completion_chunk import ChoiceDeltaToolCall
from pydantic_ai import (
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ModelSettings,
    RunContext,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.exceptions import ModelRequestRejectedError
from pydantic_ai.models import ModelRequestParameters, StreamedResponse
from pydantic_ai.models.openai import OpenAIStreamedResponse
from pydantic_ai.models.wrapper import WrapperModel


def is_openai(base_url: str | None) -> bool:
    return f".{urlsplit(base_url or '').hostname}".endswith(".api.openai.com")


class ChatCompletionsModel(WrapperModel):
    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        messages = self._taking_turns(messages)
        with self._fit_for_tools(model_settings or {}, model_request_parameters) as settings:
            return await super().request(messages, settings, model_request_parameters)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncIterator[StreamedResponse]:
        messages = self._taking_turns(messages)
        with self._fit_for_tools(model_settings or {}, model_request_parameters) as settings:
            async with self.wrapped.request_stream(
                messages, settings, model_request_parameters, run_context
            ) as stream:
                if isinstance(stream, OpenAIStreamedResponse):
                    # Several providers have their own class of stream, so none is subclassed.
                    chunks = stream.validate_chunks
                    stream.validate_chunks = lambda: _numbered(chunks())  # type: ignore[method-assign]
                yield stream

    def _taking_turns(self, messages: list[ModelMessage]) -> list[ModelMessage]:
        """Join the notes that Pydantic AI adds, as beside a text with `<system>`, to that text.

        Each would be a user's message, and a chat template may refuse two of those in a row.
        """
        if self.system not in ("openai", "ollama", "vllm") or is_openai(self.base_url):
            return messages
        return [_joined(each) if isinstance(each, ModelRequest) else each for each in messages]

    @contextmanager
    def _fit_for_tools(
        self, settings: ModelSettings, parameters: ModelRequestParameters
    ) -> Iterator[ModelSettings]:
        """OpenAI's newer models take tools over this API only while they do not think."""
        limited = self.profile.get("openai_chat_function_tools_require_reasoning_off")
        if limited and parameters.tool_defs and "openai_reasoning_effort" not in settings:
            settings = {"thinking": False, **settings}
        try:
            yield settings
        except ModelRequestRejectedError as error:
            if "OpenAIResponsesModel" not in error.message:
                raise
            raise ModelRequestRejectedError(
                self.model_name,
                f"{self.model_name} cannot both think and use tools over Chat Completions. "
                f"Write the model as openai:{self.model_name}, or, if it can do without thinking, "
                "set 'thinking: false' and no 'openai_reasoning_effort' in 'model_settings'",
            ) from None


def _joined(request: ModelRequest) -> ModelRequest:
    parts: list[Any] = []
    for part in request.parts:
        before = parts[-1] if parts else None
        if (
            isinstance(part, UserPromptPart)
            and isinstance(part.content, str)
            and isinstance(before, UserPromptPart | ToolReturnPart)
            and isinstance(before.content, str)
        ):
            parts[-1] = replace(parts[-1], content=f"{before.content}\n\n{part.content}")
        else:
            parts.append(part)
    return replace(request, parts=parts)


@dataclass
class _Call:
    sent_index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""


async def _numbered(
    chunks: AsyncIterable[ChatCompletionChunk],
) -> AsyncIterator[ChatCompletionChunk]:
    """Give each call an index of its own. Some servers send all at index 0, or with none."""
    calls: list[_Call] = []
    async for chunk in chunks:
        delta = chunk.choices[0].delta if chunk.choices else None
        for fragment in (delta.tool_calls or []) if delta else []:
            index = _continued(calls, fragment)
            if index is None:
                index = len(calls)
                calls.append(_Call(fragment.index, fragment.id))
            call, fragment.index = calls[index], index
            call.id = fragment.id = call.id or fragment.id
            if function := fragment.function:
                if function.name == call.name:
                    function.name = None
                call.name += function.name or ""
                call.arguments += function.arguments or ""
        yield chunk


def _continued(calls: list[_Call], fragment: ChoiceDeltaToolCall) -> int | None:
    """Return the place of the call that a fragment belongs to, or None if it begins one."""
    at_index = [n for n, call in enumerate(calls) if call.sent_index == fragment.index]
    with_id = [n for n in at_index if fragment.id and calls[n].id == fragment.id]
    if not at_index:
        return None
    latest, function = (with_id or at_index)[-1], fragment.function
    if not function or not function.name:
        return latest
    has_new_id = fragment.id and calls[latest].id and not with_id
    starts_again = function.arguments or function.name != calls[latest].name
    return None if has_new_id or (starts_again and _is_json(calls[latest].arguments)) else latest


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True

"""Gets one whole answer for each request of a turn, from the first model that can give it.

The agent is handed nothing until a response is complete, so no call in a broken one is made. Text
is shown as it comes through a side channel, and is taken back if its response fails.
"""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from dataclasses import replace
from typing import Any

from pydantic_ai import ModelMessage, ModelResponse, ModelSettings, RunContext, TextPart, exceptions
from pydantic_ai.models import (
    CompletedStreamedResponse,
    Model,
    ModelRequestParameters,
    StreamedResponse,
)
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential

from deskhand.errors import AlreadyTaken, TurnLimit
from deskhand.models.answers import BadAnswer, check_whole, text_of, without_thinking
from deskhand.models.display import Display, StreamedText, learn, text_in
from deskhand.models.metering import Meter
from deskhand.models.photos import with_fewer_photos
from deskhand.retries import OUTAGES

log = logging.getLogger("deskhand.models")

_ROUNDS = 3
_BACKOFF = wait_exponential(multiplier=0.5)
_LONGEST_WAIT_SECONDS = 60
# A turn with no time limit has no shares, and must still get past a silent model.
_SHARE_OF_NO_LIMIT_SECONDS = 150


class NoAnswer(Exception):
    """Every model has failed. The message has each one's cause."""

    def __init__(self, failures: list[tuple[Model, Exception]]) -> None:
        super().__init__("; ".join(_cause(model.model_name, error) for model, error in failures))
        self.errors = [error for _, error in failures]


class FallbackChain(WrapperModel):
    """One of these serves one turn, and remembers which models have failed in it."""

    def __init__(
        self,
        model: Model,
        meter: Meter,
        seconds: float,
        display: Display | None = None,
        is_taken_over: Callable[[], Awaitable[bool]] | None = None,
    ) -> None:
        super().__init__(model)
        self._is_list = isinstance(model, FallbackModel)
        self._models = list(model.models) if isinstance(model, FallbackModel) else [model]
        self._meter = meter
        self._deadline = time.monotonic() + seconds
        self._display = display
        self._is_taken_over = is_taken_over
        self._last_text = ""

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        while True:
            try:
                return await self._first_answer(messages, model_settings, model_request_parameters)
            except NoAnswer as failure:
                # A photo stays in the history, where it would fail every later turn too.
                fewer = any(map(_may_be_for_photo, failure.errors)) and with_fewer_photos(messages)
                if not fewer:
                    raise
                log.warning("A request with photos was refused, and is made again with fewer.")
                messages = fewer

    async def adopt(self, messages: list[ModelMessage], response: ModelResponse) -> ModelResponse:
        """Count and show a response that an earlier try at this turn got."""
        await self._check_takeover()
        self._meter.count(messages, response)
        shown = StreamedText(self._display, self.wrapped) if self._display else None
        return self._accepted(self.wrapped, response, shown)

    async def _first_answer(
        self,
        messages: list[ModelMessage],
        settings: ModelSettings | None,
        parameters: ModelRequestParameters,
    ) -> ModelResponse:
        candidates, failures = list(self._models), dict[int, tuple[Model, Exception]]()

        async def try_each() -> ModelResponse:
            for place, model in enumerate(remaining := list(candidates)):
                self._meter.check()
                await self._check_takeover()
                try:
                    return await self._ask(
                        model, messages, settings, parameters, len(remaining) - place
                    )
                except (TurnLimit, AlreadyTaken, *OUTAGES):
                    raise
                except Exception as error:
                    failures[id(model)] = (model, error)
                    self._note_failure(model, error)
                    if not _may_pass(error):
                        candidates[:] = [each for each in candidates if each is not model]
            raise NoAnswer(list(failures.values()))

        def wait(attempt: RetryCallState) -> float:
            asked = (getattr(failures[id(each)][1], "retry_after", None) for each in candidates)
            return min((seconds or _BACKOFF(attempt) for seconds in asked), default=math.inf)

        def stop(attempt: RetryCallState) -> bool:
            room = min((self._deadline - time.monotonic()) / 2, _LONGEST_WAIT_SECONDS)
            return attempt.attempt_number >= _ROUNDS or attempt.upcoming_sleep > room

        retry = retry_if_exception_type(NoAnswer)
        return await AsyncRetrying(retry=retry, wait=wait, stop=stop, reraise=True)(try_each)

    @asynccontextmanager
    async def request_stream(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
        run_context: RunContext[Any] | None = None,
    ) -> AsyncIterator[StreamedResponse]:
        response = await self.request(messages, model_settings, model_request_parameters)
        yield CompletedStreamedResponse(response, model_request_parameters=model_request_parameters)

    async def _check_takeover(self) -> None:
        """After a takeover no model is asked, and a late response is neither shown nor acted on."""
        if self._is_taken_over and await self._is_taken_over():
            raise AlreadyTaken("A person has taken this conversation.")

    def _patience(self, models_left: int) -> Callable[[], float | None]:
        """Return a function that gives the loop's time by which the model must write more.

        The last model has all the time that is left. Another may be silent for its share, and may
        write on into half of the others' time, so that one that drips leaves them some.
        """
        clock, left = asyncio.get_running_loop().time, self._deadline - time.monotonic()
        share = _SHARE_OF_NO_LIMIT_SECONDS if math.isinf(left) else left / models_left
        end = clock() + (share + left) / 2
        return lambda: None if models_left == 1 else min(clock() + share, end)

    def _note_failure(self, model: Model, error: Exception) -> None:
        if self._display:
            self._display.take_back()
        # It goes last, or each of the turn's requests would wait for it again.
        self._models.sort(key=lambda each: each is model)
        if self._is_list:
            status = getattr(error, "status_code", None)
            cause = error if isinstance(error, BadAnswer) else status or type(error).__name__
            log.warning("The model %s failed: %s.", model.model_name, cause)

    async def _ask(
        self,
        model: Model,
        messages: list[ModelMessage],
        settings: ModelSettings | None,
        parameters: ModelRequestParameters,
        models_left: int,
    ) -> ModelResponse:
        if self._is_list:
            # Pydantic AI has done this for a single model, and cannot for a list.
            messages = model.prepare_messages(messages, parameters)
        response = stream = None
        shown = StreamedText(self._display, model) if self._display else None
        due = self._patience(models_left)
        try:
            async with asyncio.timeout_at(due()) as patience:
                if shown:
                    async with model.request_stream(messages, settings, parameters) as stream:
                        with closing(shown):
                            async for event in stream:
                                self._meter.note_first_token()
                                patience.reschedule(due())
                                if text_in(event) and not shown.text:
                                    await self._check_takeover()
                                shown.add(event)
                    response = stream.get()
                else:
                    response = await model.request(messages, settings, parameters)
                    self._meter.note_first_token()
        except TimeoutError:
            raise BadAnswer(
                "it was silent or slow past its share of the turn", may_pass=False
            ) from None
        finally:
            self._meter.count(messages, response or (stream.get() if stream else None))
        check_whole(response, model, streamed=stream is not None)
        learn(model, text_of(response))
        if response.tool_calls or (shown and shown.is_holding):
            await self._check_takeover()
        return self._accepted(model, without_thinking(response), shown)

    def _accepted(
        self, model: Model, response: ModelResponse, shown: StreamedText | None
    ) -> ModelResponse:
        if (text := text_of(response)).strip():
            self._last_text = text
        elif not response.tool_calls:
            if not self._last_text:
                raise BadAnswer("its answer was empty")
            # It said all that it had to say beside its tool call.
            response = replace(response, parts=[*response.parts, TextPart(self._last_text)])
        if shown:
            shown.finish(text)
        self._meter.model = response.model_name or model.model_name
        return response


def _may_be_for_photo(error: Exception) -> bool:
    """Servers that take no images, or only so many, give these. llama.cpp's gives 500."""
    status = getattr(error, "status_code", None)
    return status in (400, 413, 415, 422) or (status in (404, 500) and "image" in str(error))


def _may_pass(error: Exception) -> bool:
    """Say whether the same model might answer the same request a little later."""
    if isinstance(error, BadAnswer):
        return error.may_pass
    if isinstance(error, exceptions.ModelQuotaExceededError | exceptions.ModelRequestRejectedError):
        return False
    if isinstance(error, exceptions.ModelHTTPError):
        transient = error.status_code in (408, 409, 429) or error.status_code >= 500
        return transient if error.provider_retry_hint is None else error.provider_retry_hint
    return isinstance(error, exceptions.ModelAPIError | OSError)


def _cause(model: str, error: Exception) -> str:
    if isinstance(error, BadAnswer):
        return f"{model}: {error}"
    return str(error).rstrip(".") or type(error).__name__

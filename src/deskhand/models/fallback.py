"""Gets one whole answer for each request of a turn, from the first model that can give it.

The agent is handed nothing until a response is complete, so no call in a broken one is made. Text
is shown as it comes through a side channel, and is taken back if its response fails.
"""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, Protocol

from pydantic_ai import (
    ModelMessage,
    ModelResponse,
    ModelSettings,
    PartDeltaEvent,
    PartStartEvent,
    RunContext,
    TextPart,
    TextPartDelta,
    exceptions,
)
from pydantic_ai.models import (
    CompletedStreamedResponse,
    Model,
    ModelRequestParameters,
    StreamedResponse,
)
from pydantic_ai.models.fallback import FallbackModel
from pydantic_ai.models.wrapper import WrapperModel
from tenacity import AsyncRetrying, RetryCallState, retry_if_exception_type, wait_exponential

from deskhand.errors import TurnLimit
from deskhand.models.answers import BadAnswer, check_whole, text_of, without_thinking
from deskhand.models.metering import Meter

log = logging.getLogger("deskhand.models")

_ROUNDS = 3
_BACKOFF = wait_exponential(multiplier=0.5)
_LONGEST_WAIT_SECONDS = 60
# A turn with no time limit has no shares, and must still get past a silent model.
_SHARE_OF_NO_LIMIT_SECONDS = 150

# These models have left their reasoning in the text, so theirs is shown only once it is whole.
_thinks_aloud: set[str] = set()


class Display(Protocol):
    """Shows a turn's text while it is being written."""

    def write(self, text: str) -> None: ...

    def keep(self) -> None:
        """What was written is a whole response, and will be a part of the reply."""

    def take_back(self) -> None:
        """What was written since the last whole response is void."""


class NoAnswer(Exception):
    """Every model has failed. The message has each one's cause."""

    def __init__(self, failures: dict[str, Exception]) -> None:
        super().__init__("; ".join(_cause(name, error) for name, error in failures.items()))


class FallbackChain(WrapperModel):
    """One of these serves one turn, and remembers which models have failed in it."""

    def __init__(
        self, model: Model, meter: Meter, seconds: float, display: Display | None = None
    ) -> None:
        super().__init__(model)
        self._is_list = isinstance(model, FallbackModel)
        self._models = list(model.models) if isinstance(model, FallbackModel) else [model]
        self._meter = meter
        self._deadline = time.monotonic() + seconds
        self._display = display
        self._last_text = ""

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        candidates, failures = list(self._models), dict[int, tuple[Model, Exception]]()

        async def try_each() -> ModelResponse:
            for place, model in enumerate(remaining := list(candidates)):
                self._meter.check()
                asked = (messages, model_settings, model_request_parameters)
                try:
                    return await self._ask(model, *asked, self._share(len(remaining) - place))
                except TurnLimit:
                    raise
                except Exception as error:
                    failures[id(model)] = (model, error)
                    self._note_failure(model, error)
                    if not _may_pass(error):
                        candidates[:] = [each for each in candidates if each is not model]
            raise NoAnswer({model.model_name: error for model, error in failures.values()})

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

    def _share(self, models_left: int) -> float | None:
        """Return how long a model may be silent. The last one has all the time that is left."""
        if models_left == 1:
            return None
        left = self._deadline - time.monotonic()
        return _SHARE_OF_NO_LIMIT_SECONDS if math.isinf(left) else left / models_left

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
        silence_seconds: float | None,
    ) -> ModelResponse:
        if self._is_list:
            # Pydantic AI has done this for a single model, and cannot for a list.
            messages = model.prepare_messages(messages, parameters)
        response = stream = None
        shown = self._display if model.model_id not in _thinks_aloud else None
        try:
            async with asyncio.timeout(silence_seconds) as silence:
                if self._display:
                    async with model.request_stream(messages, settings, parameters) as stream:
                        async for event in stream:
                            self._meter.note_first_token()
                            if silence_seconds:
                                silence.reschedule(
                                    asyncio.get_running_loop().time() + silence_seconds
                                )
                            if shown and (text := _text_in(event)):
                                shown.write(text)
                    response = stream.get()
                else:
                    response = await model.request(messages, settings, parameters)
                    self._meter.note_first_token()
        except TimeoutError:
            raise BadAnswer("it was silent for its share of the turn", may_pass=False) from None
        finally:
            self._meter.count(messages, response or (stream.get() if stream else None))
        check_whole(response, model, streamed=stream is not None)
        return self._accepted(model, response, was_shown=shown is not None)

    def _accepted(self, model: Model, raw: ModelResponse, *, was_shown: bool) -> ModelResponse:
        response = without_thinking(raw)
        text = text_of(response)
        if response is not raw:
            _thinks_aloud.add(model.model_id)
        if not text.strip() and not response.tool_calls:
            if not self._last_text:
                raise BadAnswer("its answer was empty")
            # It said all that it had to say beside its tool call.
            response = replace(response, parts=[*response.parts, TextPart(self._last_text)])
        if self._display:
            if not was_shown or text != text_of(raw) or not text.strip():
                self._display.take_back()
                self._display.write(text if text.strip() else "")
            self._display.keep()
        self._last_text = text if text.strip() else self._last_text
        self._meter.model = response.model_name or model.model_name
        return response


def _text_in(event: object) -> str:
    match event:
        case (
            PartStartEvent(part=TextPart(content=text))
            | PartDeltaEvent(delta=TextPartDelta(content_delta=text))
        ):
            return text
    return ""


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

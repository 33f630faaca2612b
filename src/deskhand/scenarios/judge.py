"""Asks a model whether a sentence is true of a text."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_ai import ModelMessage, ModelResponse
from pydantic_ai.models import Model
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_evals.evaluators.llm_as_a_judge import judge_input_output

from deskhand.errors import DeskhandError
from deskhand.models.metering import Meter
from deskhand.scenarios.results import Attempt

_SECONDS = 300


class _Metered(WrapperModel):
    def __init__(self, wrapped: Model, meter: Meter) -> None:
        super().__init__(wrapped)
        self._meter = meter

    async def request(self, messages: list[ModelMessage], *args: Any, **kw: Any) -> ModelResponse:
        response = await super().request(messages, *args, **kw)
        self._meter.count(messages, response)
        return response


async def objection(
    model: Callable[[], Awaitable[Model]], sentence: str, text: str, attempt: Attempt
) -> str | None:
    """Return why the sentence does not hold, or None if it does. No verdict is no pass."""
    meter, story = Meter(), "\n".join(f"{line.who}: {line.text}" for line in attempt.transcript)
    try:
        async with asyncio.timeout(_SECONDS):
            verdict = await judge_input_output(
                story, text, sentence, _Metered(await model(), meter)
            )
    except Exception as error:
        # A provider's own words may quote its key.
        cause = error.message if isinstance(error, DeskhandError) else type(error).__name__
        return f"The judge gave no verdict: {cause}"
    finally:
        attempt.charge(meter.input_tokens + meter.output_tokens, meter.cost)
    return None if verdict.pass_ else f"The judge said no: {verdict.reason}"

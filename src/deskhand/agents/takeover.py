"""Ends a turn once a person has taken its conversation."""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_ai import ModelResponse
from pydantic_ai.capabilities import AbstractCapability

from deskhand.errors import AlreadyTaken


class UntilTakenOver(AbstractCapability[None]):
    """After a takeover no model is asked, and no call in a late response is made."""

    def __init__(self, is_taken_over: Callable[[], Awaitable[bool]]) -> None:
        self._is_taken_over = is_taken_over

    async def before_model_request(self, ctx: Any, request_context: Any) -> Any:
        # The first request follows the taking of the lease, which has just looked.
        if ctx.run_step > 1:
            await self._check()
        return request_context

    async def after_model_request(
        self, ctx: object, *, request_context: object, response: ModelResponse
    ) -> ModelResponse:
        if response.tool_calls:
            await self._check()
        return response

    async def _check(self) -> None:
        if await self._is_taken_over():
            raise AlreadyTaken("A person has taken this conversation.")

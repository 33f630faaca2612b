"""A turn inside a run, where no finished model request or tool call happens twice."""

from collections.abc import Awaitable, Callable
from typing import Any

from pydantic_ai import ModelMessage, ModelResponse, ModelSettings
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.models.wrapper import WrapperModel

from deskhand.agents.call_ids import CallIds
from deskhand.agents.repairs import repaired
from deskhand.agents.replay import RESPONSE
from deskhand.errors import DeskhandError, Recorded
from deskhand.tools.toolbox import Toolbox, ToolResult
from deskhand.web import SeenUrls

Checkpoint = Callable[[str, Callable[[], Awaitable[Any]]], Awaitable[Any]]
"""Runs a named action, or gives the JSON result that it had before a crash."""


class CheckpointedModel(WrapperModel):
    def __init__(
        self, model: Model, checkpoint: Checkpoint, explain: Callable[[Exception], DeskhandError]
    ) -> None:
        super().__init__(model)
        self._checkpoint = checkpoint
        self._explain = explain

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        async def ask() -> dict[str, Any]:
            try:
                answer = await self.wrapped.request(
                    messages, model_settings, model_request_parameters
                )
            except Exception as failure:
                return self._explain(failure).to_json()
            return {"response": RESPONSE.dump_json(repaired(answer)).decode()}

        kept = await self._checkpoint("model", ask)
        if "error" in kept:
            raise Recorded(kept["error"])
        return RESPONSE.validate_json(kept["response"])


class CheckpointedToolbox(Toolbox):
    def __init__(self, toolbox: Toolbox, checkpoint: Checkpoint, node: str, seen: SeenUrls) -> None:
        super().__init__(toolbox.tools.values(), toolbox.guidance, toolbox.briefing)
        self._ids = CallIds(node)
        self._checkpoint = checkpoint
        self._seen = seen

    async def call(
        self, name: str, arguments: dict[str, Any] | str | None = None, call_id: str | None = None
    ) -> ToolResult:
        call_id, call = self._ids.next(name, arguments), super().call

        async def act() -> dict[str, Any]:
            before = self._seen.to_json()
            result = await call(name, arguments, call_id)
            seen = "" if (after := self._seen.to_json()) == before else after
            return {"text": result.text, "is_error": result.is_error, "seen": seen}

        kept = await self._checkpoint("tool", act)
        self._seen.restore(kept["seen"])
        return ToolResult(kept["text"], kept["is_error"])

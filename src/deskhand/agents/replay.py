"""A conversation's turn that is taken again goes on from its journal, and repeats no tool call.

A response is stored before its calls are made, and each result as it comes. So the model is not
asked a second time, and cannot word a call differently. A response with no calls is not stored.
"""

from typing import Any

from pydantic import TypeAdapter
from pydantic_ai import ModelMessage, ModelResponse, ModelSettings
from pydantic_ai.models import ModelRequestParameters

from deskhand import call_details
from deskhand.agents.call_ids import CallIds
from deskhand.agents.exchanges import TurnJournal
from deskhand.agents.repairs import repaired
from deskhand.errors import StorageUnavailable
from deskhand.models.fallback import FallbackChain
from deskhand.tools.toolbox import Toolbox, ToolResult
from deskhand.web import SeenUrls

RESPONSE = TypeAdapter(ModelResponse)


class JournaledChain(FallbackChain):
    def __init__(self, journal: TurnJournal, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._journal = journal
        self._requests = 0

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        self._requests += 1
        name = f"response-{self._requests}"
        if stored := self._journal.get(name):
            return await self.adopt(messages, RESPONSE.validate_json(stored))
        response = await super().request(messages, model_settings, model_request_parameters)
        if not response.tool_calls:
            return response
        kept = await self._journal.add(name, RESPONSE.dump_json(repaired(response)).decode())
        return RESPONSE.validate_json(kept)


class JournaledToolbox(Toolbox):
    def __init__(self, toolbox: Toolbox, journal: TurnJournal, seen: SeenUrls) -> None:
        super().__init__(toolbox.tools.values(), toolbox.guidance, toolbox.briefing)
        self._journal = journal
        self._ids = CallIds(journal.key)
        self._seen = seen

    async def call(
        self, name: str, arguments: dict[str, Any] | str | None = None, call_id: str | None = None
    ) -> ToolResult:
        id = self._ids.next(name, arguments)
        if not (kept := self._journal.get(id)):
            before = self._seen.to_json()
            with call_details.collecting() as details:
                result = await super().call(name, arguments, id)
            seen = "" if (after := self._seen.to_json()) == before else after
            step = {"text": result.text, "is_error": result.is_error, "seen": seen}
            # While the database is away, the next try is to make such a call again.
            is_unfinished = (
                result.is_error and result.value["error"]["code"] == StorageUnavailable.code
            )
            kept = await self._journal.add(
                id, step | {"details": details}, forget_on_failure=is_unfinished
            )
        self._seen.include(kept["seen"])
        call_details.note_all(kept["details"])
        return ToolResult(kept["text"], kept["is_error"])

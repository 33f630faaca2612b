"""Tool calls that take effect once when their turn is taken a second time."""

import json
from collections import Counter
from hashlib import sha256
from typing import Any

from deskhand.tools.toolbox import Toolbox, ToolResult


class ReplaySafeToolbox(Toolbox):
    def __init__(self, toolbox: Toolbox, turn: str) -> None:
        """`turn` is the same each time that the turn is taken."""
        super().__init__(toolbox.tools.values(), toolbox.guidance, toolbox.briefing)
        self._turn = turn
        self._calls: Counter[str] = Counter()

    async def call(
        self, name: str, arguments: dict[str, Any] | str | None = None, call_id: str | None = None
    ) -> ToolResult:
        return await super().call(name, arguments, call_id or self.next_id(name, arguments))

    def next_id(self, name: str, arguments: dict[str, Any] | str | None) -> str:
        """Derive a call's id from what it does, since a model may change the calls' order."""
        what: object = arguments
        if name == "datastore_claim" and isinstance(arguments, dict):
            what = [str(arguments.get("collection")), str(arguments.get("key"))]
        self._calls[text := json.dumps([self._turn, name, what], sort_keys=True)] += 1
        return f"{sha256(text.encode()).hexdigest()[:32]}-{self._calls[text]}"

"""The operation ids of a turn's tool calls, which are the same each time that it is taken."""

import json
from collections import Counter
from hashlib import sha256
from typing import Any


class CallIds:
    """The way that an id is made is part of the stored format, since unfinished runs hold some."""

    def __init__(self, turn: str) -> None:
        self._turn = turn
        self._calls: Counter[str] = Counter()

    def next(self, name: str, arguments: dict[str, Any] | str | None) -> str:
        """Derive a call's id from what it does, since parallel calls have no fixed order."""
        what: object = arguments
        # A retried agent node asks the model afresh, and must still own its claims.
        if name == "datastore_claim" and isinstance(arguments, dict):
            what = [str(arguments.get("collection")), str(arguments.get("key"))]
        self._calls[text := json.dumps([self._turn, name, what], sort_keys=True)] += 1
        return f"{sha256(text.encode()).hexdigest()[:32]}-{self._calls[text]}"

"""One execution of a process."""

import json
import time
import uuid
from dataclasses import dataclass, field, fields
from typing import Any, Literal, get_args

from deskhand.config.process import ProcessSettings
from deskhand.config.schemas import violation
from deskhand.db import Row
from deskhand.errors import DeskhandError, InvalidArguments
from deskhand.ids import stable_id
from deskhand.records.results import moment

Status = Literal["queued", "running", "waiting", "succeeded", "failed", "cancelled"]
STATUSES: tuple[Status, ...] = get_args(Status)
_AS_JSON = ("input", "output", "error", "waiting", "answer", "headers", "running")


def check_input(process: ProcessSettings, given: Any) -> Any:
    if process.input and (cause := violation(process.input, given)):
        raise InvalidArguments(f"The input does not fit the process: {cause}. Correct it.")
    return given


@dataclass(frozen=True)
class Run:
    process: str
    snapshot: str
    trigger: str
    input: Any
    id: str = field(default_factory=lambda: stable_id(uuid.uuid4().hex))
    customer: str | None = None
    from_model: bool = False
    """A model had a say in the input."""
    depth: int = 1
    """The run has this place in a chain of runs that each started the next."""
    status: Status = "queued"
    created_at: float = field(default_factory=time.time)
    finished_at: float | None = None
    output: Any = None
    error: dict[str, Any] | None = None
    """It has a `code`, a `message` and the `node`."""
    waiting: dict[str, Any] | None = None
    """It has the `node`, and perhaps `until`, an approval's `question` or a `confirm`."""
    answer: dict[str, Any] | None = None
    due_at: float | None = None
    worker: str | None = None
    rewind_to: int | None = None
    """The run goes on from this step after a wait or a retry."""
    retries: int = 0
    erased: bool = False
    conversation: str | None = None
    """An agent started the run from this conversation."""
    headers: dict[str, str] | None = None
    """A webhook's request had these, beside its credentials."""
    parked_by: str | None = None
    """This worker has the waiting run in its memory, and can go on without reading its journal."""
    running: dict[str, Any] | None = None
    """It has the `step`, `path` and `started_at` of the latest node that was slow to end."""

    @property
    def settled(self) -> bool:
        """Say whether the run has ended, or waits for a time or a person."""
        return self.status not in ("queued", "running")

    @property
    def question(self) -> str | None:
        """Return what the run is asking a person or the customer."""
        waiting = self.waiting or {}
        return waiting.get("question") or waiting.get("confirm")

    @property
    def can_retry(self) -> bool:
        return self.status == "failed" and self.rewind_to is not None and not self.erased

    @property
    def can_rerun(self) -> bool:
        return self.finished_at is not None and not self.erased

    def to_json(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "process": self.process,
            "status": self.status,
            "trigger": self.trigger,
            "customer": self.customer,
            "created_at": moment(self.created_at).isoformat(),
            "finished_at": self.finished_at and moment(self.finished_at).isoformat(),
            "input": self.input,
            **({"headers": self.headers} if self.headers else {}),
            "output": self.output,
            "error": self.error,
            "waiting": self.waiting and {k: v for k, v in self.waiting.items() if k != "step"},
        }

    def progress(self) -> dict[str, str]:
        """Return what a caller gets in place of the output of a run that has not ended."""
        waiting = self.waiting or {}
        if "question" in waiting:
            message = "This is not done yet: it waits for a person's approval."
        elif "confirm" in waiting:
            message = "This is not done yet: a question to confirm it follows this reply by itself."
        elif "until" in waiting:
            message = f"This is not done yet: it goes on at {waiting['until']}."
        else:
            message = "This is not done yet: it goes on in the background."
        return {"run": self.id, "status": self.status, "message": message}

    def output_in_brief(self) -> str:
        """Return the output as a line for a list, in which "succeeded" alone says too little."""
        return "" if self.output is None else in_brief(self.output)

    def error_of(self, fault: DeskhandError) -> dict[str, Any]:
        """Return an error in the form of a run's `error`, where no node is at fault."""
        return {**fault.to_json()["error"], "node": None, "process": self.process}

    def to_row(self) -> list[Any]:
        return [as_column(name, getattr(self, name)) for name in COLUMNS]

    @classmethod
    def from_row(cls, row: Row) -> "Run":
        values = dict(zip(COLUMNS, row, strict=True))
        values |= {name: values[name] and json.loads(values[name]) for name in _AS_JSON}
        values |= {name: bool(values[name]) for name in ("from_model", "erased")}
        return cls(**values)


COLUMNS = [each.name for each in fields(Run)]
ALL_COLUMNS = ", ".join(f'"{name}"' for name in COLUMNS)


def in_brief(value: Any) -> str:
    def text(part: Any) -> str:
        return part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)

    if isinstance(value, dict):
        return " · ".join(f"{name}: {text(part)}" for name, part in value.items())
    return text(value)


def as_column(name: str, value: Any) -> Any:
    return json.dumps(value) if name in _AS_JSON and value is not None else value

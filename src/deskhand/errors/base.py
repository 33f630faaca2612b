"""The root of the errors, and those that any call can meet."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any


class DeskhandError(Exception):
    """A refusal or a failure with a stable code. The message names the cause and the next step."""

    code: str

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.message = message

    def to_json(self) -> dict[str, dict[str, str]]:
        return {"error": {"code": self.code, "message": self.message}}


class Recorded(DeskhandError):
    """An error that was stored as its object, and is raised again."""

    def __init__(self, error: Mapping[str, Any]) -> None:
        super().__init__(error["message"])
        self.code = error["code"]


def suggestion(name: str, valid: Iterable[str]) -> str:
    """Return a sentence that names the nearest valid name, or lists them all if none is near."""
    choices = sorted(valid)
    if nearest := get_close_matches(name, choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There are none."


@dataclass(frozen=True, order=True)
class Problem:
    """A mistake or a warning, at a line of a project file."""

    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class InvalidProject(DeskhandError):
    """The project's files or settings have mistakes."""

    code = "invalid_project"

    def __init__(self, problems: str | Sequence[Problem]) -> None:
        self.problems = () if isinstance(problems, str) else tuple(sorted(set(problems)))
        listed = "\n".join(map(str, self.problems))
        super().__init__(problems if isinstance(problems, str) else listed)


class InvalidArguments(DeskhandError):
    """An argument is missing, unknown or of the wrong kind."""

    code = "invalid_arguments"


class TimedOut(DeskhandError):
    """The call did not end in time."""

    code = "timeout"


class StorageUnavailable(DeskhandError):
    """The database is off, unreachable, locked or full."""

    code = "storage_unavailable"


class NotFound(DeskhandError):
    """Nothing has that name or id."""

    code = "not_found"


class NotDefined(NotFound):
    """The project's files have no agent or process of that name."""


class SandboxGone(NotFound):
    """The sandbox was thrown away while it was in use."""

    def __init__(self, message: str = "") -> None:
        super().__init__(
            message
            or "This sandbox was thrown away: on request, after a day, or because a customer was "
            "erased. Open a new one."
        )


class ScenariosFailed(DeskhandError):
    """A scenario failed, so the draft was not published."""

    code = "scenarios_failed"

    def __init__(self, message: str, failed: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.failed = failed
        """These are the results of the scenarios that failed."""


class InternalError(DeskhandError):
    """A fault in Deskhand itself. The log has the details."""

    code = "internal_error"

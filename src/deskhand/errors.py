"""Every error that Deskhand raises on purpose. All interfaces render the same objects."""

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
    """A sentence that names the nearest valid name, or lists them all when none is near."""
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


# Any call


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


class InternalError(DeskhandError):
    """A fault in Deskhand itself. The log has the details."""

    code = "internal_error"


# Records


class CollectionNotAllowed(DeskhandError):
    """The collection is in neither of the agent's lists."""

    code = "collection_not_allowed"


class CollectionReadOnly(DeskhandError):
    """The agent may read the collection but not write to it."""

    code = "collection_read_only"


class SavingDisabled(DeskhandError):
    """The project's saving switch is off."""

    code = "saving_disabled"


class QuotaExceeded(DeskhandError):
    """The write would take the project past its quota."""

    code = "quota_exceeded"


class InvalidCollection(DeskhandError):
    """The name cannot be a collection's."""

    code = "invalid_collection"


class InvalidKey(DeskhandError):
    """The text cannot be a key."""

    code = "invalid_key"


class InvalidJson(DeskhandError):
    """The value is not JSON."""

    code = "invalid_json"


class ValueTooLarge(DeskhandError):
    """The value is too long or too deeply nested."""

    code = "value_too_large"


class SchemaViolation(DeskhandError):
    """The value does not fit the collection's schema."""

    code = "schema_violation"


class WriteOnce(DeskhandError):
    """The key is taken, in a collection that refuses overwrites."""

    code = "write_once"


class UnknownKey(DeskhandError):
    """The key is not in the collection that `keys_from` names."""

    code = "unknown_key"


class VersionConflict(DeskhandError):
    """The record is no longer at the version that the caller saw."""

    code = "version_conflict"


class WriteDeclined(DeskhandError):
    """One write of a transaction could not take effect, so none did."""

    code = "write_declined"


class CustomerRequired(DeskhandError):
    """An `own_only` collection was written to with no customer."""

    code = "customer_required"


class NotYourRecord(DeskhandError):
    """The key is held by a record that is not this customer's."""

    code = "not_your_record"


class CustomerErased(DeskhandError):
    """The customer was erased after this work began, or is being erased."""

    code = "customer_erased"

    @classmethod
    def meanwhile(cls) -> "CustomerErased":
        return cls(
            "The customer was erased after this work began, so nothing of theirs was saved. "
            "New work is taken once the erasure has ended."
        )


class InvalidFile(DeskhandError):
    """A file to import or to restore is damaged, ambiguous or of another kind."""

    code = "invalid_file"


# The web


class InvalidUrl(DeskhandError):
    """The text is not an http or https address."""

    code = "invalid_url"


class AddressNotAllowed(DeskhandError):
    """The address is not public, or its domain is ruled out."""

    code = "address_not_allowed"


class UrlNotSeen(DeskhandError):
    """The address has not come up in the conversation."""

    code = "url_not_seen"


class RobotsDenied(DeskhandError):
    """The site's robots.txt forbids the page."""

    code = "robots_denied"


class FetchFailed(DeskhandError):
    """The site could not be reached, or answered with an error."""

    code = "fetch_failed"


class Blocked(DeskhandError):
    """The site turned the reader away."""

    code = "blocked"


class NeedsBrowser(DeskhandError):
    """The page needs a sign-in or scripts."""

    code = "needs_browser"


class UnsupportedContent(DeskhandError):
    """The content cannot be turned into text."""

    code = "unsupported_content"


class ContentTooLarge(DeskhandError):
    """The content is past the size limit."""

    code = "content_too_large"


class NotCached(DeskhandError):
    """The page has not been read yet."""

    code = "not_cached"


class SearchFailed(DeskhandError):
    """The search service could not be reached, or refused."""

    code = "search_failed"


class FileNotFound(DeskhandError):
    """The project's `files/` has no such file."""

    code = "file_not_found"


# Models and turns


class ModelUnavailable(DeskhandError):
    """The model could not be set up or reached."""

    code = "model_unavailable"


class TurnLimit(DeskhandError):
    """The turn used up its model requests or tool calls."""

    code = "turn_limit"


# Memory, functions and MCP servers


class MemoryFull(DeskhandError):
    """The agent holds as many facts about this customer as it may."""

    code = "memory_full"


class FunctionFailed(DeskhandError):
    """A function raised an error, ran out of memory, or gave a result that is not JSON."""

    code = "function_failed"


class ToolFailed(DeskhandError):
    """An MCP server refused a call, or could not be reached."""

    code = "tool_failed"


# Processes


class TemplateError(DeskhandError):
    """A template names what is missing, or cannot be worked out."""

    code = "template_error"


class ProcessFailed(DeskhandError):
    """The run reached a `fail` node."""

    code = "process_failed"


class NotApproved(DeskhandError):
    """An approval was refused or timed out, and no node reads its answer."""

    code = "not_approved"


class NotConfirmed(DeskhandError):
    """The customer did not say yes to a `confirm` node, and no node reads its answer."""

    code = "not_confirmed"


class AlreadyIdentified(DeskhandError):
    """An `identify` node named a customer in a conversation that is another's."""

    code = "already_identified"


class DepthExceeded(DeskhandError):
    """Runs have started each other too many times in a row."""

    code = "depth_exceeded"

    @classmethod
    def at_limit(cls, limit: int) -> "DepthExceeded":
        return cls(
            f"Triggers, subprocesses and agents have started {limit} runs in a row, each from the "
            "one before. Break the circle, for instance with an 'if'."
        )


class WrongRunStatus(DeskhandError):
    """The run is not in a state that allows this."""

    code = "wrong_run_status"


class RunCancelled(DeskhandError):
    """The run was cancelled."""

    code = "run_cancelled"


class BrowserUnavailable(DeskhandError):
    """There is no browser, or it cannot take the step now."""

    code = "browser_unavailable"


# The server


class Unauthorized(DeskhandError):
    """The request has no token or signature, or a wrong one."""

    code = "unauthorized"


class Forbidden(DeskhandError):
    """The token is for another role, project or customer."""

    code = "forbidden"


class RateLimited(DeskhandError):
    """Too much was asked for in too short a time."""

    code = "rate_limited"

    def __init__(self, message: str, retry_after_seconds: float = 60) -> None:
        super().__init__(message)
        self.retry_after_seconds = retry_after_seconds


# Channels


class SendFailed(DeskhandError):
    """A channel did not take a message, or knows no way to its addressee."""

    code = "send_failed"


class DeliveryFailed(SendFailed):
    """A channel did not take a message. A `final` refusal would be the same at any later time."""

    def __init__(self, message: str, *, final: bool = False, retry_after: float = 0) -> None:
        super().__init__(message)
        self.final = final
        self.retry_after = retry_after


class AlreadyTaken(DeskhandError):
    """A person has taken the conversation."""

    code = "already_taken"

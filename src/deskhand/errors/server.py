"""The server and the channels raise these errors."""

from deskhand.errors.base import DeskhandError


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

"""Runs and their nodes raise these errors."""

from deskhand.errors.base import DeskhandError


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

"""An agent's model and its tools raise these errors."""

from deskhand.errors.base import DeskhandError


class ModelUnavailable(DeskhandError):
    """The model could not be set up or reached."""

    code = "model_unavailable"


class TurnLimit(DeskhandError):
    """The turn used up its model requests or tool calls."""

    code = "turn_limit"


class MemoryFull(DeskhandError):
    """The agent holds as many facts about this customer as it may."""

    code = "memory_full"


class FunctionFailed(DeskhandError):
    """A function raised an error, ran out of memory, or gave a result that is not JSON."""

    code = "function_failed"


class ToolFailed(DeskhandError):
    """An MCP server refused a call, or could not be reached."""

    code = "tool_failed"

"""What a tool is, whichever model, client or command calls it."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from deskhand import limits
from deskhand.errors import InvalidArguments


class Arguments(BaseModel):
    """A tool's arguments. Models often send `1001` for `"1001"`, and mean the same."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    parameters: dict[str, Any]
    """This is the JSON Schema of the arguments."""
    run: Callable[[dict[str, Any], str | None], Awaitable[Any]]
    """It takes the arguments and an id that a replay repeats, and returns text or JSON."""
    writes: bool = False
    timeout_seconds: float = limits.TOOL_SECONDS
    guidance: str = ""
    """The model is told this, beside the description, when it really has this tool."""


A = TypeVar("A", bound=Arguments)


def tool(
    arguments: type[A],
    *,
    writes: bool = False,
    timeout_seconds: float = limits.TOOL_SECONDS,
    guidance: str = "",
) -> Callable[[Callable[[A, str | None], Awaitable[Any]]], Tool]:
    """Make a tool of a function. Its name and its docstring are what the model reads."""

    def build(function: Callable[[A, str | None], Awaitable[Any]]) -> Tool:
        name = function.__name__

        async def run(given: dict[str, Any], call_id: str | None) -> Any:
            return await function(_validated(name, arguments, given), call_id)

        description = " ".join((inspect.getdoc(function) or "").split())
        return Tool(name, description, _schema(arguments), run, writes, timeout_seconds, guidance)

    return build


@cache
def _schema(arguments: type[Arguments]) -> dict[str, Any]:
    schema = arguments.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    schema.pop("description", None)
    return schema


def _validated(name: str, arguments: type[A], given: dict[str, Any]) -> A:
    fields = arguments.model_fields
    # Models write null for an optional argument that they mean to leave out.
    optional = {key for key, field in fields.items() if not field.is_required()}
    given = {key: item for key, item in given.items() if item is not None or key not in optional}
    try:
        return arguments.model_validate(given)
    except ValidationError as error:
        causes = "; ".join(
            f"{'.'.join(map(str, mistake['loc'])):.80}: {_cause(mistake['type'], mistake['msg'])}"
            for mistake in error.errors()[:10]
        )
        raise InvalidArguments(f"{causes}. Call {name} again with: {', '.join(fields)}.") from None


def _cause(kind: str, message: str) -> str:
    plain = {"missing": "missing", "extra_forbidden": "not an argument of this tool"}
    return plain.get(kind) or message.removeprefix("Value error, ").rstrip(".")

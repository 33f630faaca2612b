"""Converts a call's arguments to what the function's annotations promise it."""

import contextlib
from typing import Any

from pydantic import TypeAdapter, ValidationError

from deskhand import limits
from deskhand.config.arguments import encoded_arguments
from deskhand.config.functions import Function
from deskhand.errors import InvalidArguments


def checked_arguments(function: Function, given: dict[str, Any]) -> dict[str, Any]:
    if len(encoded_arguments(given)) > limits.FUNCTION_ARGUMENT_BYTES:
        raise InvalidArguments(
            f"The arguments are over {limits.FUNCTION_ARGUMENT_BYTES // 1024**2} MB. Send less."
        )
    required = function.parameters["required"]
    checked = {}
    causes = [f"{name}: missing" for name in required if name not in given]
    for name, value in given.items():
        if name not in function.validators:
            causes.append(f"{name:.80}: not an argument of this function")
            continue
        try:
            checked[name] = _converted(function.validators[name], value)
        except ValidationError as error:
            # Models write null for an optional argument that they mean to leave out.
            if value is not None or name in required:
                causes.append(_cause(name, error))
    if causes:
        names = ", ".join(function.validators) or "no arguments"
        raise InvalidArguments(
            f"{'; '.join(causes[:10])}. Call {function.name} again with: {names}."
        )
    return checked


def _converted(validator: TypeAdapter[Any], value: Any) -> Any:
    try:
        return validator.validate_python(value)
    except ValidationError:
        # Models often send a list or an object as its JSON text.
        if isinstance(value, str):
            with contextlib.suppress(ValueError):
                return validator.validate_json(value)
        raise


def _cause(name: str, error: ValidationError) -> str:
    mistakes = error.errors()[:3]
    place = "".join(f"[{part}]" for part in mistakes[0]["loc"] if isinstance(part, int))
    causes = dict.fromkeys(each["msg"].removeprefix("Value error, ") for each in mistakes)
    return f"{name}{place}: {', or '.join(causes)}"

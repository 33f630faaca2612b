"""Values as JSON text. Text is what is stored, so key order and long integers survive."""

import json
import math
from typing import Any

from pydantic_core import from_json

from deskhand import limits
from deskhand.errors import InvalidJson, ValueTooLarge

# Escapes and indentation can make the text of a value that fits several times longer.
LONGEST_TEXT = 8 * limits.VALUE_BYTES
_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
).encode
_CONTAINERS = (dict, list, tuple)


def parse_json(text: str) -> Any:
    """Read JSON that came from outside."""
    if len(text) > LONGEST_TEXT:
        raise _too_large()
    try:
        return json.loads(text.removeprefix("\ufeff"), parse_constant=_finite, parse_float=_finite)
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise InvalidJson(
            f"This is not JSON: {str(error).partition(';')[0]}. Write it like "
            '{"name": "Ann"}, with double quotes around names and text.'
        ) from None


def decode_value(text: str) -> Any:
    """Read what `encode_value` wrote: exactly as `json.loads` would, and three times as fast."""
    return from_json(text)


def encode_value(value: Any) -> str:
    try:
        _check_shape(value)
        text = _encode(value)
        size = len(text.encode())
    except UnicodeEncodeError:
        raise InvalidJson("The value holds half of a surrogate pair. Remove it.") from None
    except (TypeError, ValueError) as error:
        raise InvalidJson(f"The value is not JSON: {str(error).partition(';')[0]}.") from None
    if size > limits.VALUE_BYTES:
        raise _too_large()
    return text


def _finite(literal: str) -> float:
    if math.isfinite(number := float(literal)):
        return number
    raise ValueError(f"{literal:.40} is not a finite number")


def _check_shape(value: Any) -> None:
    """Check a level at a time, so that a value which holds itself is refused too."""
    level, items = [value], 0
    for _ in range(limits.VALUE_DEPTH + 1):
        below: list[Any] = []
        flat = True
        for item in level:
            if not isinstance(item, _CONTAINERS):
                continue
            flat, items = False, items + len(item)
            if items > limits.VALUE_BYTES:
                raise _too_large()
            if isinstance(item, dict):
                for name in item:
                    # The encoder would quietly turn it into text.
                    if not isinstance(name, str):
                        raise TypeError("the names in an object must be text")
                item = item.values()
            below += item
        if flat:
            return
        level = below
    raise _too_deep()


def _too_large() -> ValueTooLarge:
    return ValueTooLarge(
        f"The value is over {limits.VALUE_BYTES // 1024} KiB. Save less, or split it over keys."
    )


def _too_deep() -> ValueTooLarge:
    return ValueTooLarge(f"The value is nested over {limits.VALUE_DEPTH} levels deep. Flatten it.")

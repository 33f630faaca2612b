"""Values as JSON text. Text is what is stored, so key order and long integers survive."""

import json
import math
from typing import Any

from deskhand import limits
from deskhand.errors import InvalidJson, ValueTooLarge

# Escapes and indentation can make the text of a value that fits several times longer.
LONGEST_TEXT = 8 * limits.VALUE_BYTES
_encode = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, check_circular=False, separators=(",", ":")
).encode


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


def encode_value(value: Any) -> str:
    try:
        _check_shape([value], limits.VALUE_DEPTH, [limits.VALUE_BYTES])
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


def _check_shape(items: Any, levels_left: int, items_left: list[int]) -> None:
    items_left[0] -= len(items)
    if items_left[0] < 0:
        raise _too_large()
    for item in items:
        if isinstance(item, dict | list | tuple):
            if not levels_left:
                raise _too_deep()
            if isinstance(item, dict):
                # The encoder would quietly turn these into text.
                if not all(isinstance(name, str) for name in item):
                    raise TypeError("the names in an object must be text")
                item = item.values()
            _check_shape(item, levels_left - 1, items_left)


def _too_large() -> ValueTooLarge:
    return ValueTooLarge(
        f"The value is over {limits.VALUE_BYTES // 1024} KiB. Save less, or split it over keys."
    )


def _too_deep() -> ValueTooLarge:
    return ValueTooLarge(f"The value is nested over {limits.VALUE_DEPTH} levels deep. Flatten it.")

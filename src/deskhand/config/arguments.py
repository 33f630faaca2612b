"""JSON as models send it: forgiven where the meaning is plain, refused where it is not JSON."""

import json
from typing import Any

from deskhand.errors import InvalidArguments


def whole_number(given: object) -> object:
    """Some providers hand every number over as a float, and order 1001 is not "1001.0"."""
    return int(given) if isinstance(given, float) and given.is_integer() else given


def encoded_arguments(arguments: dict[str, Any]) -> bytes:
    """Python's parser lets NaN and half of a surrogate pair in, and no other would take them."""
    try:
        return json.dumps(arguments, ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise InvalidArguments(f"The arguments are not JSON: {error}.") from None

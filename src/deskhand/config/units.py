"""Durations and sizes as people write them: `90s`, `30d`, `never`, `1GB`."""

import math
import re
from typing import Annotated

from pydantic import BeforeValidator, PlainSerializer, WithJsonSchema

NEVER = math.inf

_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_LONGEST_SECONDS = 36500 * _SECONDS["d"]
_BYTES = {"TB": 1024**4, "GB": 1024**3, "MB": 1024**2, "KB": 1024, "B": 1}
_AMOUNT = re.compile(r"\s*([0-9]{1,15}(?:\.[0-9]+)?)\s*([A-Za-z]+)\s*")


def parse_duration(text: object) -> float:
    """Return seconds, or infinity for `never`."""
    if isinstance(text, str) and text.strip().lower() == "never":
        return NEVER
    match = _AMOUNT.fullmatch(text) if isinstance(text, str) else None
    # Units are lower case only: "6M" is more likely six months than six minutes.
    if not match or match[2] not in _SECONDS:
        raise ValueError(f"{text!r} is not a duration. Write it like 90s, 15m, 12h, 30d or never.")
    seconds = float(match[1]) * _SECONDS[match[2]]
    if seconds > _LONGEST_SECONDS:
        raise ValueError(f"{text!r} is over 100 years. Write never.")
    return seconds


def format_duration(seconds: float) -> str:
    if seconds == NEVER:
        return "never"
    for unit, length in _SECONDS.items():
        if seconds and seconds % length == 0:
            return f"{int(seconds // length)}{unit}"
    return f"{seconds:f}".rstrip("0").rstrip(".") + "s"


def parse_lifetime(text: object) -> float:
    """Return a duration in seconds, and refuse one of zero."""
    if seconds := parse_duration(text):
        return seconds
    raise ValueError(f"{text!r} would end at once. Give a longer time, or never.")


def parse_size(text: object) -> int:
    """Return bytes. A kilobyte is 1,024 of them."""
    if type(text) is int and 0 <= text < 2**63:
        return text
    match = _AMOUNT.fullmatch(text) if isinstance(text, str) else None
    unit = match[2].upper().replace("IB", "B") if match else ""
    if not match or unit not in _BYTES:
        raise ValueError(f"{text!r} is not a size. Write it like 500KB, 20MB or 1GB.")
    return int(float(match[1]) * _BYTES[unit])


def format_size(size: int) -> str:
    unit = next((unit for unit, length in _BYTES.items() if size >= length), "B")
    return f"{round(size / _BYTES[unit], 1):g}{unit}"


_DIGITS = r"[0-9]+(\.[0-9]+)?\s*"
_AS_TIME = WithJsonSchema(
    {"type": "string", "pattern": rf"^\s*({_DIGITS}[dhms]|[Nn][Ee][Vv][Ee][Rr])\s*$"}, "validation"
)
_AS_SIZE = WithJsonSchema(
    {"type": ["string", "integer"], "pattern": rf"^\s*{_DIGITS}[KMGTkmgt]?[Ii]?[Bb]\s*$"},
    "validation",
)

Duration = Annotated[
    float, BeforeValidator(parse_duration), PlainSerializer(format_duration), _AS_TIME
]
Lifetime = Annotated[
    float, BeforeValidator(parse_lifetime), PlainSerializer(format_duration), _AS_TIME
]
Size = Annotated[int, BeforeValidator(parse_size), _AS_SIZE]

"""Setting variables in a project's `.env`, and leaving its other lines as they are."""

import io
import re
from collections.abc import Mapping

from deskhand.errors import InvalidArguments

# Programs that read such a file disagree about quotes, so a value has none unless it needs them.
_PLAIN = re.compile(r"[\w+/=:.@-]+", re.ASCII)


def with_variables(text: str, variables: Mapping[str, str]) -> str:
    """Return the text of a `.env` that sets these too. Each value must be one line."""
    from dotenv import dotenv_values
    from dotenv.parser import parse_stream

    pieces, added = [], dict(variables)
    for binding in parse_stream(io.StringIO(text)):
        written = binding.original.string
        if binding.key and binding.key in variables:
            before = re.match(r"\s*(export\s+)?", written)
            written = f"{before[0] if before else ''}{_line(binding.key, variables[binding.key])}"
            added.pop(binding.key, None)
        pieces.append(written)
    changed = "".join(pieces)
    changed += "\n" * (changed[-1:] not in ("", "\n"))
    changed += "".join(_line(name, value) for name, value in added.items())
    old, new = (dotenv_values(stream=io.StringIO(t), interpolate=False) for t in (text, changed))
    if new != old | dict(variables):
        raise InvalidArguments(
            "A quote in .env is not closed, so the secret could not be added. Correct that file."
        )
    return changed


def _line(name: str, value: str) -> str:
    if not _PLAIN.fullmatch(value):
        value = "'{}'".format(re.sub(r"(['\\])", r"\\\1", value))
    return f"{name}={value}\n"

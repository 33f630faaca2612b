"""Defines one result of a search."""

from typing import Any, NamedTuple


class Hit(NamedTuple):
    url: str
    title: str
    snippet: str


def hits_in(results: object, url: str, snippet: str) -> list[Hit]:
    """Read a service's results, given its names for the fields. Any may be missing."""
    return [
        Hit(_text(each, url), _text(each, "title"), _text(each, snippet))
        for each in (results if isinstance(results, list) else [])
        if isinstance(each, dict)
    ]


def _text(result: dict[str, Any], field: str) -> str:
    value = result.get(field)
    return value if isinstance(value, str) else ""

"""When a record changed while someone was editing it: what changed, and a value that keeps both."""

import json
from typing import Any

_ABSENT: Any = object()


def changed_fields(old: Any, new: Any) -> list[str]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return []
    return [name for name in new | old if _spelled(old, name) != _spelled(new, name)]


def combined(opened: Any, mine: Any, current: Any) -> Any:
    """The current value, with each field that the editor changed. `opened` may be unknown."""
    if not (isinstance(mine, dict) and isinstance(current, dict)):
        return mine
    edited = changed_fields(opened if isinstance(opened, dict) else {}, mine)
    both = current | {name: mine.get(name, _ABSENT) for name in edited}
    return {name: value for name, value in both.items() if value is not _ABSENT}


def _spelled(value: dict[str, Any], name: str) -> str | None:
    """As JSON, in which `true` is not 1."""
    return json.dumps(value[name]) if name in value else None

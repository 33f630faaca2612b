"""Find what changed in a record while someone was editing it, and keep both changes."""

import json
from typing import Any

_ABSENT: Any = object()


def changed_fields(old: Any, new: Any) -> list[str]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return []
    return [name for name in new | old if _field_json(old, name) != _field_json(new, name)]


def combined(opened: Any, mine: Any, current: Any) -> Any:
    """Return the current value with each field that the editor changed. `opened` may be None."""
    if not (isinstance(mine, dict) and isinstance(current, dict)):
        return mine
    edited = changed_fields(opened if isinstance(opened, dict) else {}, mine)
    both = current | {name: mine.get(name, _ABSENT) for name in edited}
    return {name: value for name, value in both.items() if value is not _ABSENT}


def _field_json(value: dict[str, Any], name: str) -> str | None:
    """Return a field as JSON, in which `true` is not 1."""
    return json.dumps(value[name]) if name in value else None

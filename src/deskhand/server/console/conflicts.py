"""Find what changed while someone was editing a record or settings, and keep both changes."""

import json
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from deskhand.errors import InvalidArguments, VersionConflict
from deskhand.server.console.language import _
from deskhand.server.console.request import ConsoleRequest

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


@dataclass(frozen=True)
class SettingsEdit:
    """These are a form's entries as it was opened, as it was sent, and as they are in force."""

    opened: dict[str, Any]
    mine: dict[str, Any]
    current: dict[str, Any]

    @classmethod
    def of(
        cls, request: ConsoleRequest, mine: dict[str, Any], current: dict[str, Any]
    ) -> "SettingsEdit":
        if not (opened := request.sent("opened")):
            return cls(current, mine, current)
        try:
            return cls(TypeAdapter(dict[str, str | bool]).validate_json(opened), mine, current)
        except ValueError:
            raise InvalidArguments("This form is out of date. Open the page again.") from None

    def changes(self) -> dict[str, Any]:
        """Return only what was edited, with None for what was removed."""
        if self._clashes():
            raise VersionConflict(
                "Someone changed the same setting while you were editing, so nothing was saved. "
                "The form holds your change. Check it, then save again."
            )
        return {name: self.mine.get(name) for name in changed_fields(self.opened, self.mine)}

    def shown_again(self) -> dict[str, Any]:
        """Return what a page needs to lay the edits over the settings in force."""
        return {
            "form": combined(self.opened, self.mine, self.current),
            "opened": self.current,
            "meanwhile": {
                name: self.current.get(name) or _("(removed)") for name in self._clashes()
            },
        }

    def _clashes(self) -> list[str]:
        edited = changed_fields(self.opened, self.mine)
        moved = changed_fields(self.opened, self.current)
        differing = changed_fields(self.mine, self.current)
        return [name for name in edited if name in moved and name in differing]


def _field_json(value: dict[str, Any], name: str) -> str | None:
    """Return a field as JSON, in which `true` is not 1."""
    return json.dumps(value[name]) if name in value else None

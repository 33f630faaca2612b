"""A channel's settings as a form's entries, and back. An entry never holds a secret."""

import contextlib
import json
from typing import Any

from pydantic import TypeAdapter

from deskhand.channels.fields import SettingField
from deskhand.config.definition import Definition
from deskhand.project.channel_editor import written_section, written_value
from deskhand.server.console.request import ConsoleRequest

Entries = dict[str, str | bool]


def entries_of(definition: Definition, channel: str, fields: list[SettingField]) -> Entries:
    entries = {
        field.name: _entry(field, written_value(definition, channel, field))
        for field in fields
        if field.kind != "secret"
    }
    return entries if written_section(definition, channel) else entries | {"enabled": False}


def _entry(field: SettingField, written: Any) -> str | bool:
    if field.kind == "switch":
        return TypeAdapter(bool).validate_python(
            bool(field.default) if written is None else written
        )
    if isinstance(written, list):
        return "\n".join(map(str, written))
    return "" if written is None else str(written).strip()


def sent_entries(request: ConsoleRequest, fields: list[SettingField]) -> Entries:
    texts = {field: request.sent(field.name).strip() for field in fields if field.kind != "secret"}
    return {field.name: bool(t) if field.kind == "switch" else t for field, t in texts.items()}


def as_settings(edited: dict[str, Any], fields: list[SettingField]) -> dict[str, Any]:
    """Return what `ChannelEditor.change` takes. What is emptied goes back to its default."""
    return {each.name: _setting(each, edited[each.name]) for each in fields if each.name in edited}


def _setting(field: SettingField, entry: Any) -> Any:
    if field.kind == "switch":
        return None if entry == field.default else entry
    if entry and field.kind == "lines":
        return list(dict.fromkeys(filter(None, map(str.strip, entry.splitlines()))))
    if entry and field.kind == "number":
        with contextlib.suppress(ValueError):
            return json.loads(entry)
    return entry or None


def sent_secrets(request: ConsoleRequest, fields: list[SettingField]) -> dict[str, str | None]:
    """Return the secrets that were typed, and None for each that is to be used no more."""
    names = [field.name for field in fields if field.kind == "secret"]
    dropped = dict.fromkeys(name for name in names if name in request.all_sent("drop"))
    return dropped | {name: typed for name in names if (typed := request.sent(name).strip())}

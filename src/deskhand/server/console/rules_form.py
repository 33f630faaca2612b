"""A collection's rules as the entries of a form, and edited entries as changes to the rules."""

import json
from typing import Any

from deskhand import limits
from deskhand.config.data import CollectionRules
from deskhand.config.units import format_duration
from deskhand.errors import InvalidArguments, InvalidJson
from deskhand.i18n import N_
from deskhand.records import parse_json
from deskhand.server.console.fields import fits_a_box
from deskhand.server.console.request import ConsoleRequest

FIELD_TYPES = {"number": N_("Number"), "date": N_("Date"), "text": N_("Text")}
# Each declared field is an entry of its own, so that two people may declare different ones.
FIELD = "fields."


def entries_of(rules: CollectionRules) -> dict[str, str]:
    """Return the form's text for each rule. A rule that is at its default has none.

    A field that a form cannot name, such as the whole value, is left out and so stays declared.
    """
    schema = rules.value_schema
    return {
        "ttl": format_duration(rules.ttl) if rules.ttl else "",
        "key_case": rules.key_case or "",
        "write_once": "on" if rules.write_once else "",
        "keys_from": rules.keys_from or "",
        "on_erase": "free" if rules.on_erase == "free" else "",
        "schema": json.dumps(schema, ensure_ascii=False, indent=2) if schema else "",
        **{FIELD + name: kind for name, kind in rules.fields.items() if fits_a_box(name)},
    }


def sent_entries(request: ConsoleRequest) -> dict[str, str]:
    entries = {name: request.sent(name).strip() for name in entries_of(CollectionRules())}
    rows = zip(request.all_sent("field"), request.all_sent("type"), strict=False)
    return entries | {FIELD + name.strip(): kind for name, kind in rows if name.strip()}


def check_fields(request: ConsoleRequest) -> None:
    names = [name.strip() for name in request.all_sent("field") if name.strip()]
    if len(names) > limits.DECLARED_FIELDS:
        raise InvalidArguments(f"At most {limits.DECLARED_FIELDS} fields can be declared.")
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InvalidArguments(f"Two fields are named {twice!r}. Rename or remove one.")


def declared_in(entries: dict[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(FIELD): x for name, x in entries.items() if name.startswith(FIELD)}


def as_rules(edits: dict[str, str | None]) -> dict[str, Any]:
    """Return what `Editor.change_rules` takes."""
    rules: dict[str, Any] = {
        name: text or None for name, text in edits.items() if not name.startswith(FIELD)
    }
    if rules.get("write_once"):
        rules["write_once"] = True
    if rules.get("schema"):
        try:
            rules["schema"] = parse_json(rules["schema"])
        except InvalidJson as error:
            raise InvalidJson(f"schema: {error.message}") from None
    return rules | {"fields": declared_in(edits)}

"""The form that starts a run, made from the process's input schema."""

from dataclasses import dataclass, replace
from typing import Any

from deskhand.errors import InvalidArguments, InvalidJson
from deskhand.records import parse_json
from deskhand.server.console import typed_input
from deskhand.server.console.fields import Fields
from deskhand.server.console.formats import as_text
from deskhand.server.console.request import ConsoleRequest

_KIND_OF_TYPE = {"string": "text", "integer": "number", "number": "number", "boolean": "checkbox"}


@dataclass(frozen=True)
class Control:
    label: str
    name: str
    kind: str
    """This is `text`, `date`, `number`, `checkbox`, `choice`, `choices` or `json`."""
    required: bool
    hint: str
    choices: dict[str, Any]
    """These are the values to choose from, by the text that stands for each."""
    texts: list[str]

    @property
    def key(self) -> str:
        return f"input.{self.name}"

    def value(self, locale: str) -> Any:
        text = self.texts[0] if self.texts else ""
        if self.kind == "checkbox":
            return bool(text)
        if self.kind in ("choice", "choices"):
            # The schema itself refuses a text that is no choice.
            chosen = [self.choices.get(each, each) for each in self.texts]
            return chosen if self.kind == "choices" else chosen[0]
        if self.kind == "number":
            if (number := typed_input.number(text, locale)) is None:
                raise InvalidArguments(f"{self.label}: {text!r:.80} is not a number.")
            return number
        try:
            return parse_json(text) if self.kind == "json" else text
        except InvalidJson as error:
            raise InvalidJson(f"{self.label}: {error.message}") from None


@dataclass(frozen=True)
class RunForm:
    controls: list[Control]
    fields: Fields | None = None
    """These stand in for the controls where a schema names no properties, or on request."""

    @classmethod
    def of(cls, schema: dict[str, Any] | None, *, as_json: bool = False) -> "RunForm":
        controls = [] if as_json else _controls(schema or {})
        return cls(controls, None if controls else Fields(whole="{}"))

    @classmethod
    def from_request(cls, request: ConsoleRequest, schema: dict[str, Any] | None) -> "RunForm":
        if "json" in request.form or "field" in request.form:
            return cls([], Fields.from_request(request))
        return cls(
            [
                replace(control, texts=[text for text in request.all_sent(control.key) if text])
                for control in _controls(schema or {})
            ]
        )

    def value(self, locale: str) -> Any:
        """Return the input. An empty field is left out, and a box that is not ticked says no."""
        if self.fields:
            return self.fields.value(skip_empty=True)
        return {
            each.name: each.value(locale)
            for each in self.controls
            if each.texts or each.kind == "checkbox" or (each.kind == "choices" and each.required)
        }


def _controls(schema: dict[str, Any]) -> list[Control]:
    whole = _resolved(schema, schema)
    properties, required = whole.get("properties", {}), whole.get("required", [])
    names = [*properties, *(name for name in required if name not in properties)]
    return [
        _control(str(name), _resolved(properties.get(name), schema), name in required, schema)
        for name in (names if properties else ())
    ]


def _control(name: str, about: dict[str, Any], required: bool, schema: dict[str, Any]) -> Control:
    types = about.get("type", "string")
    first = next((t for t in (types if isinstance(types, list) else [types]) if t != "null"), "")
    kind, choices = _KIND_OF_TYPE.get(first, "json"), _choices(about)
    if choices:
        kind = "choice"
    elif first == "array" and (choices := _choices(_resolved(about.get("items"), schema))):
        kind = "choices"
    elif kind == "text" and about.get("format") == "date":
        kind = "date"
    default = about.get("default")
    defaults = default if kind == "choices" and isinstance(default, list) else [default]
    is_off = default is None or (kind == "checkbox" and not default)
    texts = [] if is_off else [as_text(each) for each in defaults]
    label, hint = about.get("title", name), about.get("description", "")
    return Control(label, name, kind, required, hint, choices, texts)


def _choices(about: dict[str, Any]) -> dict[str, Any]:
    values = [about["const"]] if "const" in about else about.get("enum", [])
    return {as_text(value): value for value in values}


def _resolved(about: Any, schema: dict[str, Any]) -> dict[str, Any]:
    """Add to a property what it refers to under `$defs`."""
    if not isinstance(about, dict):
        return {}
    target = schema.get("$defs", {}).get(about.get("$ref", "").removeprefix("#/$defs/"))
    return target | about if isinstance(target, dict) else about

"""A JSON value as the rows of a form, and back. What nobody touches comes back exactly."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from deskhand.errors import InvalidArguments, InvalidJson
from deskhand.ids import CONTROL_CHARACTER
from deskhand.records import parse_json
from deskhand.server.console.request import ConsoleRequest

_MOST_ROWS = 200
_INDENTED_CHARS = 100_000
# A browser would alter these on their way through a text box.
_NOT_FOR_A_BOX = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


@dataclass(frozen=True)
class FieldRow:
    name: str
    kind: str = "text"
    """This is `text`, `number` or `json`."""
    text: str = ""

    @classmethod
    def of(cls, name: str, value: Any) -> "FieldRow":
        if isinstance(value, str) and not _NOT_FOR_A_BOX.search(value):
            return cls(name, "text", value)
        return cls(name, "number" if type(value) in (int, float) else "json", _json(value))

    def value(self) -> Any:
        if self.kind == "text":
            return self.text
        try:
            value = parse_json(self.text)
        except InvalidJson as error:
            if self.kind != "number":
                raise InvalidJson(f"{self.name}: {error.message}") from None
            value = None
        if self.kind == "number" and type(value) not in (int, float):
            raise InvalidArguments(
                f"{self.name}: {self.text!r:.80} is not a number. "
                "Write it like 12.5, or change the field's type to Text."
            )
        return value


@dataclass(frozen=True)
class Fields:
    rows: list[FieldRow] = field(default_factory=list)
    whole: str | None = None
    """This holds the value as JSON, where rows would not do."""

    @classmethod
    def of(cls, value: Any, *, as_json: bool = False) -> "Fields":
        fits = isinstance(value, dict) and len(value) <= _MOST_ROWS and all(map(fits_a_box, value))
        if as_json or not fits:
            return cls(whole=_json(value, indent=2))
        return cls([FieldRow.of(name, item) for name, item in value.items()])

    @classmethod
    def from_request(cls, request: ConsoleRequest) -> "Fields":
        if "json" in request.form:
            return cls(whole=request.sent("json"))
        columns = map(request.all_sent, ("field", "kind", "text"))
        # A phone's keyboard ends each word with a space.
        rows = [
            FieldRow(name.strip(), kind, text) for name, kind, text in zip(*columns, strict=False)
        ]
        return cls([row for row in rows if row.name or row.text])

    def switched(self, *, skip_empty: bool = False) -> "Fields":
        """Turn rows into JSON, or JSON into rows."""
        other = Fields.of(self.value(skip_empty=skip_empty), as_json=self.whole is None)
        if self.whole is not None and other.whole is not None:
            raise InvalidArguments(
                f"Only an object of up to {_MOST_ROWS} plainly named fields can be edited that way."
            )
        return other

    def value(self, *, skip_empty: bool = False) -> Any:
        if self.whole is not None:
            return parse_json(self.whole)
        value: dict[str, Any] = {}
        for row in self.rows:
            if not row.name:
                raise InvalidArguments(f"The field that holds {row.text!r:.80} needs a name.")
            if row.name in value:
                raise InvalidArguments(f"Two fields are named {row.name!r}. Rename or remove one.")
            if row.text or not skip_empty:
                value[row.name] = row.value()
        return value


def fits_a_box(name: str) -> bool:
    """Say whether a field's name comes back from a form as it went in."""
    return bool(name) and name == name.strip() and not CONTROL_CHARACTER.search(name)


def _json(value: Any, indent: int | None = None) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=indent)
    return text if len(text) <= _INDENTED_CHARS else json.dumps(value, ensure_ascii=False)

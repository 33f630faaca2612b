"""A JSON Schema of a project file, for editors. It describes what people write, not what is parsed.

It accepts all that the models accept. Rules that span keys or files are left to `deskhand check`.
"""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from deskhand.config.base import Section

# Editors know this draft best.
_DIALECT = "http://json-schema.org/draft-07/schema#"
_SWITCH_WORDS = ("0", "1", "t", "f", "y", "n", "on", "off", "yes", "no", "true", "false")


def schema_of(section: type[Section], title: str) -> dict[str, Any]:
    schema = section.model_json_schema(
        ref_template="#/definitions/{model}", schema_generator=_AsWritten
    )
    definitions = schema.pop("$defs", {})
    return {"$schema": _DIALECT, "title": title, **schema, "definitions": definitions}


class _AsWritten(GenerateJsonSchema):
    def sort(self, value: JsonSchemaValue, parent_key: str | None = None) -> JsonSchemaValue:
        return value

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """A duration's default is in seconds by now, and could not be written so."""
        if isinstance(schema.get("default"), bool | int | str):
            return super().default_schema(schema)
        return self.generate_inner(schema["schema"])

    def bool_schema(self, schema: core_schema.BoolSchema) -> JsonSchemaValue:
        if schema.get("strict"):
            return {"type": "boolean"}
        # A schema's pattern has no flag for either case.
        words = ("".join(f"[{c}{c.upper()}]" for c in word) for word in _SWITCH_WORDS)
        spelled = {"pattern": f"^({'|'.join(words)})$", "minimum": 0, "maximum": 1}
        return {"anyOf": [{"type": "boolean"}, {"type": ["string", "integer"], **spelled}]}

    def literal_schema(self, schema: core_schema.LiteralSchema) -> JsonSchemaValue:
        """Where true and false are among the choices, 1 and 0 pass for them."""
        choices = super().literal_schema(schema)
        if any(each is True for each in schema["expected"]):
            return {"anyOf": [choices, {"type": "integer", "minimum": 0, "maximum": 1}]}
        return choices

    def int_schema(self, schema: core_schema.IntSchema) -> JsonSchemaValue:
        quoted = {"type": ["integer", "string"], "pattern": r"^\s*[-+]?[0-9][0-9_.]*\s*$"}
        return super().int_schema(schema) | ({} if schema.get("strict") else quoted)

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        section, found = schema["cls"], super().model_schema(schema)
        assert issubclass(section, Section)
        # A class's name and docstring are for programmers.
        found.pop("title", None)
        found.pop("description", None)
        for name, field in section.model_fields.items():
            value = found["properties"][key := field.alias or name]
            notes = {each: value.pop(each) for each in ("title", "default") if each in value}
            notes["description"] = value.pop("description", None) or _docstring(section, name)
            forms = value["anyOf"] if value.keys() == {"anyOf"} else [value]
            if section.model_config.get("coerce_numbers_to_str") and {"type": "string"} in forms:
                forms.append({"type": "number"})
            if value and not field.is_required() and {"type": "null"} not in forms:
                forms.append({"type": "null"})
            # In this draft, whatever stands beside a `$ref` is ignored.
            alone = len(forms) == 1 and "$ref" not in value
            found["properties"][key] = notes | (value if alone else {"anyOf": forms})
        return section.with_short_forms(found)


def _docstring(section: type[Section], field: str) -> str:
    """Pydantic could read these too, but would do so at the start of every command."""
    owners = (_docstrings(each.__module__) for each in section.__mro__)
    places = ((each.__name__, field) for each in section.__mro__)
    return next((texts[at] for texts, at in zip(owners, places, strict=True) if at in texts), "")


@cache
def _docstrings(module: str) -> dict[tuple[str, str], str]:
    """Return the text under each field of a module's classes."""
    if module == "builtins" or module.startswith("pydantic"):
        return {}
    found = {}
    for owner in ast.parse(inspect.getsource(sys.modules[module])).body:
        for pair in pairwise(owner.body) if isinstance(owner, ast.ClassDef) else ():
            match owner, *pair:
                case (
                    ast.ClassDef(name),
                    ast.AnnAssign(ast.Name(field)),
                    ast.Expr(ast.Constant(str(text))),
                ):
                    found[name, field] = " ".join(text.split())
    return found

"""A tool's JSON Schema in a form that every provider takes, and its arguments in both spellings.

Anthropic takes only short ASCII property names and draft 2020-12. It and OpenAI refuse a choice at
the top of a schema, and OpenAI an array without `items`. One such tool fails every request.
The tool still holds a call to its original schema, so the form that is shown may be looser.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import count
from typing import Any

from anyascii import anyascii
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

Schema = dict[str, Any]

_ACCEPTED = re.compile(r"[a-zA-Z0-9_.-]{1,64}")
_BRANCHES = ("allOf", "anyOf", "oneOf")
_CONDITIONS = ("if", "then", "else", "not")
_NOT_AT_THE_TOP = (*_BRANCHES, *_CONDITIONS, "enum", "const", "$ref")
_HOLD_SCHEMAS = (*_BRANCHES, *_CONDITIONS, "items", "prefixItems", "additionalProperties")
_LEFT_OUT = ("$schema", "$id", "$anchor", "$defs", "definitions", "additionalItems")


class PortableSchema:
    def __init__(self, original: Schema) -> None:
        self._original = original
        self._resolver = Registry[Any]().resolver_with_root(DRAFT202012.create_resource(original))
        self._aliases = _aliases_for(list(_property_names(original)))
        self._names = {alias: name for name, alias in self._aliases.items()}
        self._definition_names: dict[str, str] = {}
        self._definitions: Schema = {}
        top = self._converted(original)
        self.schema = {key: part for key, part in top.items() if key not in _NOT_AT_THE_TOP}
        self.schema |= {"type": "object", "properties": self._top_properties()}
        if required := self._required(original):
            self.schema["required"] = [self._aliases.get(name, name) for name in required]
        if self._definitions:
            self.schema["$defs"] = self._definitions
        rules = {key: part for key, part in top.items() if key in _NOT_AT_THE_TOP}
        self.note = f"The arguments must also fit: {_compact(rules)}" if rules else ""
        """It tells the model, in the tool's description, what the schema could not keep."""

    @property
    def renames(self) -> bool:
        return bool(self._aliases)

    def with_aliases(self, arguments: Any) -> Any:
        return self._respelled(arguments, [self._original], self._aliases)

    def with_original_names(self, arguments: Any) -> Any:
        return self._respelled(arguments, [self._original], self._names)

    def _respelled(self, value: Any, schemas: list[Any], spellings: Mapping[str, str]) -> Any:
        """Follow the schema, so that the keys of a free-form object are left as they are."""
        parts = [part for schema in schemas for part in self._applying(schema)]
        if parts and isinstance(value, list):
            return [
                self._respelled(item, [_item_schema(part, index) for part in parts], spellings)
                for index, item in enumerate(value)
            ]
        if not parts or not isinstance(value, dict):
            return value
        declared = {name for part in parts for name in _own_names(part)}
        respelled = {}
        for key, item in value.items():
            name = self._names[key] if self._names.get(key) in declared else key
            inner = [schema for part in parts for schema in _property_schemas(part, name)]
            new_key = spellings.get(key, key) if name in declared else key
            respelled[new_key] = self._respelled(item, inner, spellings)
        return respelled

    def _applying(self, schema: Any, path: tuple[int, ...] = ()) -> Iterator[Schema]:
        """Yield the schema, and each branch or reference of it that describes the same value."""
        if isinstance(schema, dict) and id(schema) not in path:
            yield schema
            branches = [branch for key in _BRANCHES for branch in _list_at(schema, key)]
            for inner in [self._target(schema), *branches, schema.get("then"), schema.get("else")]:
                yield from self._applying(inner, (*path, id(schema)))

    def _target(self, schema: Schema) -> Any:
        reference = schema.get("$ref")
        try:
            return self._resolver.lookup(reference).contents if isinstance(reference, str) else None
        except (Unresolvable, ValueError):
            return None

    def _top_properties(self) -> Schema:
        forms: dict[str, list[Schema]] = {}
        for part in self._applying(self._original):
            for name, form in self._properties(part).items():
                if form not in forms.setdefault(name, []):
                    forms[name].append(form)
        merged = {name: {"anyOf": each} if each[1:] else each[0] for name, each in forms.items()}
        return merged | self._properties(self._original)

    def _required(self, schema: Any, path: tuple[int, ...] = ()) -> list[str]:
        """Return the names that are needed whichever branch is taken."""
        if not isinstance(schema, dict) or id(schema) in path:
            return []
        path = (*path, id(schema))
        names = list(_list_at(schema, "required"))
        for inner in [self._target(schema), *_list_at(schema, "allOf")]:
            names += self._required(inner, path)
        for key in ("anyOf", "oneOf"):
            if each := [self._required(branch, path) for branch in _list_at(schema, key)]:
                names += [name for name in each[0] if all(name in other for other in each)]
        return list(dict.fromkeys(names))

    def _properties(self, schema: Schema) -> Schema:
        properties = {}
        for name, inner in _dict_at(schema, "properties").items():
            properties[alias := self._aliases.get(name, name)] = form = self._converted(inner)
            if alias != name:
                # The instructions and the tool's errors still use the original name.
                form["description"] = f"({name}) {form.get('description', '')}".rstrip()
        return properties

    def _converted(self, schema: Any) -> Schema:
        if not isinstance(schema, dict):
            return {"not": {}} if schema is False else {}
        new = _in_current_draft(schema)
        for key in _HOLD_SCHEMAS:
            if isinstance(inner := new.get(key), list):
                new[key] = list(map(self._converted, inner))
            elif isinstance(inner, dict):
                new[key] = self._converted(inner)
        if patterns := _dict_at(new, "patternProperties"):
            new["patternProperties"] = {key: self._converted(s) for key, s in patterns.items()}
        if "properties" in new:
            new["properties"] = self._properties(schema)
        if "required" in new:
            new["required"] = [self._aliases.get(name, name) for name in new["required"]]
        if "array" in (new.get("type"), *_list_at(new, "type")):
            new.setdefault("items", {})
        if new.pop("$ref", None) and (target := self._target(schema)) is not None:
            new["$ref"] = self._defined(schema["$ref"], target)
        return new

    def _defined(self, reference: str, target: Any) -> str:
        """Copy a target to `$defs`, since its own place may have been renamed or removed."""
        if reference not in self._definition_names:
            name = _unused(reference.rpartition("/")[2], self._definition_names.values())
            self._definition_names[reference] = name
            self._definitions[name] = self._converted(target)
        return f"#/$defs/{self._definition_names[reference]}"


def portable(schema: Schema) -> PortableSchema:
    return _portable(json.dumps(schema))


@lru_cache(maxsize=1024)
def _portable(schema_json: str) -> PortableSchema:
    return PortableSchema(json.loads(schema_json))


def _in_current_draft(schema: Schema) -> Schema:
    new = {key: part for key, part in schema.items() if key not in _LEFT_OUT}
    if isinstance(new.get("items"), list):
        new["prefixItems"] = new.pop("items")
    if not isinstance(new.get("required", []), list):
        del new["required"]
    for flag, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(new.get(flag), bool) and new.pop(flag) and bound in new:
            new[flag] = new.pop(bound)
    return new


def _aliases_for(names: list[str]) -> dict[str, str]:
    aliases: dict[str, str] = {}
    for name in sorted({name for name in names if not _ACCEPTED.fullmatch(name)}):
        aliases[name] = _unused(name, [*names, *aliases.values()])
    return aliases


def _unused(name: str, taken: Iterable[str]) -> str:
    stem = re.sub(r"[^a-zA-Z0-9]+", "_", anyascii(name).replace("'", "")).strip("_")[:56] or "field"
    used = set(taken)
    candidates = (stem if number == 1 else f"{stem}_{number}" for number in count(1))
    return next(candidate for candidate in candidates if candidate not in used)


def _property_names(part: Any) -> Iterator[str]:
    if isinstance(part, dict):
        yield from _own_names(part)
        inner = [item for key, item in part.items() if key != "properties"]
        part = [*inner, *_dict_at(part, "properties").values()]
    if isinstance(part, list):
        for item in part:
            yield from _property_names(item)


def _own_names(schema: Schema) -> list[str]:
    names = [*_dict_at(schema, "properties"), *_list_at(schema, "required")]
    return [name for name in names if isinstance(name, str)]


def _property_schemas(schema: Schema, name: str) -> list[Any]:
    if name in (properties := _dict_at(schema, "properties")):
        return [properties[name]]
    return [schema.get("additionalProperties"), *_dict_at(schema, "patternProperties").values()]


def _item_schema(schema: Schema, index: int) -> Any:
    first = _list_at(schema, "prefixItems") or _list_at(schema, "items")
    return first[index] if index < len(first) else schema.get("items")


def _list_at(schema: Schema, key: str) -> list[Any]:
    return found if isinstance(found := schema.get(key), list) else []


def _dict_at(schema: Schema, key: str) -> Schema:
    return found if isinstance(found := schema.get(key), dict) else {}


def _compact(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))

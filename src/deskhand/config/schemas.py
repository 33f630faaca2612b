"""JSON Schema as authors write it: checked when loaded, and never fetched from elsewhere."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import AfterValidator

if TYPE_CHECKING:
    from jsonschema.protocols import Validator


def violation(schema: dict[str, Any], value: Any) -> str | None:
    """Why the value does not fit the schema, or None when it does."""
    from jsonschema.exceptions import best_match

    error = best_match(_validator(json.dumps(schema)).iter_errors(value))
    if error is None:
        return None
    place = ".".join(map(str, error.absolute_path))
    # The library's message starts with the offending value, which may be long.
    cause = error.message if len(error.message) < 300 else f"…{error.message[-300:]}"
    return f"{place}: {cause}" if place else cause


@lru_cache(maxsize=256)
def _validator(schema_json: str) -> "Validator":
    from jsonschema.validators import Draft202012Validator, validator_for
    from referencing import Registry

    schema = json.loads(schema_json)
    kind = validator_for(schema, default=Draft202012Validator)
    kind.check_schema(schema)
    return kind(schema, registry=Registry())


def _references(part: object) -> Iterator[str]:
    if isinstance(part, dict):
        for key, item in part.items():
            if key in ("$ref", "$dynamicRef") and isinstance(item, str):
                yield item
            yield from _references(item)
    elif isinstance(part, list):
        for item in part:
            yield from _references(item)


def _checked(schema: dict[str, Any]) -> dict[str, Any]:
    from jsonschema import SchemaError
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import DRAFT202012

    try:
        _validator(json.dumps(schema))
    except SchemaError as error:
        raise ValueError(f"This is not valid JSON Schema: {error.message}.") from None
    resolver = Registry[Any]().resolver_with_root(DRAFT202012.create_resource(schema))
    for reference in _references(schema):
        try:
            resolver.lookup(reference)
        except Unresolvable:
            raise ValueError(
                f"The reference {reference!r} is not in this schema, and remote references "
                "are not followed. Put the definition under '$defs'."
            ) from None
    return schema


JsonSchema = Annotated[dict[str, Any], AfterValidator(_checked)]

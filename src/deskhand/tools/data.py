"""The four data tools. Their `records` is already bound to the agent's access."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from deskhand import limits
from deskhand.config.arguments import whole_number
from deskhand.config.data import DataAccess, DataSettings
from deskhand.records import Record, Records, parse_json
from deskhand.tools.tool import Arguments, Tool, tool

_FENCED = re.compile(r"\s*```(?:json)?(.*)```\s*", re.DOTALL)
_TYPES = {"number": "a number", "date": "a date, as YYYY-MM-DD", "text": "text"}
_Key = Annotated[str, BeforeValidator(whole_number)]


class _ReadArguments(Arguments):
    collection: str
    key: _Key = Field(description="A stable id, such as an order number.")


class _ListArguments(Arguments):
    collection: str
    prefix: _Key = Field(default="", description="List only the keys that start with this.")


class _WriteArguments(_ReadArguments):
    value_json: Annotated[Any, WithJsonSchema({"type": "string"})] = Field(
        description="The value, as JSON text."
    )

    @property
    def value(self) -> Any:
        """Models often send the value itself in place of its text."""
        if not isinstance(self.value_json, str):
            return self.value_json
        fenced = _FENCED.fullmatch(self.value_json)
        return parse_json(fenced[1] if fenced else self.value_json)


def data_tools(
    records: Records,
    access: DataAccess,
    settings: DataSettings,
    on_read: Callable[[Record], Awaitable[None]],
) -> list[Tool]:
    readers = [_choosing(reader, access.readable) for reader in _readers(records, on_read)]
    writers = [_choosing(writer, access.write) for writer in _writers(records)]
    return readers + [_naming_fields(writer, access.write, settings) for writer in writers]


def _readers(records: Records, on_read: Callable[[Record], Awaitable[None]]) -> list[Tool]:
    @tool(_ReadArguments, guidance="Look a record up with datastore_get; never guess what it says.")
    async def datastore_get(args: _ReadArguments, call_id: str | None) -> dict[str, Any]:
        """Read the record that is stored under a key."""
        record = await records.get(args.collection, args.key)
        if record is None:
            return {"found": False, "message": "There is no record with this key."}
        await on_read(record)
        return {"found": True, "value": record.value}

    @tool(_ListArguments)
    async def datastore_list_keys(args: _ListArguments, call_id: str | None) -> dict[str, Any]:
        """List the keys of a collection, without their values."""
        page = await records.list_keys(args.collection, args.prefix, limit=limits.LISTED_KEYS)
        result: dict[str, Any] = {"keys": page.keys, "truncated": page.truncated}
        if page.truncated:
            result["message"] = (
                f"Only the first {limits.LISTED_KEYS} keys are shown, so use a longer prefix "
                "to find others."
            )
        return result

    return [datastore_get, datastore_list_keys]


def _writers(records: Records) -> list[Tool]:
    @tool(
        _WriteArguments,
        writes=True,
        guidance="Say that something is saved only after datastore_set has saved it.",
    )
    async def datastore_set(args: _WriteArguments, call_id: str | None) -> dict[str, Any]:
        """Save a record, replacing the one that is under its key."""
        await records.set(args.collection, args.key, args.value, operation_id=call_id)
        return {"saved": True}

    @tool(
        _WriteArguments,
        writes=True,
        guidance="For what may happen only once, call datastore_claim, and go on only if it "
        "answers that you claimed the key.",
    )
    async def datastore_claim(args: _WriteArguments, call_id: str | None) -> dict[str, Any]:
        """Take a key that can be used only once. Refused if it was taken before."""
        claim = await records.claim(args.collection, args.key, args.value, operation_id=call_id)
        if claim.claimed:
            return {"claimed": True}
        return {
            "claimed": False,
            "message": "This key has already been used, so it cannot be used again.",
        }

    return [datastore_set, datastore_claim]


def _naming_fields(writer: Tool, collections: list[str], settings: DataSettings) -> Tool:
    """Tell the model how to write declared fields, so that queries can read what it saves."""
    sentences = [
        f"Fields in {collection}: "
        + ", ".join(f"{path or 'the value'} ({_TYPES[kind]})" for path, kind in fields.items())
        + "."
        for collection in dict.fromkeys(collections)
        if (fields := settings.rules(collection).fields)
    ]
    return replace(writer, description=" ".join([writer.description, *sentences]))


def _choosing(data_tool: Tool, collections: list[str]) -> Tool:
    """Show the model its choices. The store, not this list, is what refuses any other."""
    choice = {"type": "string", "enum": list(dict.fromkeys(collections))}
    properties = {**data_tool.parameters["properties"], "collection": choice}
    return replace(data_tool, parameters={**data_tool.parameters, "properties": properties})

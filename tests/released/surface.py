"""Describe the public surface as lists of facts, so that a later one can be a superset."""

import inspect
import re
from importlib import import_module
from operator import attrgetter

from tests.support.manual import PAGES
from tests.support.surface import commands, settings_schemas

METHODS = """open connect chat call toolset run work publish publications compare rollback
    erase_customer runs.enqueue runs.get runs.nodes runs.latest runs.answer runs.retry runs.cancel
    runs.settle transcripts.latest transcripts.get memory.facts memory.forget records.get
    records.set records.edit records.claim records.merge records.increment records.delete
    records.list_keys records.query records.count records.history records.collections
    records.usage records.sweep"""
FUNCTIONS = """text.sample_coverage text.summarize web.html_to_markdown transfer.preview
    transfer.import_file transfer.export"""


def fields(schema, root, path="", seen=()):
    """Yield the path of each field and each choice. A `!` marks a required field."""
    if reference := schema.get("$ref"):
        if reference not in seen:
            target = root
            for part in reference.split("/")[1:]:
                target = target[part]
            yield from fields(target, root, path, (*seen, reference))
        return
    for choice in schema.get("enum", [schema["const"]] if "const" in schema else []):
        yield f"{path}={choice}"
    for name, inner in schema.get("properties", {}).items():
        yield f"{path}.{name}" + "!" * (name in schema.get("required", []))
        yield from fields(inner, root, f"{path}.{name}", seen)
    for inner in [*schema.get("anyOf", []), *schema.get("oneOf", []), *schema.get("allOf", [])]:
        yield from fields(inner, root, path, seen)
    for inner in (schema.get("items"), schema.get("additionalProperties")):
        if isinstance(inner, dict):
            yield from fields(inner, root, f"{path}.*", seen)


def _content(holder, root, path):
    for content in holder.get("content", {}).values():
        yield from fields(content.get("schema", {}), root, path)


def _operation(operation, root):
    for each in operation.get("parameters", []):
        if each["in"] != "path":
            name = f"{each['in']}:{each['name'].lower()}"
            yield name + "!" * each.get("required", False)
            yield from fields(each["schema"], root, name)
    yield from _content(operation.get("requestBody", {}), root, "body")
    for status, response in operation["responses"].items():
        if status.startswith("2"):
            yield status
            yield from (field.removesuffix("!") for field in _content(response, root, status))


def _signature(function):
    for place, each in enumerate(inspect.signature(function).parameters.values(), 1):
        yield each.name + "!" * (each.default is each.empty)
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"#{place}={each.name}"


def routes(openapi):
    return {
        f"{method.upper()} {path}": list(_operation(operation, openapi))
        for path, operations in openapi["paths"].items()
        for method, operation in operations.items()
    }


def signatures(project):
    found = {f"Project.{name}": attrgetter(name)(project) for name in METHODS.split()}
    for name in FUNCTIONS.split():
        module, function = name.split(".")
        found[name] = getattr(import_module(f"deskhand.{module}"), function)
    return {name: list(_signature(function)) for name, function in found.items()}


def describe(openapi, metrics, project):
    """`tests/test_docs.py` holds the manual's error codes to the code's."""
    codes = {code for page in PAGES.values() for code in page.listed("Code")}
    return {
        "routes": routes(openapi),
        "commands": commands(),
        "signatures": signatures(project),
        "settings": {file: list(fields(each, each)) for file, each in settings_schemas().items()},
        "names": {
            "error codes": sorted(codes),
            "metrics": re.findall(r"(?m)^# TYPE (deskhand_\w+(?<!_created)) ", metrics),
        },
    }

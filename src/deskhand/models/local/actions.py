"""Tools, recast as the concrete actions that a small model can tell apart.

Offered `datastore_get(collection, key)` and `browse_url(url)`, it picks the first for everything.
Offered `get_orders` and `read_delivery`, each described in the author's own words, it picks well.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any

from pydantic_ai.profiles import InlineDefsJsonSchemaTransformer
from pydantic_ai.tools import ToolDefinition

from deskhand.models.local.mentions import URL

CHAT = "small_talk"
ANSWER = "answer"

# For each data tool: its verb, and the words with which instructions ask for it.
_DATA_VERBS = {
    "datastore_get": ("get", r"get|look|read|check|find|keyed|(?:are|is) in"),
    "datastore_list_keys": ("list", r"list"),
    "datastore_set": ("save", r"set|save|store|write|add|update"),
    "datastore_claim": ("claim", r"claim"),
}
# Deskhand's own explanation is about the tools' real names, which the model does not see here.
_EXPLANATION = re.compile(r"^How to use your tools:\n(?:- .*\n?)*", re.MULTILINE)
_NAMES_A_PLACE = re.compile(r"""["'`«“][\w-]+["'`»”]|https?://""")


@dataclass(frozen=True)
class Action:
    name: str
    tool: str
    description: str
    parameters: dict[str, Any]
    """The JSON Schema of what is left for the model to write."""
    fixed: dict[str, str] = field(default_factory=dict)
    listed: bool = True
    """False if the instructions ask for other things in its collection, and not for this."""

    @property
    def keyed(self) -> bool:
        return "collection" in self.fixed and "key" in self.parameters["properties"]

    def speaks_of(self, words: set[str]) -> bool:
        return self.listed and any(word in self.description.lower() for word in words)

    @property
    def writes(self) -> bool:
        return self.keyed and "value_json" in self.parameters["properties"]


@dataclass(frozen=True)
class Menu:
    actions: list[Action]
    background: str
    """The instructions that describe no action."""


def menu_of(instructions: str, tools: Sequence[ToolDefinition]) -> Menu:
    lines = [line.strip(" -*\t") for line in _EXPLANATION.sub("", instructions).splitlines()]
    sentences = [part for line in lines for part in re.split(r"(?<=[.!?])\s+(?=[^a-z])", line)]
    sentences = [sentence for sentence in sentences if sentence]
    actions: dict[str, Action] = {}
    for tool in tools:
        for action in _recast(tool, sentences):
            name = action.name
            while name in actions or name in (CHAT, ANSWER):
                name += "_2"
            actions[name] = replace(action, name=name)
    described = "\n".join(action.description for action in actions.values() if action.listed)
    mechanics = [text for text in sentences if _with_page(text) in described]
    rest = [text for text in sentences if text not in mechanics or not _NAMES_A_PLACE.search(text)]
    return Menu(list(actions.values()), " ".join(rest))


def _recast(tool: ToolDefinition, sentences: list[str]) -> Iterator[Action]:
    schema = InlineDefsJsonSchemaTransformer(tool.parameters_json_schema).walk()
    if "$defs" in schema:  # It is recursive, and its references would not resolve in ours.
        schema = {"additionalProperties": True}
    schema = {"type": "object", "properties": {}, "additionalProperties": False, **schema}
    plain = Action(tool.name, tool.name, " ".join((tool.description or "").split())[:300], schema)
    collections = schema["properties"].get("collection", {}).get("enum")
    if tool.name in _DATA_VERBS and collections:
        yield from (_on_collection(plain, name, sentences) for name in collections)
        return
    if tool.name == "browse_url" and {"url", "query"} <= set(schema["properties"]):
        for url in dict.fromkeys(URL.findall("\n".join(sentences))):
            about = " ".join(_with_page(text) for text in sentences if url in URL.findall(text))
            name = re.sub(r"\W+", "_", PurePosixPath(url.partition("?")[0]).stem)[:40]
            yield Action(f"read_{name}", tool.name, about, _only(schema, []), {"url": url})
    yield plain


def _on_collection(plain: Action, collection: str, sentences: list[str]) -> Action:
    verb, words = _DATA_VERBS[plain.tool]
    quoted = [text for text in sentences if re.search(f"[\"'`«“]{re.escape(collection)}\\W", text)]
    about = quoted or [text for text in sentences if collection.casefold() in text.casefold()]
    asking = [text for text in about if re.search(rf"(?i)\b(?:{words})", text)]
    any_verb = "|".join(words for _, words in _DATA_VERBS.values())
    unspecific = not any(re.search(rf"(?i)\b(?:{any_verb})", text) for text in about)
    description = " ".join(asking or [plain.description, *about])
    wanted = ["key", "value_json", *["prefix"] * ("prefix" in " ".join(sentences))]
    return Action(
        f"{verb}_{collection}",
        plain.tool,
        description,
        _only(plain.parameters, wanted),
        {"collection": collection},
        listed=bool(asking) or unspecific,
    )


def _with_page(sentence: str) -> str:
    return URL.sub("this page", sentence)


def _only(schema: dict[str, Any], names: list[str]) -> dict[str, Any]:
    properties = {name: part for name, part in schema["properties"].items() if name in names}
    required = [name for name in schema.get("required", []) if name in names]
    return {**schema, "properties": properties, "required": required}

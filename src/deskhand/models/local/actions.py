"""Recasts tools as the concrete actions that a small model can tell apart.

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

from deskhand.models.briefing import Briefing
from deskhand.models.local.instructions import Instructions
from deskhand.models.local.mentions import URL, telling_words
from deskhand.models.local.transcript import SEARCH_KNOWLEDGE, Call

CHAT = "small_talk"
ANSWER = "answer"

# For each data tool: its verb, and what it is for where the author does not say.
_DATA_TOOLS = {
    "datastore_get": ("get", "Look up one of the {} by its number or id."),
    "datastore_list_keys": ("list", "List all the {}."),
    "datastore_set": ("save", "Save the customer's details in {}."),
    "datastore_claim": ("claim", "Redeem, apply or reserve something once, in {}."),
}
_WEB_TOOLS = {
    "browse_url": "Read a web page by its address.",
    "recall_web": "Search the pages already read.",
}
_MEMORY_TOOLS = {
    "memory_save": "Remember what the customer tells you about themselves or their preferences.",
    "memory_forget": "Forget a remembered fact, when asked to.",
}
_KNOWLEDGE_PURPOSE = "Find the answer to a question about the business in its documents."
_PEOPLE = telling_words("person human staff operator agent")
_QUOTES_A_NAME = re.compile(r"""["'`«“][\w-]+["'`»”]""")


@dataclass(frozen=True)
class Action:
    name: str
    tool: str
    description: str
    parameters: dict[str, Any]
    """This is the JSON Schema of what is left for the model to write."""
    fixed: dict[str, str] = field(default_factory=dict)
    listed: bool = True
    """It is false if the instructions ask for other things in its collection, and not for this."""
    guessed: bool = False
    """The instructions do not say what to do with its collection."""

    @property
    def keyed(self) -> bool:
        return "collection" in self.fixed and "key" in self.parameters["properties"]

    @property
    def writes(self) -> bool:
        return self.keyed and "value_json" in self.parameters["properties"]

    @property
    def reads(self) -> bool:
        """Return whether it reads a named page or the knowledge, with the message as its query."""
        return "url" in self.fixed or self.tool == SEARCH_KNOWLEDGE

    @property
    def is_memory(self) -> bool:
        return self.tool in _MEMORY_TOOLS

    @property
    def is_custom(self) -> bool:
        """Return whether it is a function, a process or an MCP tool."""
        return not (self.fixed or self.reads or self.is_memory or self.tool in _WEB_TOOLS)

    @property
    def words(self) -> set[str]:
        return telling_words(f"{self.name} {self.description}")

    def speaks_of(self, words: set[str]) -> bool:
        return self.listed and any(word in self.description.lower() for word in words)

    def made(self, call: Call) -> bool:
        return self.tool == call.name and self.fixed.items() <= call.arguments.items()


@dataclass(frozen=True)
class Menu:
    actions: list[Action]
    background: str
    """These are the instructions that describe no action."""
    remembered: dict[int, str]


def tools_for(message: str, tools: Sequence[ToolDefinition]) -> list[ToolDefinition]:
    """Withhold the handoff until a person is mentioned. A mistaken one silences the agent."""
    wants_a_person = bool(_PEOPLE & telling_words(message))
    return [tool for tool in tools if tool.name != "hand_off" or wants_a_person]


def menu_of(briefing: Briefing, tools: Sequence[ToolDefinition]) -> Menu:
    instructions = Instructions.read(briefing.instructions)
    actions: dict[str, Action] = {}
    for tool in tools:
        for action in _recast(tool, instructions, briefing):
            name = action.name
            while name in actions or name in (CHAT, ANSWER):
                name += "_2"
            actions[name] = replace(action, name=name)
    described = "\n".join(action.description for action in actions.values() if action.listed)
    has_pages = any("url" in action.fixed for action in actions.values())
    rest = [
        sentence
        for sentence in instructions.sentences
        if not (has_pages and URL.search(sentence))
        and not (sentence in described and SEARCH_KNOWLEDGE in sentence)
        and not (sentence in described and _QUOTES_A_NAME.search(sentence))
    ]
    return Menu(list(actions.values()), " ".join(rest), dict(briefing.facts))


def _recast(
    tool: ToolDefinition, instructions: Instructions, briefing: Briefing
) -> Iterator[Action]:
    schema = _schema(tool)
    plain = Action(tool.name, tool.name, " ".join((tool.description or "").split())[:300], schema)
    if tool.name in _DATA_TOOLS and (collections := _collections(tool)):
        for name in collections:
            yield _on_collection(plain, name, instructions, collections, briefing)
    elif tool.name == "browse_url" and {"url", "query"} <= set(schema["properties"]):
        sentences = instructions.sentences
        for url in dict.fromkeys(URL.findall("\n".join(sentences))):
            about = " ".join(
                _with_page(text, url) for text in sentences if url in URL.findall(text)
            )
            name = re.sub(r"\W+", "_", PurePosixPath(url.partition("?")[0]).stem)[:40]
            yield Action(f"read_{name}", tool.name, about, _only(schema, []), {"url": url})
        yield replace(plain, description=_WEB_TOOLS[tool.name])
    elif tool.name == SEARCH_KNOWLEDGE and set(schema["properties"]) == {"query"}:
        about = " ".join(instructions.naming(tool.name)[:2]) or _KNOWLEDGE_PURPOSE
        yield Action(tool.name, tool.name, about, _only(schema, []))
    elif tool.name == "memory_forget" and not briefing.facts:
        return
    elif not plain.is_custom:
        yield replace(plain, description=(_MEMORY_TOOLS | _WEB_TOOLS)[tool.name])
    else:
        said = [plain.description, *instructions.naming(tool.name)[:2]]
        yield replace(plain, description=" ".join(said))


def _schema(tool: ToolDefinition) -> dict[str, Any]:
    schema = InlineDefsJsonSchemaTransformer(tool.parameters_json_schema).walk()
    if "$defs" in schema:  # It is recursive, and its references would not resolve in ours.
        schema = {"additionalProperties": True}
    return {"type": "object", "properties": {}, "additionalProperties": False, **schema}


def _collections(tool: ToolDefinition) -> list[str]:
    return list(_schema(tool)["properties"].get("collection", {}).get("enum", []))


def _on_collection(
    plain: Action, name: str, instructions: Instructions, collections: list[str], briefing: Briefing
) -> Action:
    verb, purpose = _DATA_TOOLS[plain.tool]
    writable = name in briefing.writable
    asked, about = instructions.asked_of(name, collections), instructions.naming(name)
    if verb in asked:
        listed = True
        said = asked[verb] if set(asked[verb]) & set(about) else [*about[:1], *asked[verb]]
    else:
        if verb == "get":
            listed = not (writable and asked)
        elif verb == "list":
            listed = not writable and (not asked or name in briefing.own_only)
        else:
            listed = not asked
        said = [purpose.format(name), *(about if verb != "list" else [])]
    wanted = ["key", "value_json", *["prefix"] * ("prefix" in " ".join(instructions.sentences))]
    return Action(
        f"{verb}_{name}",
        plain.tool,
        " ".join(map(_with_page, said)),
        _only(plain.parameters, wanted),
        {"collection": name},
        listed=listed,
        guessed=verb not in asked,
    )


def _with_page(sentence: str, url: str | None = None) -> str:
    """Say "this page" for an address. Of several, keep only the part that leads up to `url`."""
    addresses = URL.findall(sentence)
    if url and len(addresses) > 1:
        return f"{URL.split(sentence)[addresses.index(url)].lstrip(' ,;')}this page"
    return URL.sub("this page", sentence)


def _only(schema: dict[str, Any], names: list[str]) -> dict[str, Any]:
    properties = {name: part for name, part in schema["properties"].items() if name in names}
    required = [name for name in schema.get("required", []) if name in names]
    return {**schema, "properties": properties, "required": required}

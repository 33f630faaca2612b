"""The one place that decides which tools an agent really gets, and under which names."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from deskhand.config.agent import AgentSettings
from deskhand.config.definition import Definition
from deskhand.functions import FunctionRunner
from deskhand.knowledge import Knowledge
from deskhand.knowledge.misses import Asker
from deskhand.models.briefing import Briefing
from deskhand.records import Access, Author, Record, Records
from deskhand.tools.browser import BrowserDriver, browser_tool
from deskhand.tools.data import data_tools
from deskhand.tools.explanation import explain
from deskhand.tools.files import file_tool
from deskhand.tools.functions import function_tool
from deskhand.tools.handoff import handoff_tool
from deskhand.tools.knowledge import knowledge_tool
from deskhand.tools.mcp.sources import ToolSource
from deskhand.tools.memory import Memory, memory_tools
from deskhand.tools.names import offered_names
from deskhand.tools.process import process_tool
from deskhand.tools.tool import Tool
from deskhand.tools.toolbox import Toolbox
from deskhand.tools.web import web_tools
from deskhand.web import SeenUrls, Web
from deskhand.web.files import Files


@dataclass(frozen=True)
class Caller:
    """An agent at work for one customer."""

    agent: str
    customer: str | None
    author: Author
    seen: SeenUrls | None = None
    """It is None for calls that belong to no conversation."""
    depth: int = 0
    """This is the depth of the run in which the agent works."""
    note_customers: Callable[..., Awaitable[None]] | None = None
    """It is told whose values the turn is about to hold, so that their erasure can find it."""
    began: float = field(default_factory=time.time)
    """Nothing can be written for a customer who was erased after this time."""

    async def has_read(self, record: Record) -> None:
        if self.seen is not None and not record.by_agent:
            self.seen.note("\n".join(_texts_in(record.value)))
        if self.note_customers:
            await self.note_customers(record.customer, record.written_for)

    @property
    def session(self) -> str:
        """Name the browser session: a conversation's, a run's, or that of calls with neither."""
        return repr((self.agent, self.customer, self.author.conversation, self.author.run))


RunProcess = Callable[[str, Caller, dict[str, Any], str | None], Awaitable[Any]]


def built_in_names(agent: AgentSettings) -> set[str]:
    """Return the built-in tools that an agent's settings ask for."""
    names: set[str] = set(agent.tools)
    if names - {"read_file"}:
        names.add("recall_web")
    if agent.data and agent.data.enabled:
        names |= {"datastore_get", "datastore_list_keys"}
        names |= {"datastore_set", "datastore_claim"} if agent.data.write else set()
    names |= {"search_knowledge"} if agent.knowledge else set()
    names |= {"hand_off"} if agent.handoff else set()
    return names | ({"memory_save", "memory_forget"} if agent.memory else set())


@dataclass(frozen=True)
class ToolFactory:
    definition: Definition
    records: Records | None
    """It is None when the datastore is switched off."""
    web: Web
    files: Files
    knowledge: Knowledge
    browsers: BrowserDriver
    memory: Memory
    function_runner: FunctionRunner
    mcp: ToolSource
    run_process: RunProcess
    hand_off: Callable[[Caller, str, str | None], Awaitable[dict[str, Any]]]
    clock: Callable[[], float]

    async def toolbox(self, caller: Caller) -> Toolbox:
        agent = self.definition.agent(caller.agent)
        own = await self._own_tools(agent, caller)
        wanted = built_in_names(agent) - {tool.name for tool in own}
        built_in = [tool for tool in self._built_in(agent, caller) if tool.name in wanted]
        has_data = any(tool.name.startswith("datastore_") for tool in built_in)
        facts = await self.memory.facts(caller.agent, caller.customer) if agent.memory else []
        tools = [*built_in, *own]
        briefing = Briefing(facts=tuple(facts))
        if data := agent.data if has_data else None:
            lists = (tuple(data.readable), tuple(data.write), tuple(data.own_only))
            briefing = replace(briefing, readable=lists[0], writable=lists[1], own_only=lists[2])
        return Toolbox(tools, explain(tools, data), briefing)

    def _built_in(self, agent: AgentSettings, caller: Caller) -> list[Tool]:
        seen = caller.seen
        tools: list[Tool] = []
        if agent.data and agent.data.enabled and self.records:
            access = Access.of_agent(agent.data, caller.customer, caller.depth, caller.began)
            records = self.records.acting_as(caller.author, access)
            tools += data_tools(records, agent.data, self.definition.settings.data, caller.has_read)
        if agent.tools:
            tools += [*web_tools(self.web, seen), file_tool(self.files, self.web, seen)]
        if "browser_use" in agent.tools:
            tools.append(browser_tool(self.browsers, caller.session, caller.customer, seen))
        if agent.knowledge:
            asker = Asker(caller.author, caller.customer, caller.began)
            tools.append(knowledge_tool(self.knowledge, agent.knowledge, asker, seen))
        if agent.handoff:
            tools.append(handoff_tool(partial(self.hand_off, caller)))
        if agent.memory:
            tools += memory_tools(self.memory, caller.agent, caller.customer, caller.began)
        return tools

    async def _own_tools(self, agent: AgentSettings, caller: Caller) -> list[Tool]:
        """Return the author's functions, processes and MCP tools."""
        found: list[tuple[str, Tool]] = []
        for name in agent.functions:
            function, zone = self.definition.functions[name], self.definition.settings.timezone
            tool = function_tool(function, self.function_runner, self.clock, zone)
            found.append(("function", tool))
        for name in agent.processes:
            run = partial(self.run_process, name, caller)
            found.append(("process", process_tool(name, self.definition.processes[name], run)))
        served = await asyncio.gather(*map(self.mcp.tools, agent.mcp))
        for server, tools in zip(agent.mcp, served, strict=True):
            found += [(f"mcp:{server}", tool) for tool in tools]
        names = offered_names([(source, tool.name) for source, tool in found])
        return [replace(tool, name=name) for (_, tool), name in zip(found, names, strict=True)]


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts_in(item)

"""The one place that decides which tools an agent really gets."""

from dataclasses import dataclass

from deskhand.config.agent import AgentSettings
from deskhand.records import Access, Author, Records
from deskhand.tools.data import data_tools
from deskhand.tools.tool import Tool
from deskhand.tools.toolbox import Toolbox
from deskhand.tools.web import web_tools
from deskhand.web import SeenUrls, Web


@dataclass(frozen=True)
class ToolKit:
    records: Records | None
    """None when the datastore is switched off."""
    web: Web

    def toolbox(
        self,
        agent: AgentSettings,
        author: Author,
        customer: str | None,
        seen: SeenUrls | None = None,
    ) -> Toolbox:
        """`seen` is None for calls that belong to no conversation."""
        tools: list[Tool] = []
        data = agent.data if agent.data and agent.data.enabled and self.records else None
        if data and self.records:
            records = self.records.acting_as(author, Access.of_agent(data, customer))
            tools += data_tools(records, data, None if seen is None else seen.note)
        if agent.tools:
            wanted = {*agent.tools, "recall_web"}
            tools += [tool for tool in web_tools(self.web, seen) if tool.name in wanted]
        return Toolbox(tools, data)

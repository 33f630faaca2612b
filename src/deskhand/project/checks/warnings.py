"""Gathers the warnings about a valid project, and makes those that are too small for a file."""

import asyncio
from collections.abc import Iterator
from pathlib import Path

from deskhand.config.definition import Definition
from deskhand.config.document import Document
from deskhand.config.environment import VARIABLE, Environment
from deskhand.config.folder import attachment_paths
from deskhand.config.secrets import is_written_secret
from deskhand.errors import Problem
from deskhand.project.checks import access, loops, model_keys, races, spelling
from deskhand.project.validation import texts_at

_DISPLACED = "{!r} is also the name of a built-in tool, which this agent therefore does not get."


def warnings_about(
    definition: Definition, environment: Environment, folder: Path | None = None
) -> list[Problem]:
    """Return the warnings that need no database or server. Those about `files/` need the folder."""
    found = list(_limit_warnings(definition))
    for check in (access, model_keys, races, loops, spelling):
        found += check.warnings(definition)
    if folder:
        paths = [path.partition("/")[2] for path in attachment_paths(folder)]
        found += [
            *_unmatched_patterns(definition, paths),
            *spelling.missing_files(definition, paths),
        ]
    for document in definition.documents.values():
        found += _secret_warnings(document, environment)
    for name in definition.agents:
        document = definition.documents[f"agents/{name}"]
        found += _tool_warnings(definition, name, document)
    return sorted(set(found))


def _secret_warnings(document: Document, environment: Environment) -> Iterator[Problem]:
    for place, text in document.texts():
        names = VARIABLE.findall(text)
        for name in set(names) - environment.variables.keys():
            yield document.problem(place, f"${{{name}}} is not set, in the environment or in .env.")
        if is_written_secret(place, text):
            yield document.problem(
                place,
                f"This {place[-1]} is written out, so it is stored with each publication and run. "
                "Put it in .env, and write ${NAME} here.",
            )


def _unmatched_patterns(definition: Definition, paths: list[str]) -> Iterator[Problem]:
    for name, settings in definition.settings.knowledge.items():
        for pattern, cause in settings.unmatched(paths).items():
            place = ["knowledge", name, "files"]
            yield definition.documents["deskhand"].problem(place, f"{pattern!r}: {cause}")


def _limit_warnings(definition: Definition) -> Iterator[Problem]:
    from deskhand.processes.lint import escaped_limits

    for name, process in definition.processes.items():
        for place, limit in escaped_limits(process, definition.processes):
            yield definition.documents[f"processes/{name}"].problem(
                place,
                "This runs inside its caller's run, where its own limit does not apply. "
                f"Add 'concurrency: {limit}' to this file too.",
            )


def _tool_warnings(definition: Definition, name: str, document: Document) -> Iterator[Problem]:
    from deskhand.processes.lint import customers_from_input
    from deskhand.tools.factory import built_in_names

    agent = definition.agents[name]
    for key in ("functions", "processes"):
        for place, tool in texts_at(document, key):
            if tool in built_in_names(agent):
                yield document.problem(place, _DISPLACED.format(tool))
    for process in agent.processes:
        for place in customers_from_input(definition.processes[process]):
            yield definition.documents[f"processes/{process}"].problem(
                place,
                f"This takes a customer from the input, which the model of agent {name} supplies, "
                "so anyone who chats could name another. Use run.customer.",
            )


async def mcp_warnings(
    definition: Definition, environment: Environment, folder: Path
) -> list[Problem]:
    """Ask each MCP server for its tools, since nothing else can tell what they are."""
    from deskhand.tools.factory import built_in_names
    from deskhand.tools.mcp import McpSources

    sources = McpSources(definition.settings.mcp_servers, environment, folder)
    used = list({server for agent in definition.agents.values() for server in agent.mcp})
    try:
        tools = dict(zip(used, await asyncio.gather(*map(sources.tools, used)), strict=True))
    finally:
        await sources.close()
    return [
        definition.documents[f"agents/{name}"].problem(["mcp"], _DISPLACED.format(tool.name))
        for name, agent in definition.agents.items()
        for server in agent.mcp
        for tool in tools[server]
        if tool.name in built_in_names(agent)
    ]

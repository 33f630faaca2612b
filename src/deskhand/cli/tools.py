"""An agent's tools with no model: one call, MCP, and reading a page."""

from typing import TYPE_CHECKING, Annotated

import typer

from deskhand.cli import context
from deskhand.cli.context import Agent, Customer

if TYPE_CHECKING:
    from deskhand.project import Project


def call(
    agent: Agent,
    tool: Annotated[str, typer.Argument(help="Such as datastore_get.")],
    arguments: Annotated[str, typer.Argument(metavar="[JSON]", help="An object.")] = "{}",
    customer: Customer = None,
) -> None:
    """Call one tool as an agent, and print what the model would get."""
    result = context.in_project(lambda p: p.call(agent, tool, arguments, customer=customer))
    context.show_text(result.text)
    raise typer.Exit(int(result.is_error))


def mcp(agent: Agent, customer: Customer = None) -> None:
    """Serve an agent's tools over MCP, on standard input and output."""
    from deskhand.server.mcp import mcp_server, serve_stdio

    async def serve(project: "Project") -> None:
        toolbox = project.toolbox(agent, customer=customer)
        await serve_stdio(mcp_server(f"{project.name}/{agent}", toolbox))

    context.in_project(serve)


def browse(
    url: str,
    query: Annotated[str, typer.Option(metavar="Q", help="What to look for.")] = "",
    full: Annotated[bool, typer.Option("--full", help="The whole page, not a summary.")] = False,
    refresh: Annotated[bool, typer.Option("--refresh", help="Fetch it even if cached.")] = False,
) -> None:
    """Read a web page as an agent would, cache first."""

    async def read(project: "Project") -> str:
        summary = await project.web.browse(url, query, refresh=refresh)
        return await project.web.recall(url, query) if full else summary

    context.show_text(context.in_project(read))

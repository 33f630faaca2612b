"""An agent's tools with no model: one call, MCP, and reading a page."""

from typing import TYPE_CHECKING, Annotated

import typer

from deskhand.cli import context
from deskhand.cli.context import Agent, Customer, Published
from deskhand.cli.sandbox import InSandbox, opened
from deskhand.errors import StorageUnavailable

if TYPE_CHECKING:
    from deskhand.project import Project


def call(
    agent: Agent,
    tool: Annotated[str, typer.Argument(help="Such as datastore_get.")],
    arguments: Annotated[
        str, typer.Argument(metavar="[JSON]", help="- for standard input.")
    ] = "{}",
    customer: Customer = None,
    published: Published = False,
    sandbox: InSandbox = False,
) -> None:
    """Call one tool as an agent, and print what the model would get."""
    from deskhand.tools.toolbox import ToolResult

    async def called() -> ToolResult:
        try:
            async with opened(published, sandbox) as project:
                return await project.call(
                    agent, tool, context.json_text(arguments), customer=customer
                )
        except StorageUnavailable as error:
            return ToolResult(error.to_json(), is_error=True)

    result = context.run(called())
    context.show_text(result.text)
    raise typer.Exit(int(result.is_error))


def mcp(agent: Agent, customer: Customer = None, published: Published = False) -> None:
    """Serve an agent's tools over MCP, on standard input and output."""
    from deskhand.server.mcp import mcp_server, serve_stdio

    async def serve(project: "Project") -> None:
        toolbox = await project.toolbox(agent, customer=customer)
        await serve_stdio(mcp_server(f"{project.name}/{agent}", toolbox))

    context.in_project(serve, published=published)


def browse(
    url: str,
    query: Annotated[str, typer.Option(metavar="Q", help="What to look for.")] = "",
    full: Annotated[bool, typer.Option("--full", help="The whole page, not a summary.")] = False,
    refresh: Annotated[bool, typer.Option("--refresh", help="Fetch it even if cached.")] = False,
    published: Published = False,
) -> None:
    """Read a web page as an agent would, cache first."""

    async def read(project: "Project") -> str:
        web = await project.web()
        summary = await web.browse(url, query, refresh=refresh)
        return await web.whole_page(url) if full else summary

    context.show_text(context.in_project(read, published=published))

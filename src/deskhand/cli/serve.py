"""The server and its tokens."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from deskhand.cli import context
from deskhand.cli.context import AsJson
from deskhand.errors import InvalidProject, ScenariosFailed

if TYPE_CHECKING:
    from deskhand.project import Project

T = TypeVar("T")

app = typer.Typer(no_args_is_help=True, help="Create, list and revoke tokens for the HTTP API.")

Name = Annotated[
    str | None,
    typer.Option("--project", metavar="NAME", help="With no folder: its name in the database."),
]


def _opened(name: str | None) -> AbstractAsyncContextManager["Project"]:
    from deskhand.project import Project

    return Project.connect(name) if name else Project.open(context.folder(), published=True)


def serve(
    host: Annotated[
        str, typer.Option(metavar="H", help="0.0.0.0 for every address.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(metavar="N")] = 8000,
    name: Name = None,
) -> None:
    """Serve the live publication over HTTP, with the console, channels, triggers and runs."""
    from deskhand.server.serve import console_link, listen, serve

    async def open_and_serve() -> None:
        with listen(host, port) as listener:
            async with _opened(name) as project:
                is_refused = name is None and not await _ensure_publication(project)
                context.notice(f"The console is at {await console_link(project, listener)}")
                await context.until_stopped(serve(project, listener, await_publication=is_refused))

    context.run(open_and_serve())


async def _ensure_publication(project: "Project") -> bool:
    """Publish the folder if nothing is published. Return False if its scenarios forbid that."""
    try:
        if await project.publish_if_first():
            context.notice("Nothing was published, so the folder is now publication 1.")
        else:
            await project.warn_of_unpublished_changes()
    except (InvalidProject, ScenariosFailed) as refusal:
        # This raises if the mistakes are not the scenarios' alone.
        await project.follow_draft_until_published()
        context.notice(refusal.message)
        context.notice(
            "Nothing is published, so only the console is served. "
            "Mend this on its Scenarios page, then publish."
        )
        return False
    return True


def with_project(name: str | None, command: Callable[["Project"], Awaitable[T]]) -> T:
    async def opened() -> T:
        async with _opened(name) as project:
            return await command(project)

    return context.run(opened())


@app.command()
def create(
    role: Annotated[str, typer.Option(metavar="ROLE", help="admin, manager or chat.")],
    customer: Annotated[
        str | None, typer.Option(metavar="ID", help="The only customer that it may act for.")
    ] = None,
    label: Annotated[
        str | None, typer.Option("--name", metavar="TEXT", help="How history will name it.")
    ] = None,
    per_minute: Annotated[int | None, typer.Option(metavar="N", help="A rate limit.")] = None,
    name: Name = None,
) -> None:
    """Print a new token. It cannot be shown again."""
    from deskhand.accounts.tokens import ROLES

    if role not in ROLES:
        raise typer.BadParameter(f"Choose from: {', '.join(ROLES)}.", param_hint="--role")
    secret, _ = with_project(
        name, lambda p: p.tokens.create(role, customer=customer, name=label, per_minute=per_minute)
    )
    print(secret)


@app.command("list")
def list_tokens(name: Name = None, as_json: AsJson = False) -> None:
    """List the tokens, without their secrets."""
    found = [token.to_json() for token in with_project(name, lambda p: p.tokens.all())]
    lines = [
        f"{each['id']}  {each['role']:8}{each['created_at'][:10]}  {each['name'] or '-'}"
        + (f"  for customer {each['customer']}" if each["customer"] else "")
        + (f"  made by {each['created_by']}" if each["created_by"] else "")
        for each in found
    ]
    context.show(found, lines, as_json=as_json)


@app.command()
def revoke(
    id: Annotated[str, typer.Argument(help="Its id, or the token itself.")], name: Name = None
) -> None:
    """Make a token stop working, at once and on every replica."""
    with_project(name, lambda project: project.tokens.revoke(id))
    context.show_json({"revoked": True})

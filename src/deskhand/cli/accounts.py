"""`deskhand account`: the way into the console when nobody can sign in."""

from typing import TYPE_CHECKING, Annotated

import typer

from deskhand.cli import context
from deskhand.cli.context import AsJson
from deskhand.cli.serve import Name, with_project

if TYPE_CHECKING:
    from deskhand.project import Project

app = typer.Typer(no_args_is_help=True, help="Add, list and remove accounts for the console.")

Account = Annotated[str, typer.Argument(metavar="NAME", help="What its owner signs in with.")]
ServerUrl = Annotated[str, typer.Option(metavar="ADDRESS", help="Where the server is reached.")]

_USUAL_URL = "http://127.0.0.1:8000"


def _show_link(url: str, link: str) -> None:
    from deskhand.server.console.addresses import welcome_address

    context.notice("This link sets the account's password, once, within 24 hours:")
    print(url.rstrip("/") + welcome_address(link))


@app.command()
def add(
    account: Account,
    role: Annotated[str, typer.Option(metavar="ROLE", help="admin or manager.")],
    url: ServerUrl = _USUAL_URL,
    name: Name = None,
) -> None:
    """Add an account, and print the one-time link that sets its password."""
    _show_link(url, with_project(name, lambda project: project.accounts.invite(account, role)))


@app.command()
def link(account: Account, url: ServerUrl = _USUAL_URL, name: Name = None) -> None:
    """Print a new one-time link, for a forgotten password."""
    _show_link(url, with_project(name, lambda project: project.accounts.link(account)))


@app.command("list")
def list_accounts(name: Name = None, as_json: AsJson = False) -> None:
    """List the accounts."""
    found = with_project(name, lambda project: project.accounts.all())
    lines = [
        f"{each.role:9}{each.name}{'' if each.has_password else '  (invited)'}" for each in found
    ]
    context.show([each.to_json() for each in found], lines, as_json=as_json)


@app.command()
def remove(
    account: Account,
    revoke_tokens: Annotated[
        bool, typer.Option("--revoke-tokens", help="Also revoke the tokens that it made.")
    ] = False,
    name: Name = None,
) -> None:
    """Remove an account, sign it out everywhere, and end the links that it made."""

    async def remove_from(project: "Project") -> None:
        await project.accounts.remove(account)
        tokens = await project.tokens.created_by(account)
        named = ", ".join(f"{each.id} ({each.name or 'unnamed'}, {each.role})" for each in tokens)
        if tokens and revoke_tokens:
            await project.tokens.revoke_created_by(account)
            context.notice(f"The tokens that it made are revoked: {named}.")
        elif tokens:
            context.notice(
                f"The tokens that it made still work: {named}. "
                "Revoke each with 'deskhand token revoke ID'."
            )

    with_project(name, remove_from)
    context.show_json({"removed": True})

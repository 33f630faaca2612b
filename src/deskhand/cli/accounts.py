"""`deskhand account`: the way into the console when nobody can sign in."""

from typing import Annotated

import typer

from deskhand.cli import context
from deskhand.cli.context import AsJson
from deskhand.cli.serve import Name, with_project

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
def remove(account: Account, name: Name = None) -> None:
    """Remove an account, and sign it out everywhere."""
    with_project(name, lambda project: project.accounts.remove(account))
    context.show_json({"removed": True})

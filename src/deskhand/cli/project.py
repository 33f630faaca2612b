"""Starting, checking and renaming a project."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from deskhand.cli import context
from deskhand.errors import DeskhandError


def init(folder: Annotated[Path, typer.Argument(help="Made if it is missing.")] = Path()) -> None:
    """Start a project."""
    from deskhand.project.scaffold import create

    folder = context.folder() / folder
    try:
        for path in create(folder):
            print(folder / path)
    except DeskhandError as error:
        context.fail(error)
    command = "deskhand" if folder == Path() else f"deskhand -C {shlex.quote(str(folder))}"
    context.notice(f"Next: edit the agent, then run: {command} chat support --customer c1")


def check() -> None:
    """Find every mistake in the project, and say what it will do."""
    from deskhand.project.review import review

    found = context.run(review(context.folder()))
    print(f"The project {found.definition.settings.name} is valid.", *found.notes, sep="\n")
    for exposure in found.exposures:
        print(*exposure.lines(), sep="\n")
    if not found.exposures:
        print("No agent is on a channel, so strangers reach none.")
    added = [line for each in found.exposures for line in each.lines(only_new=True)]
    if added and found.is_published:
        print("Once the draft is published:", *added, sep="\n")
    for warning in found.warnings:
        context.notice(f"warning: {warning}")


def schemas() -> None:
    """Write the JSON Schemas of the YAML files into schemas/, for editors."""
    from deskhand.project.file_schemas import write_schemas

    try:
        for path in write_schemas(context.folder()):
            print(context.folder() / path)
    except DeskhandError as error:
        context.fail(error)


def rename(
    empty: Annotated[
        bool, typer.Option("--empty", help="Leave the data under the old name.")
    ] = False,
) -> None:
    """Move the stored data to the name that deskhand.yaml now has."""
    from deskhand.project.identity import accept_new_name

    old, new = context.run(accept_new_name(context.folder().absolute(), keep_data=not empty))
    print(f"{new} starts empty; {old} keeps its data." if empty else f"{old} is now {new}.")

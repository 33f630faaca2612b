"""`deskhand backup` and `deskhand restore`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from deskhand.cli import context
from deskhand.errors import DeskhandError


def backup(file: Annotated[Path, typer.Argument(help="The ZIP archive to write.")]) -> None:
    """Save the whole project in one file. It may be running."""
    from deskhand.backup import back_up

    with _ending_cleanly():
        saved = back_up(context.folder(), file)
    context.show_text(f"{saved.project} is saved in {file}. Its secrets, in .env, are not.")


def restore(
    file: Annotated[Path, typer.Argument(help="A file from 'deskhand backup'.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Drop the data that the project has now.")
    ] = False,
) -> None:
    """Bring a project back from a backup, into its folder or an empty one."""
    from deskhand.backup import restore

    with _ending_cleanly():
        saved = restore(context.folder(), file, replace=replace)
    context.show_text(f"{saved.project} is restored, as of {saved.made_at:%Y-%m-%d %H:%M} UTC.")


@contextmanager
def _ending_cleanly() -> Iterator[None]:
    # Otherwise SIGTERM would leave a copy of all the data in a temporary folder.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    except DeskhandError as error:
        context.fail(error)

"""The `deskhand` command. Each command imports what it needs itself, to start quickly."""

import gc
import io
import sys
from pathlib import Path
from typing import Annotated

import typer

from deskhand.cli import (
    accounts,
    backup,
    chat,
    context,
    data,
    demo,
    knowledge,
    project,
    publications,
    runs,
    scenarios,
    serve,
    tools,
    transfer,
)

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"deskhand {version('deskhand')}")
        raise typer.Exit


@app.callback()
def options(
    folder: Annotated[
        Path | None,
        typer.Option("-C", metavar="FOLDER", help="The project's folder, if not this one."),
    ] = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log details and causes.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Text agents that work with your own records and read the web."""
    context.start(folder, verbose=verbose)


for command in (
    demo.demo,
    project.init,
    project.check,
    project.schemas,
    scenarios.test,
    chat.chat,
    tools.call,
    tools.mcp,
    tools.browse,
    runs.run,
    runs.worker,
    publications.publish,
    publications.rollback,
    serve.serve,
    backup.backup,
    backup.restore,
    project.rename,
):
    app.command()(command)
data.app.command("import")(transfer.import_records)
data.app.command("export")(transfer.export_records)
app.add_typer(data.app, name="data")
app.add_typer(knowledge.app, name="knowledge")
app.add_typer(runs.app, name="runs")
app.add_typer(publications.app, name="publications")
app.add_typer(serve.app, name="token")
app.add_typer(accounts.app, name="account")


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # By default the collector runs so often that it slows both start-up and a busy server.
    gc.set_threshold(50_000)
    try:
        app(prog_name="deskhand")
    finally:
        # Nor need it go through every loaded module on the way out.
        gc.freeze()

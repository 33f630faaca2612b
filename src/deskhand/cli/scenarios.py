"""Testing the draft."""

from pathlib import Path
from typing import Annotated

import typer

from deskhand.cli import context
from deskhand.cli.context import AsJson
from deskhand.errors import InvalidArguments


def test(
    pattern: Annotated[
        str | None, typer.Argument(help="Only those whose names hold this. * is any text.")
    ] = None,
    repeat: Annotated[int, typer.Option(metavar="N", min=1, help="Play each N times.")] = 1,
    model: Annotated[
        str | None, typer.Option(metavar="M", help="This model answers for every agent.")
    ] = None,
    as_json: AsJson = False,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write JUnit XML, for CI.")
    ] = None,
) -> None:
    """Play the scenarios on the draft. Nothing real changes."""
    from deskhand.project import Project
    from deskhand.scenarios import Report, Result, reports

    def show(result: Result) -> None:
        details = "" if result.passed else f"\n{reports.details(result)}\n"
        context.show_text(reports.headline(result) + details)

    async def play(project: Project) -> tuple[str, Report]:
        shown = None if as_json else show
        return project.name, await project.scenarios.test(
            pattern, repeat=repeat, model=model, on_result=shown
        )

    # Opened as published, the project leaves the rules of the live records alone.
    name, report = context.in_project(play, published=True)
    context.show(report.to_json(), [reports.summary(report)], as_json=as_json)
    if junit:
        try:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_bytes(reports.junit(report, name))
        except OSError as error:
            context.fail(InvalidArguments(f"Cannot write {junit}: {error.strerror}."))
    raise typer.Exit(1 if report.failed else 0)

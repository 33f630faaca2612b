"""Publishing the draft, and going back."""

from dataclasses import asdict
from typing import Annotated

import typer

from deskhand.cli import context
from deskhand.cli.context import AsJson

app = typer.Typer(help="List, compare and prune publications.")


def publish(
    note: Annotated[str, typer.Option("-m", "--note", metavar="NOTE", help="What changed.")] = "",
) -> None:
    """Snapshot the draft and make it live."""
    from deskhand.project.review import review

    for warning in context.run(review(context.folder(), publishing=True)).warnings:
        context.notice(f"warning: {warning}")
    made = context.in_project(lambda p: p.publish(note, by=context.person()), published=True)
    print(f"Publication {made.number} is live.")


def rollback(number: Annotated[int, typer.Argument(metavar="N")]) -> None:
    """Make an earlier publication live. No record changes."""
    live = context.in_project(lambda project: project.rollback(number), published=True)
    print(f"Publication {live.number} is live.")


@app.callback(invoke_without_command=True)
def list_by_default(asked: typer.Context, as_json: AsJson = False) -> None:
    if asked.invoked_subcommand is None:
        list_publications(as_json)


@app.command("list")
def list_publications(as_json: AsJson = False) -> None:
    """List the publications, newest first."""
    found = context.in_project(lambda project: project.publications(), published=True)
    lines = [
        f"{each.number:<4}{'live' if each.live else '':6}{each.published_at:%Y-%m-%d %H:%M}Z  "
        f"{each.author or '-'}  {each.note}".rstrip()
        for each in found
    ]
    context.show([each.to_json() for each in found], lines, as_json=as_json)
    if not found:
        context.notice("Nothing is published yet.")


@app.command()
def compare(
    old: Annotated[int | None, typer.Argument(help="The live one, if left out.")] = None,
    new: Annotated[int | None, typer.Argument(help="The draft, if left out.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what changes from one publication to another, or to the draft."""
    changes = context.in_project(lambda project: project.compare(old, new), published=True)
    lines = [change.diff or f"{change.path}: {change.change}" for change in changes]
    context.show([asdict(change) for change in changes], lines, as_json=as_json)
    if not changes:
        context.notice("They are the same.")


@app.command()
def prune(
    keep: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="How many to keep; by default, publications.keep."),
    ] = None,
) -> None:
    """Remove old publications, but not the live one, nor one that a run needs."""
    pruned = context.in_project(lambda project: project.prune_publications(keep), published=True)
    print(f"Removed: {', '.join(map(str, pruned.removed)) or 'none'}.")
    if pruned.needed:
        print(f"Kept for their runs: {', '.join(map(str, pruned.needed))}.")
    if keep is None and not pruned.removed:
        context.notice("Add --keep N to keep fewer than the live publication's settings do.")

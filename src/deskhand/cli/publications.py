"""Publishing the draft, and going back."""

from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from deskhand.cli import context
from deskhand.cli.context import AsJson
from deskhand.errors import InvalidProject

if TYPE_CHECKING:
    from deskhand.project import Project
    from deskhand.publications import Publication, Rollback
    from deskhand.publications.rules import RuleChange

app = typer.Typer(help="List, compare and prune publications.")


def publish(
    note: Annotated[str, typer.Option("-m", "--note", metavar="NOTE", help="What changed.")] = "",
    skip_tests: Annotated[
        bool, typer.Option("--skip-tests", help="Do not run the scenarios. That is recorded.")
    ] = False,
) -> None:
    """Run the scenarios, then snapshot the draft and make it live."""
    from deskhand.project.review import review

    found = context.run(review(context.folder(), publishing=True))
    for exposure in found.exposures:
        for line in exposure.lines(only_new=True):
            context.notice(line)
    for change in found.rule_changes:
        context.notice(f"A rule changes: {change}.")
    for warning in found.warnings:
        context.notice(f"warning: {warning}")
    made = context.in_project(
        lambda p: p.publish(note, by=context.person(), skip_tests=skip_tests), published=True
    )
    if made.tests:
        context.notice(f"The scenarios: {_tests(made)}.")
    print(f"Publication {made.number} is live.")


def _tests(publication: "Publication") -> str:
    tests = publication.tests or {}
    return "skipped" if tests["skipped"] else f"{tests['passed']} passed"


def rollback(number: Annotated[int, typer.Argument(metavar="N")]) -> None:
    """Make an earlier publication live. No record changes."""
    from deskhand.publications import rules

    async def roll_back(project: "Project") -> None:
        live = await project.rollback(number, by=context.person())
        print(f"Publication {live.number} is live.")
        written = (await project.definition()).settings.data
        if kept := rules.changes(await project.records.settings(), written):
            context.notice(
                f"The rules for records were not rolled back: {'; '.join(map(str, kept))} of "
                f"publication {number}. To change them, edit deskhand.yaml and publish."
            )

    context.in_project(roll_back, published=True)


@app.callback(invoke_without_command=True)
def list_by_default(asked: typer.Context, as_json: AsJson = False) -> None:
    if asked.invoked_subcommand is None:
        list_publications(as_json)


@app.command("list")
def list_publications(as_json: AsJson = False) -> None:
    """List the publications, newest first, and the rollbacks between them."""

    async def read(project: "Project") -> tuple[list["Publication"], list["Rollback"]]:
        return await project.publications(), await project.rollbacks()

    found, rollbacks = context.in_project(read, published=True)
    events = [
        (
            each.published_at,
            f"{each.number:<4}{'live' if each.live else ''}",
            each.author,
            f"{each.note}  (scenarios: {_tests(each)})".lstrip() if each.tests else each.note,
        )
        for each in found
    ] + [
        (each.rolled_back_at, "", each.author, f"Rolled back from {each.replaced} to {each.number}")
        for each in rollbacks
    ]
    lines = [
        f"{label:10}{time:%Y-%m-%d %H:%M}Z  {author or '-'}  {note}".rstrip()
        for time, label, author, note in sorted(events, key=lambda each: each[0], reverse=True)
    ]
    listed = [
        each.to_json() | {"rollbacks": [r.to_json() for r in rollbacks if r.number == each.number]}
        for each in found
    ]
    context.show(listed, lines, as_json=as_json)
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
    if old is None and new is None:
        for change in context.in_project(_rule_changes, published=True):
            context.notice(f"A rule changes when you publish: {change}.")


async def _rule_changes(project: "Project") -> list["RuleChange"]:
    from deskhand.publications import rules

    # A draft with mistakes can still be compared as text.
    with suppress(InvalidProject):
        written = project.editor.definition().settings.data
        return rules.changes(await project.records.settings(), written)
    return []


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
